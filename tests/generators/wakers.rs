//! What a stackless body can do with the waker that it is polled with.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::thread;

use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::stackless;

use crate::common::assert_panics;

async fn clone_waker() -> Waker {
    poll_fn(|context| Poll::Ready(context.waker().clone())).await
}

#[test]
fn a_clone_of_the_waker_may_outlive_the_generator_on_another_thread() {
    let wakers = stackless::generator(async |mut y| y.emit(clone_waker().await).await);
    let waker = pin!(wakers).next().unwrap();
    thread::spawn(move || {
        let clone = waker.clone();
        assert!(clone.will_wake(&waker));
        waker.wake_by_ref();
        clone.wake();
    })
    .join()
    .unwrap();
}

#[test]
fn a_clone_of_the_waker_cannot_carry_an_item() {
    let mut items = pin!(stackless::generator(async |mut y| {
        let clone = clone_waker().await;
        let _ = pin!(y.emit(1)).poll(&mut Context::from_waker(&clone));
    }));
    assert_panics("outside its generator", || items.next());
}

#[test]
fn a_clone_of_a_streams_waker_wakes_the_consumer_from_another_thread() {
    let kept = Cell::new(None);
    let mut stream = task::spawn(stackless::stream(async |mut y| {
        kept.set(Some(clone_waker().await));
        y.emit(()).await;
    }));
    let wakers_before = stream.waker_ref_count();
    assert_ready_eq!(stream.poll_next(), Some(()));
    assert_eq!(stream.waker_ref_count(), wakers_before + 1);
    assert!(!stream.is_woken());

    let waker = kept.take().unwrap();
    thread::spawn(|| waker.wake()).join().unwrap();
    assert!(stream.is_woken());
    assert_eq!(stream.waker_ref_count(), wakers_before);
}

#[test]
fn a_wake_by_reference_passes_through_nested_streams() {
    let inner = stackless::stream(async |mut y| {
        let pause = poll_fn(|context| {
            context.waker().wake_by_ref();
            Poll::<u8>::Pending
        });
        y.emit(pause.await).await;
    });
    let mut outer = task::spawn(stackless::stream(async |mut y| {
        y.emit(futures::StreamExt::count(inner).await).await;
    }));
    assert_pending!(outer.poll_next());
    assert!(outer.is_woken());
}

#[test]
fn a_scoped_thread_may_poll_an_emit_while_another_clones_the_waker() {
    let items = stackless::generator(async |mut y| {
        for item in ["a", "b"] {
            let mut emit = y.emit(String::from(item));
            poll_fn(|context| {
                let waker = context.waker();
                let poll = || Pin::new(&mut emit).poll(&mut Context::from_waker(waker));
                thread::scope(|scope| {
                    scope.spawn(|| drop(waker.clone()));
                    scope.spawn(poll).join().unwrap()
                })
            })
            .await;
        }
    });
    assert_eq!(Vec::from_iter(items), ["a", "b"]);
}
