use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::channel::oneshot;
use futures::io::AsyncRead;
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::io::{ReaderFrom, reader_from};
use twoply::{Awaitable, stackful};

use super::{is_cancelled, sample};
use crate::common::{Counter, Trace, assert_panics};

fn poll_text(reader: &mut ReaderFrom) -> Poll<Result<String, ErrorKind>> {
    let mut buffer = [0; 64];
    let poll = Pin::new(reader).poll_read(&mut Context::from_waker(Waker::noop()), &mut buffer);
    poll.map_ok(|count| String::from_utf8_lossy(&buffer[..count]).into())
        .map_err(|error| error.kind())
}

/// Writes "one, two", waits for the sender, and writes what it sends.
fn interrupted() -> (oneshot::Sender<&'static str>, ReaderFrom) {
    let (sender, receiver) = oneshot::channel::<&str>();
    let reader = reader_from(|writer| {
        writer.write_all(String::from("one, ").as_bytes())?;
        writer.write_all(b"two")?;
        writer.write_all(receiver.wait().expect("no sender").as_bytes())
    });
    (sender, reader)
}

#[test]
fn the_bytes_arrive_whatever_the_sizes_of_the_writes_and_reads() {
    for (write_size, read_size) in [(7, 4096), (4096, 7), (1 << 20, 1000), (1000, 1 << 20)] {
        let make = || {
            reader_from(move |writer| {
                // Each piece is freed after its write, so a checker would see a late read.
                for piece in sample().chunks(write_size).map(Box::<[u8]>::from) {
                    assert_eq!(writer.write(&[])?, 0);
                    writer.write_all(&piece)?;
                    writer.flush()?;
                }
                Ok(())
            })
        };
        let (mut reader, mut buffer, mut all) = (make(), vec![0; read_size], Vec::new());
        while let count @ 1.. = reader.read(&mut buffer).unwrap() {
            all.extend_from_slice(&buffer[..count]);
        }
        assert!(all == sample());
        assert_eq!(reader.read(&mut buffer).unwrap(), 0);

        let (source, mut all) = (
            futures::io::BufReader::with_capacity(read_size, make()),
            vec![],
        );
        futures::executor::block_on(futures::io::copy_buf(source, &mut all)).unwrap();
        assert!(all == sample());
    }
}

#[test]
fn the_closure_runs_only_as_far_as_it_is_read() {
    let writes = Counter::default();
    let count = writes.clone();
    let mut reader = reader_from(move |writer| {
        loop {
            count.add();
            writer.write_all(b"ab")?;
        }
    });
    assert_eq!((reader.read(&mut []).unwrap(), writes.get()), (0, 0));
    reader.read_exact(&mut [0; 3]).unwrap();
    assert_eq!((reader.fill_buf().unwrap(), writes.get()), (&b"b"[..], 2));
    reader.consume(usize::MAX);
    assert_eq!((reader.fill_buf().unwrap(), writes.get()), (&b"ab"[..], 3));
}

#[test]
fn an_error_follows_the_bytes_and_is_never_the_end() {
    for (kind, reported) in [
        (ErrorKind::InvalidData, ErrorKind::InvalidData),
        (ErrorKind::Interrupted, ErrorKind::Other),
        (ErrorKind::WouldBlock, ErrorKind::Other),
    ] {
        let make = || {
            reader_from(move |writer| {
                writer.write_all(b"part")?;
                Err(io::Error::new(kind, "broken"))
            })
        };
        let (mut reader, mut all) = (make(), Vec::new());
        for _ in 0..3 {
            let error = reader.read_to_end(&mut all).unwrap_err();
            assert_eq!((error.kind(), &*error.to_string()), (reported, "broken"));
            assert_eq!(all, b"part");
        }
        let mut reader = make();
        assert_ready_eq!(poll_text(&mut reader), Ok("part".into()));
        assert_ready_eq!(poll_text(&mut reader), Err(reported));
        assert_ready_eq!(poll_text(&mut reader), Err(reported));
    }
}

#[test]
fn a_panic_reaches_the_reader_and_is_never_the_end() {
    for is_polled in [false, true] {
        let (_, mut reader) = interrupted();
        reader.read_exact(&mut [0; 8]).unwrap();
        assert_panics("no sender", || match is_polled {
            true => drop(poll_text(&mut reader)),
            false => drop(reader.fill_buf()),
        });
        assert!(
            reader
                .fill_buf()
                .unwrap_err()
                .to_string()
                .contains("panicked")
        );
        assert_ready_eq!(poll_text(&mut reader), Err(ErrorKind::Other));
    }
}

#[test]
fn dropping_it_fails_the_closures_writes() {
    let trace = Trace::default();
    let seen = trace.clone();
    let mut reader = reader_from(move |writer| {
        seen.push(is_cancelled(writer.write(b"first")));
        seen.push(is_cancelled(writer.write(b"second")));
        Ok(())
    });
    reader.read_exact(&mut [0]).unwrap();
    drop(reader);
    assert_eq!(trace.take(), ["true", "true"]);
}

#[test]
fn dropping_it_ends_a_closure_that_is_waiting() {
    let (sender, receiver) = oneshot::channel::<()>();
    let mut reader = reader_from(|writer| {
        // This writes as it is dropped.
        let mut writer = BufWriter::new(writer);
        writer.write_all(b"held")?;
        receiver.wait().map_err(io::Error::other)
    });
    assert_pending!(poll_text(&mut reader));
    drop(reader);
    assert!(sender.is_canceled());
}

#[test]
fn a_poll_gathers_writes_and_is_pending_only_with_none() {
    let (sender, mut reader) = interrupted();
    assert_ready_eq!(poll_text(&mut reader), Ok("one, two".into()));
    let mut task = task::spawn(());
    assert_pending!(task.enter(|context, _| Pin::new(&mut reader).poll_read(context, &mut [0])));
    sender.send("!").unwrap();
    assert!(task.is_woken());
    assert_ready_eq!(poll_text(&mut reader), Ok("!".into()));
    assert_ready_eq!(poll_text(&mut reader), Ok("".into()));
}

#[test]
fn a_blocking_read_on_a_fiber_waits_with_the_closure() {
    for is_polled_first in [false, true] {
        let (sender, mut reader) = interrupted();
        // This would never return if bytes were held back across the wait.
        reader.read_exact(&mut [0; 8]).unwrap();
        if is_polled_first {
            assert_pending!(poll_text(&mut reader));
        }
        let mut rest = task::spawn(stackful::awaitable(|| io::read_to_string(reader).unwrap()));
        assert_pending!(rest.poll());
        sender.send("!").unwrap();
        assert!(rest.is_woken());
        assert_ready_eq!(rest.poll(), "!");
    }
}

#[test]
fn a_blocking_read_on_a_thread_blocks_while_the_closure_waits() {
    let reader = reader_from(|writer| {
        twoply::time::sleep(Duration::from_millis(1)).wait();
        let word = async { twoply::spawn(async { "late" }).await }.wait();
        writer.write_all(word.unwrap().as_bytes())
    });
    assert_eq!(io::read_to_string(reader).unwrap(), "late");
}

#[test]
fn a_blocking_read_in_async_code_works_until_the_closure_waits() {
    twoply::block_on(async {
        let (_sender, mut reader) = interrupted();
        reader.read_exact(&mut [0; 8]).unwrap();
        assert_panics("from async code", || reader.read(&mut [0]));
    });
}

#[test]
fn it_is_read_on_tokio_and_waits_for_its_timers() {
    let reader = reader_from(|writer| {
        tokio::time::sleep(Duration::from_millis(1)).wait();
        writer.write_all(b"late")
    });
    let (mut builder, mut all) = (tokio::runtime::Builder::new_current_thread(), Vec::new());
    let runtime = builder.enable_time().build().unwrap();
    runtime
        .block_on(futures::io::copy(reader, &mut all))
        .unwrap();
    assert_eq!(all, b"late");
}
