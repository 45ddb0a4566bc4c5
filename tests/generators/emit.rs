//! A stackless `emit` future that is not simply awaited.

use std::future::{pending, ready};
use std::mem;
use std::pin::pin;

use futures::future::{join, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, poll};
use tokio_test::{assert_ready_eq, task};
use twoply::{Generator, Status, Step, stackless};

use crate::common::{Counter, assert_panics};

#[test]
fn two_emits_in_one_poll_both_arrive_in_order() {
    let items = stackless::generator(async |mut y| {
        assert!(poll!(y.emit(1)).is_pending());
        y.emit(2).await;
        y.emit(3).await;
    });
    assert_eq!(Vec::from_iter(items), [1, 2, 3]);
}

#[test]
fn an_owned_item_that_waits_its_turn_is_dropped_once() {
    for taken in 1..=2 {
        let drops = Counter::default();
        let items = stackless::generator(async |mut y| {
            assert!(poll!(y.emit(drops.guard())).is_pending());
            y.emit(drops.guard()).await;
        });
        assert_eq!(items.into_iter().take(taken).count(), taken);
        assert_eq!(drops.get(), 2);
    }
}

#[test]
fn an_emit_polled_twice_in_one_poll_still_suspends() {
    let mut echo = pin!(stackless::coroutine(async |mut y, first: u8| {
        y.emit(first).await;
        let mut emit = y.emit(20);
        assert!(poll!(&mut emit).is_pending());
        emit.await
    }));
    assert_eq!(echo.as_mut().resume(1), Step::Yielded(1));
    assert_eq!(echo.as_mut().resume(2), Step::Yielded(20));
    assert_eq!(echo.as_mut().resume(3), Step::Complete(3));
}

#[test]
fn an_item_on_its_way_when_the_body_returns_arrives_before_the_result() {
    let mut coroutine = pin!(stackless::coroutine(async |mut y, ()| {
        assert!(poll!(y.emit("item")).is_pending());
        "result"
    }));
    assert_eq!(coroutine.as_mut().resume(()), Step::Yielded("item"));
    assert_eq!(coroutine.status(), Status::Suspended);
    assert_eq!(coroutine.as_mut().resume(()), Step::Complete("result"));
    assert_eq!(coroutine.status(), Status::Finished);
}

#[test]
fn an_emit_that_loses_a_race_still_delivers_its_item() {
    let mut stream = task::spawn(stackless::stream(async |mut y| {
        select(y.emit(1), ready(())).await;
    }));
    assert_ready_eq!(stream.poll_next(), Some(1));
    assert_ready_eq!(stream.poll_next(), None);
}

#[test]
fn an_emit_joined_with_another_future_delivers_its_item() {
    let items = stackless::generator(async |mut y| {
        let ((), next) = join(y.emit(1), ready(2)).await;
        y.emit(next).await;
    });
    assert_eq!(Vec::from_iter(items), [1, 2]);
}

#[test]
fn an_emit_forgotten_after_a_poll_delivers_its_item_once() {
    let drops = Counter::default();
    let items = stackless::generator(async |mut y| {
        let mut emit = y.emit(drops.guard());
        assert!(poll!(&mut emit).is_pending());
        mem::forget(emit);
        y.emit(drops.guard()).await;
    });
    let items = Vec::from_iter(items);
    assert_eq!((items.len(), drops.get()), (2, 0));
    drop(items);
    assert_eq!(drops.get(), 2);
}

#[test]
fn an_emit_that_is_never_polled_drops_its_item_once() {
    let drops = Counter::default();
    let items = stackless::generator(async |mut y| drop(y.emit(drops.guard())));
    assert_eq!(pin!(items).count(), 0);
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_item_on_its_way_when_the_body_panics_is_dropped_once() {
    let drops = Counter::default();
    let mut items = pin!(stackless::generator(async |mut y| {
        assert!(poll!(y.emit(drops.guard())).is_pending());
        panic!("late");
    }));
    assert_panics("late", || items.next());
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_emit_under_a_combinator_with_its_own_waker_panics() {
    let drops = Counter::default();
    let mut unordered = pin!(stackless::generator(async |mut y| {
        let mut set = FuturesUnordered::from_iter([y.emit(drops.guard())]);
        set.next().await;
    }));
    assert_panics("waker of its own", || unordered.next());
    let mut hasty = pin!(stackless::generator(async |mut y| {
        y.emit(drops.guard()).now_or_never();
    }));
    assert_panics("waker of its own", || hasty.next());
    assert_eq!(drops.get(), 2);
}

#[test]
fn an_emit_polled_after_it_completed_panics() {
    let mut items = pin!(stackless::generator(async |mut y| {
        let mut emit = y.emit(1);
        (&mut emit).await;
        emit.await;
    }));
    assert_eq!(items.next(), Some(1));
    assert_panics("polled after it completed", || items.next());
}

#[test]
fn a_pending_future_in_a_generator_panics_and_points_to_stream() {
    let drops = Counter::default();
    let mut items = pin!(stackless::generator(async |mut y| {
        let _local = drops.guard();
        y.emit(ready(1).await).await;
        pending::<()>().await;
    }));
    assert_eq!(items.next(), Some(1));
    assert_panics("use `stackless::stream`", || items.next());
    assert_eq!((items.status(), drops.get()), (Status::Finished, 1));
}

#[test]
fn a_pending_future_in_a_coroutine_panics_and_points_to_stream() {
    let coroutine = pin!(stackless::coroutine(async |mut y, ()| {
        y.emit(pending::<u8>().await).await;
    }));
    assert_panics("use `stackless::stream`", || coroutine.resume(()));
}
