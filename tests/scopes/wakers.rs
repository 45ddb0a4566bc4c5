//! Children's wakers, on other threads and after their time.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use futures::StreamExt;
use futures::channel::mpsc;
use twoply::block_on;
use twoply::sync::Notify;
use twoply::task::{scope, yield_now};

use crate::support::{never, own_waker};

#[test]
fn no_wake_from_another_thread_is_lost() {
    let total = Cell::new(0);
    thread::scope(|threads| {
        block_on(scope(async |outer| {
            for _ in 0..3 {
                let (mut sender, mut receiver) = mpsc::channel(0);
                threads.spawn(move || {
                    for _ in 0..300 {
                        futures::executor::block_on(futures::SinkExt::send(&mut sender, 1))
                            .unwrap();
                    }
                });
                let total = &total;
                outer.spawn(scope(async move |_| {
                    while let Some(one) = receiver.next().await {
                        total.update(|total| total + one);
                    }
                }));
            }
        }));
    });
    assert_eq!(total.get(), 900);
}

#[test]
fn wakers_race_with_the_end_of_their_child_and_outlive_the_scope() {
    let (sender, receiver) = std::sync::mpsc::channel::<Waker>();
    let thread = thread::spawn(move || {
        let used = receiver
            .iter()
            .inspect(|waker| vec![waker.clone(); 2].into_iter().for_each(Waker::wake));
        Vec::from_iter(used.step_by(2))
    });
    for _ in 0..100 {
        block_on(scope(async |scope| {
            for _ in 0..4 {
                scope.spawn(async { sender.send(own_waker().await).unwrap() });
            }
        }));
    }
    drop(sender);
    let kept = thread.join().unwrap();
    assert_eq!(kept.len(), 200);
    kept.into_iter().for_each(Waker::wake);
}

#[test]
fn wakers_outlive_the_thread_of_their_children() {
    let run = || {
        block_on(scope(async |scope| {
            let children = Vec::from_iter((0..200).map(|_| scope.spawn(own_waker())));
            futures::future::try_join_all(children).await.unwrap()
        }))
    };
    let wakers = thread::spawn(run).join().unwrap();
    assert!(!wakers[0].will_wake(&wakers[1]));
    wakers.into_iter().for_each(Waker::wake);
}

#[test]
fn another_thread_may_use_the_very_waker_that_a_child_is_polled_with() {
    let mut polls = 0;
    block_on(scope(async |_| {
        poll_fn(|cx| {
            polls += 1;
            if polls == 3 {
                return Poll::Ready(());
            }
            let waker = cx.waker();
            assert!(waker.will_wake(&waker.clone()));
            thread::scope(|threads| drop(threads.spawn(|| waker.wake_by_ref())));
            Poll::Pending
        })
        .await;
    }));
    assert_eq!(polls, 3);
}

#[test]
fn only_the_child_that_was_woken_is_polled() {
    let (polls, wakers) = (Cell::new(0), RefCell::new(Vec::new()));
    block_on(scope(async |scope| {
        let count = |cx: &mut Context<'_>| {
            polls.update(|polls| polls + 1);
            wakers.borrow_mut().push(cx.waker().clone());
            Poll::<()>::Pending
        };
        let children = Vec::from_iter((0..10).map(|_| scope.spawn(poll_fn(count))));
        yield_now().await;
        (0..5).for_each(|_| wakers.borrow()[3].wake_by_ref());
        for _ in 0..3 {
            yield_now().await;
        }
        assert_eq!(polls.get(), 11);
        children.iter().for_each(|child| child.abort());
    }));
}

#[test]
fn a_waker_that_panics_leaves_the_scope_in_order() {
    struct Faulty;

    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("waker");
        }
    }

    let (notify, waker) = (Notify::new(), Waker::from(Arc::new(Faulty)));
    let mut future = pin!(scope(async |scope| {
        let mut child = scope.spawn(never());
        let mut cx = Context::from_waker(&waker);
        assert!(pin!(&mut child).poll(&mut cx).is_pending());
        notify.notified().await;
        child.abort();
        yield_now().await;
        child.is_finished()
    }));
    assert!(
        future
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    notify.notify_one();
    assert!(block_on(future));
}
