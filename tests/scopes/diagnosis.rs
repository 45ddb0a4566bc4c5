//! Scopes in dumps and in the proof of a deadlock.

use std::cell::Cell;
use std::thread;
use std::time::Duration;

use futures::channel::oneshot;
use twoply::sync::{Mutex, Notify};
use twoply::task::{self, Kind, fiber_scope, scope, yield_now};
use twoply::{Awaitable, Status, block_on};

use crate::common::assert_panics;
use crate::support::{never, own_waker};

/// Longer than an executor waits before it tries to prove a deadlock.
const LONG: Duration = Duration::from_millis(150);

#[test]
fn children_that_wait_for_each_other_are_a_deadlock() {
    let locks = [Mutex::new(()), Mutex::new(())];
    let take = async |first: usize| {
        let _held = locks[first].lock().await;
        yield_now().await;
        drop(locks[1 - first].lock().await);
    };
    assert_panics("in a scope of task", || {
        fiber_scope(|outer| {
            outer.spawn_fiber(|| take(0).wait());
            outer.spawn(scope(async |inner| inner.spawn(take(1)).await.unwrap()));
        });
    });
}

#[test]
fn the_waker_of_a_finished_child_hides_no_deadlock() {
    let (kept, notify) = (Cell::new(None), Notify::new());
    assert_panics("deadlock", || {
        block_on(scope(async |scope| {
            scope.spawn(async {
                kept.set(Some(own_waker().await));
                yield_now().await;
            });
            notify.notified().await;
        }));
    });
}

#[test]
fn a_deadlock_is_seen_once_another_thread_drops_the_last_waker() {
    assert_panics("deadlock", || {
        thread::scope(|threads| {
            block_on(scope(async |_| {
                scope(async |_| {
                    let waker = own_waker().await;
                    threads.spawn(|| (thread::sleep(LONG), drop(waker)));
                    never().await;
                })
                .await;
            }));
        });
    });
}

#[test]
fn a_child_that_waits_for_another_thread_is_no_deadlock() {
    let (sender, receiver) = oneshot::channel();
    let thread = thread::spawn(|| (thread::sleep(LONG), sender.send(7)));
    let got = fiber_scope(|outer| {
        let inner = outer.spawn(scope(async |inner| inner.spawn(receiver).await));
        outer.spawn(twoply::spawn_blocking(|| thread::sleep(2 * LONG)));
        inner.wait()
    });
    assert_eq!(got.unwrap().unwrap(), Ok(7));
    thread.join().unwrap().1.unwrap();
}

#[test]
fn a_dump_shows_each_child_after_its_parent() {
    fiber_scope(|outer| {
        let (fiber, line) = (outer.spawn_fiber(|| never().wait()), line!());
        let nested = outer.spawn(scope(async |_| never().await));
        yield_now().wait();
        let late = outer.spawn(async {});
        let dump = task::dump();
        let [root, body, first, second, inner, third] = dump.tasks() else {
            panic!("{dump}");
        };
        assert_eq!((root.parent, root.id), (None, task::id()));
        assert_eq!((body.parent, body.status), (Some(root.id), Status::Running));
        assert_eq!((first.id, first.kind), (fiber.id(), Kind::Fiber));
        assert_eq!(
            (first.spawned_at.line(), first.waiting_at.unwrap().line()),
            (line, line)
        );
        assert_eq!((second.id, inner.parent), (nested.id(), Some(nested.id())));
        assert_eq!((third.id, third.runnable), (late.id(), true));
        fiber.abort();
        nested.abort();
    });
}
