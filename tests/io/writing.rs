use std::io::{ErrorKind, IoSlice, Read, Write};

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
    on_fiber(move || sink.write_all(b"hello")).unwrap();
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
