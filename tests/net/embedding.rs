//! Another event loop watches the executor's descriptor, and ticks it.

use std::os::fd::AsRawFd;
use std::time::Duration;

use futures::AsyncReadExt;
use twoply::net::UnixStream;
use twoply::{Awaitable, Executor};

use crate::support::{MOMENT, PATIENCE};

fn is_readable_within(executor: &Executor, limit: Duration) -> bool {
    let mut request = libc::pollfd {
        fd: executor.watch_fd().unwrap().as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: the pointer is to a local.
    unsafe { libc::poll(&mut request, 1, limit.as_millis() as i32) == 1 }
}

/// Ticks for as long as the descriptor asks, which must not be for ever.
fn settle(executor: &Executor) {
    for _ in 0..20 {
        if !is_readable_within(executor, Duration::ZERO) {
            return;
        }
        executor.tick();
    }
    panic!("the descriptor stays readable");
}

fn assert_the_descriptor_reports_reads(streams: usize, owned: bool, watch_first: bool) {
    let executor = Executor::new();
    if watch_first {
        settle(&executor);
    }
    let start = |_| {
        let (near, mut far) = UnixStream::pair().unwrap();
        let task = executor.spawn(async move {
            for _ in 0..2 {
                let count = match owned {
                    true => far.read_owned(Vec::with_capacity(1)).await.0,
                    false => far.read(&mut [0]).await,
                };
                assert_eq!(count.unwrap(), 1);
            }
        });
        (near, task)
    };
    let readers: Vec<_> = (0..streams).map(start).collect();
    executor.tick();
    settle(&executor);
    for round in 0..2 {
        assert!(!is_readable_within(&executor, MOMENT));
        for (near, _) in &readers {
            near.try_write(b"x").unwrap();
        }
        assert!(is_readable_within(&executor, PATIENCE));
        executor.tick();
        let finished = readers.iter().filter(|(_, task)| task.is_finished());
        assert_eq!(finished.count(), round * streams);
        settle(&executor);
    }
    for (_, task) in readers {
        task.wait().unwrap();
    }
}

#[test]
fn the_descriptor_reports_readiness() {
    assert_the_descriptor_reports_reads(1, false, true);
}

#[test]
fn the_descriptor_reports_owned_reads_that_begin_after_it_is_asked_for() {
    assert_the_descriptor_reports_reads(1, true, true);
}

#[test]
fn the_descriptor_reports_a_crowd_of_owned_reads_that_began_before() {
    assert_the_descriptor_reports_reads(100, true, false);
}

#[test]
fn the_descriptor_reports_a_wake_from_another_thread() {
    let executor = Executor::new();
    let (sender, receiver) = futures::channel::oneshot::channel();
    let task = executor.spawn(receiver);
    settle(&executor);
    std::thread::spawn(|| sender.send(()));
    assert!(is_readable_within(&executor, PATIENCE));
    settle(&executor);
    assert!(task.is_finished());
}

#[test]
fn a_watched_executor_can_still_block() {
    let executor = Executor::new();
    settle(&executor);
    crate::owned::large_messages_on_many_streams_come_back_unchanged();
    settle(&executor);
}

/// An edge-triggered host would not hear again of events that a tick left behind.
#[test]
fn one_tick_takes_every_event_however_many_there_are() {
    use twoply::net::UnixStream;
    crate::common::isolated(|| {
        if !crate::support::limit_descriptors(4096) {
            return;
        }
        let executor = Executor::new();
        executor.watch_fd().unwrap();
        let wait = |_| {
            let (near, far) = UnixStream::pair().unwrap();
            (far, executor.spawn(async move { near.readable().await }))
        };
        let crowd: Vec<_> = (0..1500).map(wait).collect();
        executor.run_until_stalled();
        for (far, _) in &crowd {
            far.try_write(b"x").unwrap();
        }
        executor.tick();
        assert!(crowd.iter().all(|(_, task)| task.is_finished()));
    });
}
