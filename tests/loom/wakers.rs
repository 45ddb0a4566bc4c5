//! Wakers, the inbox, parking and shutdown.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use loom::sync::Arc;
use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread;
use twoply::Executor;
use twoply::task::JoinHandle;

fn model(body: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(body);
}

/// Spawns a task that ends once `is_done`, and returns its waker.
fn waiting(executor: &Executor, is_done: impl Fn() -> bool + 'static) -> (JoinHandle<()>, Waker) {
    let slot = Rc::new(RefCell::new(None));
    let mut sender = Some(Rc::clone(&slot));
    let handle = executor.spawn(poll_fn(move |cx| {
        if let Some(slot) = sender.take() {
            slot.replace(Some(cx.waker().clone()));
        }
        if is_done() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }));
    executor.tick();
    (handle, slot.take().unwrap())
}

/// Each thread adds one and wakes. The count is relaxed, so only the wake can publish it.
fn count_to(threads: usize, wakes_each: usize) {
    let (executor, count) = (Executor::new(), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&count);
    let (handle, waker) = waiting(&executor, move || {
        seen.load(Relaxed) == threads * wakes_each
    });
    let threads = Vec::from_iter(vec![waker; threads].into_iter().map(|waker| {
        let count = Arc::clone(&count);
        thread::spawn(move || {
            for _ in 0..wakes_each {
                count.fetch_add(1, Relaxed);
                waker.wake_by_ref();
            }
            // Kept, since dropping it could unpark the executor and so hide a lost wake.
            waker
        })
    }));
    executor.block_on(handle).unwrap();
    drop(executor);
    for thread in threads {
        thread.join().unwrap();
    }
}

#[test]
fn a_wake_races_with_parking() {
    model(|| count_to(1, 1));
}

#[test]
fn a_second_wake_races_with_the_poll_for_the_first() {
    model(|| count_to(1, 2));
}

#[test]
fn two_threads_wake_one_task() {
    model(|| count_to(2, 1));
}

#[test]
fn cloning_waking_and_dropping_race_with_shutdown() {
    model(|| {
        let executor = Executor::new();
        let (mut handle, waker) = waiting(&executor, || false);
        let kept = waker.clone();
        let thread = thread::spawn(move || {
            let copy = waker.clone();
            drop(waker);
            copy.wake();
        });
        drop(executor);
        assert!(handle.try_join().unwrap().unwrap_err().is_cancelled());
        drop((handle, kept));
        thread.join().unwrap();
    });
}

#[test]
fn a_cell_is_reused_only_after_its_last_waker() {
    model(|| {
        let executor = Executor::new();
        let polls = Rc::new(RefCell::new(0));
        let spawn = |ends: bool| {
            let polls = Rc::clone(&polls);
            waiting(&executor, move || {
                polls.replace_with(|polls| *polls + 1) > 9 || ends
            })
        };
        let (handle, stale) = spawn(true);
        let thread = thread::spawn(move || stale.wake());
        drop(handle);
        executor.tick();
        let (_first, _second) = (spawn(false), spawn(false));
        thread.join().unwrap();
        executor.run_until_stalled();
        assert_eq!(*polls.borrow(), 3);
    });
}

#[test]
fn a_waker_outlives_its_thread() {
    model(|| {
        let home = thread::spawn(|| {
            let executor = Executor::new();
            let (_, waker) = waiting(&executor, || false);
            thread::spawn(move || waker.wake())
        });
        home.join().unwrap().join().unwrap();
    });
}

#[test]
fn dropping_the_last_waker_races_with_the_deadlock_check() {
    model(|| {
        let executor = Executor::new();
        let (handle, waker) = waiting(&executor, || false);
        let thread = thread::spawn(move || drop(waker));
        let run = std::panic::AssertUnwindSafe(|| executor.block_on(handle));
        let report = std::panic::catch_unwind(run).unwrap_err();
        assert!(
            report
                .downcast_ref::<String>()
                .unwrap()
                .starts_with("deadlock")
        );
        thread.join().unwrap();
    });
}
