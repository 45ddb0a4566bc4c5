use std::pin::pin;
use std::thread;
use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::stream::FusedStream;
use futures::{FutureExt, StreamExt};
use tokio_test::{assert_pending, assert_ready_eq, task};

use super::backend;
use crate::both::on_tokio;
use crate::common::{Counter, assert_panics};

fn doubled(mut numbers: mpsc::UnboundedReceiver<u32>) -> impl FusedStream<Item = u32> {
    backend::stream(body!(|mut y| {
        while let Some(n) = wait!(numbers.next()) {
            emit!(y, n * 2);
        }
    }))
}

#[test]
fn it_is_pending_while_its_body_waits_and_is_woken_with_it() {
    let (sender, receiver) = mpsc::unbounded();
    let mut stream = task::spawn(doubled(receiver));
    assert_pending!(stream.poll_next());
    assert!(!stream.is_woken());
    sender.unbounded_send(1).unwrap();
    sender.unbounded_send(2).unwrap();
    assert!(stream.is_woken());
    assert_ready_eq!(stream.poll_next(), Some(2));
    assert_ready_eq!(stream.poll_next(), Some(4));
    assert!(!stream.is_woken());
    assert_pending!(stream.poll_next());
    drop(sender);
    assert!(stream.is_woken());
    assert_ready_eq!(stream.poll_next(), None);
}

#[test]
fn it_is_lazy_and_fused() {
    let runs = Counter::default();
    let ran = runs.clone();
    let mut stream = task::spawn(Box::pin(backend::stream(body!(|mut y| {
        ran.add();
        emit!(y, 1);
    }))));
    assert_eq!((runs.get(), stream.is_terminated()), (0, false));
    assert_ready_eq!(stream.poll_next(), Some(1));
    assert!(!stream.is_terminated());
    for _ in 0..2 {
        assert_ready_eq!(stream.poll_next(), None);
        assert_eq!((runs.get(), stream.is_terminated()), (1, true));
    }
}

#[test]
fn only_the_newest_consumer_is_woken() {
    let (sender, receiver) = mpsc::unbounded();
    let mut stream = pin!(doubled(receiver));
    let (mut old, mut new) = (task::spawn(()), task::spawn(()));
    assert_pending!(old.enter(|context, _| stream.poll_next_unpin(context)));
    assert_pending!(new.enter(|context, _| stream.poll_next_unpin(context)));
    sender.unbounded_send(1).unwrap();
    assert_eq!((old.is_woken(), new.is_woken()), (false, true));
}

#[test]
fn giving_up_on_next_loses_no_item() {
    let (sender, receiver) = mpsc::unbounded();
    let mut stream = pin!(doubled(receiver));
    assert_eq!(stream.next().now_or_never(), None);
    sender.unbounded_send(4).unwrap();
    assert_eq!(stream.next().now_or_never(), Some(Some(8)));
}

#[test]
fn dropping_it_drops_what_its_body_waits_for() {
    let (sender, receiver) = mpsc::unbounded();
    let mut stream = task::spawn(doubled(receiver));
    assert_pending!(stream.poll_next());
    drop(stream);
    assert!(sender.is_closed());
}

#[test]
fn a_panic_reaches_the_consumer_and_ends_the_stream() {
    let (sender, receiver) = oneshot::channel::<u8>();
    let mut stream = task::spawn(Box::pin(backend::stream(body!(|mut y| {
        emit!(y, wait!(receiver).expect("no answer"));
    }))));
    assert_pending!(stream.poll_next());
    drop(sender);
    assert_panics("no answer", || stream.poll_next());
    assert!(stream.is_terminated());
    assert_ready_eq!(stream.poll_next(), None);
}

#[test]
fn one_stream_consumes_another_that_a_thread_feeds() {
    let (sender, receiver) = mpsc::unbounded();
    let plus_one = backend::stream(body!(|mut y| {
        let mut inner = pin!(doubled(receiver));
        while let Some(n) = wait!(inner.next()) {
            emit!(y, n + 1);
        }
    }));
    let feeder = thread::spawn(move || (0..100).try_for_each(|n| sender.unbounded_send(n)));
    let items: Vec<u32> = twoply::block_on(plus_one.collect());
    feeder.join().unwrap().unwrap();
    assert_eq!(items, Vec::from_iter((0..100).map(|n| n * 2 + 1)));
}

#[test]
fn it_runs_on_tokio_and_waits_for_its_timers() {
    let ticks = backend::stream(body!(|mut y| {
        for tick in 0..3 {
            wait!(tokio::time::sleep(Duration::from_millis(1)));
            emit!(y, tick);
        }
    }));
    assert_eq!(on_tokio(ticks.collect::<Vec<_>>()), [0, 1, 2]);
}

#[test]
fn its_size_hint_is_zero_once_it_has_finished() {
    use futures::Stream;

    let mut stream = pin!(doubled(mpsc::unbounded().1));
    assert_eq!(stream.size_hint(), (0, None));
    assert_eq!(stream.next().now_or_never(), Some(None));
    assert_eq!(stream.size_hint(), (0, Some(0)));
}
