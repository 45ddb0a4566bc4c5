use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::AsyncWrite;
use tokio_test::io::Builder;
use twoply::io::SyncIo;

use crate::support::{Hesitant, on_fiber, scripted};

#[test]
fn a_write_reaches_the_object_before_it_returns() {
    let mut sink = SyncIo::new(Hesitant::new(Vec::new()));
    sink.write_all(b"x").unwrap();
    assert_eq!(sink.get_ref().inner, b"x");
}

#[test]
fn short_writes_add_up() {
    let mut sink = scripted(Builder::new().write(b"he").write(b"l").write(b"lo"));
    assert_eq!(on_fiber(move || sink.write(b"hello")).unwrap(), 5);
}

/// Gives each write the next of its answers, and so reports an error only once.
struct Answers(Vec<Result<usize, ErrorKind>>);

impl AsyncWrite for Answers {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(self.0.remove(0)?))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[test]
fn a_write_that_fails_midway_gives_its_count_and_the_next_call_its_error() {
    use ErrorKind::{Interrupted, StorageFull};
    let write = |sink: &mut SyncIo<_>| sink.write_all(b"llo");
    for next in [write, SyncIo::flush, SyncIo::close] {
        let answers = vec![Ok(1), Err(Interrupted), Ok(1), Err(StorageFull), Ok(3)];
        let mut sink = SyncIo::new(Answers(answers));
        assert_eq!(sink.write(b"hello").unwrap(), 2);
        assert_eq!(next(&mut sink).unwrap_err().kind(), StorageFull);
        assert_eq!(sink.write(b"llo").unwrap(), 3);
    }
}

#[test]
fn a_write_ends_when_the_object_is_full() {
    let mut room = [0; 2];
    let mut sink = SyncIo::new(futures::io::Cursor::new(&mut room[..]));
    assert_eq!(sink.write(b"hello").unwrap(), 2);
    assert_eq!(sink.write(b"llo").unwrap(), 0);
}

#[test]
fn a_vectored_write_stays_one_write() {
    let mut sink = SyncIo::new(Vec::new());
    let slices = [IoSlice::new(b"ab"), IoSlice::new(b"cd")];
    assert_eq!(sink.write_vectored(&slices).unwrap(), 4);
    assert_eq!(sink.get_ref(), b"abcd");
}

#[test]
fn a_failed_write_reaches_its_caller() {
    let mut sink = scripted(
        Builder::new()
            .write(b"he")
            .write_error(ErrorKind::StorageFull.into()),
    );
    let error = on_fiber(move || sink.write_all(b"hello")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StorageFull);
}

#[test]
fn flush_and_close_reach_the_object() {
    let mut sink = SyncIo::new(futures::io::BufWriter::new(Hesitant::new(Vec::new())));
    sink.write_all(b"a").unwrap();
    sink.flush().unwrap();
    assert_eq!(sink.get_ref().get_ref().inner, b"a");
    sink.write_all(b"b").unwrap();
    sink.close().unwrap();
    assert_eq!(sink.get_ref().get_ref().inner, b"ab");
}

#[test]
fn answering_one_request_keeps_the_next() {
    let mut peer = scripted(Builder::new().read(b"12").write(b"1").write(b"2"));
    let mut request = [0];
    while peer.read(&mut request).unwrap() > 0 {
        peer.write_all(&request).unwrap();
    }
}
