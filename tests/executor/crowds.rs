//! One task that polls more operations than its budget would let it complete.

use std::task::Poll;

use futures::future::select_all;
use futures::poll;
use twoply::sync::{Mutex, Notify, channel, oneshot};
use twoply::{Executor, block_on, spawn};

const CROWD: usize = 200;

/// Asserts that one pass over `futures` finds the last, which is the only one that is ready.
#[track_caller]
fn assert_reaches_the_last<F: Future>(futures: impl IntoIterator<Item = F>) {
    let mut race = select_all(futures.into_iter().map(Box::pin));
    let winner = block_on(async { poll!(&mut race).map(|(_, index, _)| index) });
    assert_eq!(winner, Poll::Ready(CROWD - 1));
}

#[test]
fn idle_channels_cost_no_budget() {
    let (senders, mut receivers): (Vec<_>, Vec<_>) = (0..CROWD).map(|_| channel(1)).unzip();
    senders[CROWD - 1].try_send(()).unwrap();
    assert_reaches_the_last(receivers.iter_mut().map(|receiver| receiver.recv()));

    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..CROWD).map(|_| oneshot()).unzip();
    senders.pop().unwrap().send(()).unwrap();
    assert_reaches_the_last(receivers);
}

#[test]
fn held_locks_cost_no_budget() {
    let (held, free) = (Mutex::new(()), Mutex::new(()));
    let _guard = held.try_lock().unwrap();
    assert_reaches_the_last((1..CROWD).map(|_| held.lock()).chain([free.lock()]));
}

#[test]
fn silent_notifiers_cost_no_budget() {
    let (silent, rung) = (Notify::new(), Notify::new());
    rung.notify_one();
    let waits = (1..CROWD).map(|_| silent.notified());
    assert_reaches_the_last(waits.chain([rung.notified()]));
}

#[test]
fn unfinished_jobs_cost_no_budget() {
    let executor = Executor::new();
    let handle = executor.handle();
    let jobs = Vec::from_iter((0..CROWD).map(|_| handle.spawn(|| async {})));
    jobs[CROWD - 1].abort();
    assert_reaches_the_last(jobs);
}

#[test]
fn a_loop_over_a_crowd_that_is_always_ready_still_yields() {
    block_on(async {
        let mut ended = Vec::from_iter((0..CROWD).map(|_| channel::<()>(1).1));
        let bystander = spawn(async {});
        for _ in 0..1000 {
            let _ = select_all(ended.iter_mut().map(|receiver| receiver.recv())).await;
        }
        assert!(bystander.is_finished());
    });
}
