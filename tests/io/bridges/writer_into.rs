use std::io::{self, BufRead, ErrorKind, Write};

use futures::channel::oneshot;
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::io::writer_into;
use twoply::{Awaitable, stackful};

use super::{is_cancelled, sample};
use crate::common::{Trace, assert_panics};

fn first_line(reader: &mut dyn BufRead) -> String {
    reader.lines().next().expect("no line").unwrap()
}

#[test]
fn the_closure_reads_every_byte_and_then_the_end() {
    for write_size in [7, 4096, 1 << 20] {
        let mut writer = writer_into(|reader| {
            let mut all = Vec::new();
            reader.read_to_end(&mut all).unwrap();
            assert_eq!(reader.fill_buf().unwrap(), b"");
            all
        });
        for piece in sample().chunks(write_size) {
            assert_eq!(writer.write(&[]).unwrap(), 0);
            writer.write_all(piece).unwrap();
            writer.flush().unwrap();
        }
        assert!(writer.finish() == sample());
    }
}

#[test]
fn with_no_write_the_closure_reads_nothing() {
    let writer = writer_into(|reader| io::read_to_string(reader).unwrap());
    assert_eq!(writer.finish(), "");
}

#[test]
fn a_write_returns_once_the_closure_has_dealt_with_it() {
    let trace = Trace::default();
    let seen = trace.clone();
    let mut writer = writer_into(move |reader| reader.lines().for_each(|l| seen.push(l.unwrap())));
    writer.write_all(b"one\ntw").unwrap();
    assert_eq!(trace.take(), ["one"]);
    writer.write_all(b"o").unwrap();
    writer.finish();
    assert_eq!(trace.take(), ["two"]);
}

#[test]
fn a_huge_write_is_taken_in_bounded_pieces() {
    let mut writer = writer_into(|reader| reader.fill_buf().unwrap().len());
    assert!(writer.write_all(&vec![0; 1 << 20]).is_err());
    assert!((1..=64 * 1024).contains(&writer.finish()));
}

#[test]
fn bytes_that_the_closure_does_not_read_are_refused() {
    let mut writer = writer_into(first_line);
    writer.write_all(b"fi").unwrap();
    assert_eq!(writer.write(b"rst\nsecond").unwrap(), 4);
    assert_eq!(
        writer.write(b"second").unwrap_err().kind(),
        ErrorKind::BrokenPipe
    );
    assert_eq!(writer.finish(), "first");
}

#[test]
fn dropping_it_is_an_error_to_the_closure_and_never_the_end() {
    let trace = Trace::default();
    let seen = trace.clone();
    let mut writer = writer_into(move |reader| {
        seen.push(is_cancelled(reader.read_to_end(&mut Vec::new())));
        seen.push(is_cancelled(reader.fill_buf()));
    });
    writer.write_all(b"part").unwrap();
    drop(writer);
    assert_eq!(trace.take(), ["true", "true"]);
}

#[test]
fn a_panic_reaches_the_write_or_the_finish_that_ran_the_closure() {
    assert_panics("no line", || writer_into(first_line).finish());

    let mut writer = writer_into(first_line);
    assert_panics("UTF-8", || writer.write(b"\xff\n"));
    assert!(
        writer
            .write(b"more")
            .unwrap_err()
            .to_string()
            .contains("panicked")
    );
    assert_panics("panicked in an earlier write", || writer.finish());
}

#[test]
fn a_write_on_a_fiber_waits_with_the_closure() {
    let (sender, receiver) = oneshot::channel::<String>();
    let mut writer = writer_into(|reader| receiver.wait().unwrap() + &first_line(reader));
    let mut fiber = task::spawn(stackful::awaitable(|| {
        writer.write_all(b"ply\n").unwrap();
        writer.finish()
    }));
    assert_pending!(fiber.poll());
    sender.send("two".into()).unwrap();
    assert_ready_eq!(fiber.poll(), "twoply");
}
