use std::io::{self, BufRead, ErrorKind};
use std::mem::ManuallyDrop;
use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::executor::block_on;
use futures::io::{BufReader, Cursor};
use futures::{AsyncReadExt, TryStreamExt};
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::io::with_reader;
use twoply::{Awaitable, stackful};

use super::{is_cancelled, sample};
use crate::common::{Counter, Trace, assert_panics};
use crate::support::{Hesitant, Stalled};

#[test]
fn what_the_closure_does_not_consume_stays_in_the_source() {
    for capacity in [100, 8192, 1 << 20] {
        for length in [0, 1, 2048, 70_000, sample().len()] {
            let slow = Hesitant::new(Cursor::new(sample()));
            let mut source = BufReader::with_capacity(capacity, slow);
            let mut all = block_on(with_reader(&mut source, move |reader| {
                let mut head = vec![0; length];
                reader.read_exact(&mut head).unwrap();
                reader.fill_buf().unwrap();
                head
            }));
            block_on(source.read_to_end(&mut all)).unwrap();
            assert!(all == sample());
        }
    }
}

#[test]
fn a_huge_source_is_copied_in_bounded_pieces() {
    let mut source = &vec![0; 1 << 20][..];
    let largest = block_on(with_reader(&mut source, |reader| {
        let mut largest = 0;
        while let count @ 1.. = reader.fill_buf().unwrap().len() {
            largest = largest.max(count);
            reader.consume(usize::MAX);
        }
        largest
    }));
    assert!(source.is_empty() && largest <= 64 * 1024);
}

#[test]
fn it_is_pending_until_the_source_is_ready_and_passes_its_errors_on() {
    let (sender, receiver) = mpsc::unbounded::<io::Result<&str>>();
    let mut source = receiver.into_async_read();
    let mut future = task::spawn(with_reader(&mut source, |reader| {
        let mut text = String::new();
        (reader.read_to_string(&mut text).unwrap_err().kind(), text)
    }));
    sender.unbounded_send(Ok("part")).unwrap();
    assert_pending!(future.poll());
    assert!(!future.is_woken());
    sender
        .unbounded_send(Err(ErrorKind::TimedOut.into()))
        .unwrap();
    assert!(future.is_woken());
    assert_ready_eq!(future.poll(), (ErrorKind::TimedOut, "part".into()));
}

#[test]
fn dropping_it_is_an_error_to_the_closure_and_never_the_end() {
    let (trace, mut source) = (Trace::default(), BufReader::new(Stalled));
    let seen = trace.clone();
    let mut future = task::spawn(with_reader(&mut source, move |reader| {
        seen.push(is_cancelled(reader.fill_buf()));
        seen.push(is_cancelled(reader.read(&mut [0])));
    }));
    assert_pending!(future.poll());
    drop(future);
    assert_eq!(trace.take(), ["true", "true"]);
}

#[test]
fn what_the_closure_consumes_as_it_is_cancelled_is_gone_too() {
    let (_sender, receiver) = oneshot::channel::<()>();
    let mut source = &b"one two three"[..];
    let mut future = task::spawn(with_reader(&mut source, |reader| {
        reader.skip_until(b' ').unwrap();
        receiver.try_wait().unwrap_err();
        reader.skip_until(b' ').unwrap();
    }));
    assert_pending!(future.poll());
    drop(future);
    assert_eq!(source, b"three");
}

#[test]
fn forgetting_it_leaves_the_source_right_and_free_to_go() {
    let (drops, mut source) = (Counter::default(), Cursor::new(String::from("one two")));
    let guard = drops.guard();
    let mut future = ManuallyDrop::new(task::spawn(with_reader(&mut source, move |reader| {
        let _guard = guard;
        reader.skip_until(b' ').unwrap();
        std::future::pending::<()>().wait();
    })));
    assert_pending!(future.poll());
    assert_eq!(source.position(), 4);
    drop(source);
    assert_eq!(drops.get(), 0);
}

#[test]
fn a_panic_reaches_the_poller_and_leaves_the_source_right() {
    let mut source = &b"bad\ngood"[..];
    let future = with_reader(&mut source, |reader| panic!("{:?}", reader.lines().next()));
    assert_panics("bad", || block_on(future));
    assert_eq!(source, b"good");
}

#[test]
fn the_closure_waits_for_timers_and_reads_from_a_generator_of_its_own() {
    let mut source = BufReader::with_capacity(2, Hesitant::new(&b"one\ntwo"[..]));
    let lines = twoply::block_on(with_reader(&mut source, |reader| {
        twoply::time::sleep(Duration::from_millis(1)).wait();
        stackful::scoped(
            |mut y| reader.lines().for_each(|line| y.emit(line.unwrap())),
            |lines| Vec::from_iter(lines),
        )
    }));
    assert_eq!(lines, ["one", "two"]);
}
