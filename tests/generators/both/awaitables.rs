use std::time::Duration;

use futures::StreamExt;
use futures::channel::oneshot;
use futures::stream::FuturesUnordered;
use tokio_test::{assert_pending, assert_ready_eq, task};

use crate::both::on_tokio;
use crate::common::{Counter, assert_panics};

#[allow(clippy::manual_async_fn, reason = "it is a fiber on the other backend")]
fn plus_one(number: oneshot::Receiver<u32>) -> impl Future<Output = u32> {
    awaitable!({ wait!(number).expect("no answer") + 1 })
}

#[test]
fn it_is_lazy() {
    let runs = Counter::default();
    let ran = runs.clone();
    let mut future = task::spawn(awaitable!({ ran.add() }));
    assert_eq!(runs.get(), 0);
    assert_ready_eq!(future.poll(), ());
    assert_eq!(runs.get(), 1);
}

#[test]
fn it_is_pending_while_its_body_waits_and_is_woken_with_it() {
    let (sender, receiver) = oneshot::channel();
    let mut future = task::spawn(awaitable!({ wait!(plus_one(receiver)) * 2 }));
    assert_pending!(future.poll());
    assert_pending!(future.poll());
    assert!(!future.is_woken());
    sender.send(20).unwrap();
    assert!(future.is_woken());
    assert_ready_eq!(future.poll(), 42);
}

#[test]
fn dropping_it_drops_what_it_waits_for_and_runs_no_more() {
    let (sender, receiver) = oneshot::channel();
    let runs = Counter::default();
    let ran = runs.clone();
    let mut future = task::spawn(awaitable!({
        wait!(plus_one(receiver));
        ran.add();
    }));
    assert_pending!(future.poll());
    drop(future);
    assert!(sender.is_canceled());
    assert_eq!(runs.get(), 0);
}

#[test]
fn a_panic_reaches_the_poller_through_every_level() {
    let (sender, receiver) = oneshot::channel();
    let mut future = task::spawn(awaitable!({ wait!(plus_one(receiver)) * 2 }));
    assert_pending!(future.poll());
    drop(sender);
    assert_panics("no answer", || future.poll());
}

#[test]
fn many_finish_in_the_order_that_they_are_woken() {
    let (senders, futures): (Vec<_>, FuturesUnordered<_>) = (0..3)
        .map(|_| oneshot::channel())
        .map(|(sender, receiver)| (sender, plus_one(receiver)))
        .unzip();
    let mut all = task::spawn(futures.collect::<Vec<_>>());
    assert_pending!(all.poll());
    for (n, sender) in senders.into_iter().enumerate().rev() {
        sender.send(n as u32).unwrap();
    }
    assert_ready_eq!(all.poll(), [3, 2, 1]);
}

#[test]
fn it_runs_on_tokio_and_is_cancelled_by_its_timeout() {
    let (sender, receiver) = oneshot::channel();
    let outcome = on_tokio(awaitable!({
        let from_a_task = wait!(tokio::spawn(async { 7 })).unwrap();
        let limited = tokio::time::timeout(Duration::from_millis(1), plus_one(receiver));
        (from_a_task, wait!(limited).ok())
    }));
    assert_eq!(outcome, (7, None));
    assert!(sender.is_canceled());
}
