use std::io::{self, ErrorKind, IoSlice, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::AsyncWriteExt;
use futures::executor::block_on;
use futures::io::{BufWriter, Cursor};
use tokio_test::io::Builder;
use tokio_test::{assert_pending, task};
use tokio_util::compat::TokioAsyncReadCompatExt;
use twoply::Awaitable;
use twoply::io::with_writer;

use super::{is_cancelled, sample};
use crate::common::{Trace, assert_panics};
use crate::support::{Hesitant, Stalled};

#[test]
fn every_byte_reaches_a_sink_that_hesitates() {
    let mut sink = Hesitant::new(Vec::new());
    let written = block_on(with_writer(&mut sink, |writer| {
        assert_eq!(writer.write(&[])?, 0);
        writer.write_all(&sample())?;
        writer.write_vectored(&[IoSlice::new(b"two"), IoSlice::new(b"ply")])
    }));
    assert_eq!(written.unwrap(), 6);
    assert!(sink.inner == [&sample()[..], b"twoply"].concat());
}

#[test]
fn a_huge_write_is_taken_in_bounded_pieces() {
    let mut sink = Vec::new();
    let written = block_on(with_writer(&mut sink, |writer| {
        writer.write(&vec![0; 1 << 20])
    }));
    assert_eq!(written.unwrap(), sink.len());
    assert!((1..=64 * 1024).contains(&sink.len()));
}

#[test]
fn a_write_that_fails_part_way_reports_its_count_and_then_the_error() {
    let mut script = Builder::new();
    script
        .write(b"t")
        .write(b"wo")
        .write_error(ErrorKind::BrokenPipe.into());
    let mut sink = Hesitant::new({ script }.build().compat());
    block_on(with_writer(&mut sink, |writer| {
        assert_eq!(writer.write(b"twoply").unwrap(), 3);
        assert_eq!(
            writer.write(b"ply").unwrap_err().kind(),
            ErrorKind::BrokenPipe
        );
    }));
}

#[test]
fn a_full_sink_is_an_error_to_write_all() {
    let mut sink = Cursor::new(Box::<[u8]>::from([0; 3]));
    let written = block_on(with_writer(&mut sink, |writer| writer.write_all(b"twoply")));
    assert_eq!(written.unwrap_err().kind(), ErrorKind::WriteZero);
    assert_eq!(*sink.into_inner(), *b"two");
}

#[test]
fn the_sink_is_flushed_when_the_closure_says_so() {
    let mut sink = BufWriter::new(Vec::new());
    let written = block_on(with_writer(&mut sink, |writer| {
        writer.write_all(b"two")?;
        writer.flush()?;
        writer.write_all(b"ply")
    }));
    written.unwrap();
    assert_eq!(sink.get_ref(), b"two");
    block_on(sink.flush()).unwrap();
    assert_eq!(sink.get_ref(), b"twoply");
}

#[test]
fn what_was_written_is_in_the_sink_while_the_closure_waits() {
    let mut sink = Vec::new();
    let mut future = task::spawn(with_writer(&mut sink, |writer| {
        writer.write_all(b"early").unwrap();
        std::future::pending::<()>().wait();
    }));
    assert_pending!(future.poll());
    assert!(!future.is_woken());
    drop(future);
    assert_eq!(sink, b"early");
}

#[test]
fn dropping_it_fails_the_closures_writes() {
    let (trace, mut sink) = (Trace::default(), Stalled);
    let seen = trace.clone();
    let mut future = task::spawn(with_writer(&mut sink, move |writer| {
        seen.push(is_cancelled(writer.write(b"stuck")));
        seen.push(is_cancelled(writer.flush()));
    }));
    assert_pending!(future.poll());
    drop(future);
    assert_eq!(trace.take(), ["true", "true"]);
}

fn panic_with_bytes_held(writer: &mut dyn Write) {
    let mut writer = io::BufWriter::new(writer);
    writer.write_all(b"held").unwrap();
    panic!("gave up");
}

#[test]
fn a_panic_reaches_the_poller_past_a_destructor_that_writes() {
    let mut sink = Vec::new();
    assert_panics("gave up", || {
        block_on(with_writer(&mut sink, panic_with_bytes_held))
    });
}

#[test]
fn a_write_that_was_refused_is_not_made_later() {
    let mut sink = Vec::new();
    let mut future = task::spawn(with_writer(&mut sink, |writer| {
        catch_unwind(AssertUnwindSafe(|| panic_with_bytes_held(writer))).unwrap_err();
        std::future::pending::<()>().wait();
    }));
    assert_pending!(future.poll());
    drop(future);
    assert_eq!(sink, b"");
}
