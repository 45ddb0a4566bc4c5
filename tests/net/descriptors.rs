use std::io::{Read, Write, pipe};
use std::os::unix::net::UnixStream;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::io::Async;
use twoply::time::{sleep, timeout};
use twoply::{Awaitable, spawn_fiber};

use crate::support::{MOMENT, pattern, run};

#[test]
fn a_pipe_carries_more_than_it_holds_and_then_ends() {
    run(async {
        let (reader, writer) = pipe().unwrap();
        let mut reader = Async::new(reader).unwrap();
        let mut writer = Async::new(writer).unwrap();
        spawn_fiber(move || writer.write_all(&pattern(500_000)).wait());
        let mut received = Vec::new();
        reader.read_to_end(&mut received).await.unwrap();
        assert!(received == pattern(500_000));
    });
}

#[test]
fn a_writer_that_waits_hears_that_the_reader_has_gone() {
    run(async {
        let (reader, writer) = pipe().unwrap();
        let writer = Async::new(writer).unwrap();
        twoply::spawn(sleep(MOMENT).map(|()| drop(reader)));
        let error = (&writer).write_all(&pattern(2_000_000)).await.unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::BrokenPipe);
    });
}

#[test]
fn flushing_a_full_pipe_does_not_wait() {
    run(async {
        let (_reader, writer) = pipe().unwrap();
        let mut writer = Async::new(writer).unwrap();
        let too_much = pattern(2_000_000);
        assert!(timeout(MOMENT, writer.write_all(&too_much)).await.is_err());
        writer.flush().await.unwrap();
    });
}

#[test]
fn readiness_is_exact_when_the_reading_is_done_elsewhere() {
    run(async {
        let (reader, mut writer) = pipe().unwrap();
        let reader = Async::new(reader).unwrap();
        for _ in 0..2 {
            assert!(timeout(MOMENT, reader.readable()).await.is_err());
            writer.write_all(b"x").unwrap();
            reader.readable().await.unwrap();
            reader.get_ref().read_exact(&mut [0]).unwrap();
        }
    });
}

#[test]
fn an_object_that_was_taken_back_can_be_adopted_again() {
    run(async {
        let (mut near, mut far) = UnixStream::pair().unwrap();
        for _ in 0..2 {
            let adopted = Async::new(near).unwrap();
            let read = adopted.read_with(|mut stream| stream.read(&mut [0]));
            let (read, ()) = futures::join!(read, async { far.write_all(b"x").unwrap() });
            assert_eq!(read.unwrap(), 1);
            near = adopted.into_inner();
        }
    });
}

#[test]
fn events_of_a_closed_descriptor_do_not_reach_its_successor() {
    run(async {
        let (old, mut old_peer) = UnixStream::pair().unwrap();
        // The duplicate keeps the kernel's object, and any subscription to it, alive.
        let _duplicate = old.try_clone().unwrap();
        let old = Async::new(old).unwrap();
        assert!(old.readable().now_or_never().is_none());
        drop(old);

        let (new, mut new_peer) = UnixStream::pair().unwrap();
        let new = Async::new(new).unwrap();
        let mut waiter = tokio_test::task::spawn(new.readable());
        assert!(waiter.poll().is_pending());
        old_peer.write_all(b"stale").unwrap();
        sleep(MOMENT * 5).await;
        assert!(!waiter.is_woken());
        new_peer.write_all(b"fresh").unwrap();
        while !waiter.is_woken() {
            sleep(MOMENT).await;
        }
    });
}

#[test]
fn objects_that_are_swapped_are_each_still_heard() {
    run(async {
        let adopt = |(near, far)| (Async::new(near).unwrap(), far);
        let (mut first, _first_peer) = adopt(UnixStream::pair().unwrap());
        let (mut second, mut second_peer) = adopt(UnixStream::pair().unwrap());
        for idle in [&first, &second] {
            assert!(idle.readable().now_or_never().is_none());
        }
        std::mem::swap(first.get_mut(), second.get_mut());
        let write = async { second_peer.write_all(b"x").unwrap() };
        futures::join!(first.readable(), write).0.unwrap();
    });
}
