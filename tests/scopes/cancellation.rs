//! A cancelled tree is wholly gone when the cancellation returns.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use twoply::task::{fiber_scope, scope, try_fiber_scope, yield_now};
use twoply::{Awaitable, Cancelled, Executor, block_on, stackful, time};

use crate::common::{Counter, Trace};
use crate::support::{Finally, Tally, never, poll_once};

async fn tree(depth: u8, gone: &Counter) {
    let _guard = gone.guard();
    scope(async |scope| {
        for _ in 0..2 * u8::from(depth > 0) {
            scope.spawn(Box::pin(tree(depth - 1, gone)));
        }
        never().await;
    })
    .await;
}

fn fiber_tree(depth: u8, gone: &Counter) {
    let _guard = gone.guard();
    fiber_scope(|scope| {
        if depth > 0 {
            scope.spawn_fiber(|| fiber_tree(depth - 1, gone));
            scope.spawn(tree(depth - 1, gone));
        }
        never().wait();
    });
}

#[test]
fn an_aborted_root_takes_its_whole_tree_along() {
    let (executor, gone) = (Executor::new(), Counter::default());
    let (first, second) = (gone.clone(), gone.clone());
    for root in [
        executor.spawn(async move { tree(3, &first).await }),
        executor.spawn_fiber(move || fiber_tree(3, &second)),
    ] {
        executor.run_until_stalled();
        let before = gone.get();
        root.abort();
        executor.block_on(async {
            assert!(root.await.unwrap_err().is_cancelled());
            assert_eq!(gone.get() - before, 15);
        });
    }
}

#[test]
fn a_timeout_ends_the_tree_before_it_returns() {
    let gone = Counter::default();
    block_on(async {
        time::pause();
        let outcome = time::timeout(Duration::from_secs(1), tree(3, &gone)).await;
        assert!(outcome.is_err());
        assert_eq!(gone.get(), 15);
    });
}

#[test]
fn a_scope_can_be_dropped_after_any_number_of_polls() {
    for polls in 0..8 {
        let (made, gone) = (Cell::new(0), Cell::new(0));
        let tally = || {
            made.update(|made| made + 1);
            Tally(&gone)
        };
        let mut future = Box::pin(scope(async |scope| {
            let mut handles = Vec::new();
            loop {
                let held = tally();
                handles.push(scope.spawn(async {
                    yield_now().await;
                    held
                }));
                yield_now().await;
            }
        }));
        for _ in 0..polls {
            assert!(poll_once(future.as_mut()).is_pending());
        }
        drop(future);
        assert_eq!((made.get(), gone.get()), (polls, polls));
    }
}

#[test]
fn children_go_oldest_first_and_then_what_their_destructors_spawn() {
    let trace = &Trace::default();
    let mut future = Box::pin(scope(async |scope| {
        // This frees a place that a later child will take.
        let early = scope.spawn(async {});
        let spawn = |name: &'static str| {
            let guard = Finally(move || {
                trace.push(name);
                let late = Finally(move || trace.push(format!("after {name}")));
                scope.spawn(async move { (trace.push("started"), drop(late)) });
            });
            scope.spawn(async { (never().await, drop(guard)) });
        };
        spawn("first");
        early.await.unwrap();
        spawn("second");
    }));
    assert!(poll_once(future.as_mut()).is_pending());
    drop(future);
    assert_eq!(
        trace.take(),
        ["first", "second", "after first", "after second"]
    );
}

#[test]
fn an_aborted_child_ends_alone_and_is_no_failure() {
    let gone = Cell::new(0);
    fiber_scope(|scope| {
        for started in [false, true] {
            let (first, second) = (Tally(&gone), Tally(&gone));
            let task = scope.spawn(async { (never().await, drop(first)) });
            let fiber = scope.spawn_fiber(|| (never().wait(), drop(second)));
            scope.spawn(never()).abort();
            if started {
                yield_now().wait();
            }
            for child in [task, fiber] {
                let id = child.id();
                child.abort();
                let error = child.wait().unwrap_err();
                assert!(error.is_cancelled() && error.id() == Some(id));
            }
        }
        assert_eq!(gone.get(), 4);
    });
}

#[test]
fn a_cancelled_fiber_child_can_wait_as_it_cleans_up() {
    let trace = Trace::default();
    let theirs = trace.clone();
    let mut outer = Box::pin(stackful::awaitable(move || {
        let _last = Finally(|| theirs.push("caller"));
        fiber_scope(|scope| {
            scope.spawn_fiber(|| {
                let _flush = Finally(|| {
                    time::sleep(Duration::from_millis(1)).wait();
                    theirs.push("child");
                });
                never().wait();
            });
        });
    }));
    assert!(poll_once(outer.as_mut()).is_pending());
    drop(outer);
    assert_eq!(trace.take(), ["child", "caller"]);
}

#[test]
fn the_try_forms_cancel_a_tree_with_no_unwinding() {
    let trace = Trace::default();
    let theirs = trace.clone();
    let mut outer = Box::pin(stackful::awaitable(move || {
        let outcome = stackful::without_unwinding(|| {
            try_fiber_scope(|scope| {
                scope.spawn_fiber(|| theirs.push(never().try_wait().unwrap_err()));
            })
        });
        theirs.push(format!("{outcome:?}"));
    }));
    assert!(poll_once(outer.as_mut()).is_pending());
    drop(outer);
    assert_eq!(trace.take(), [&Cancelled.to_string(), "Err(Cancelled)"]);
}

#[test]
fn a_destructor_of_a_cancelled_fiber_can_run_a_scope() {
    let done = Counter::default();
    let theirs = done.clone();
    {
        let outer = pin!(stackful::awaitable(move || {
            let _cleanup = Finally(|| {
                fiber_scope(|scope| {
                    scope.spawn_fiber(|| {
                        time::sleep(Duration::from_millis(1)).wait();
                        theirs.add();
                    });
                });
            });
            never().wait();
        }));
        assert!(poll_once(outer).is_pending());
    }
    assert_eq!(done.get(), 1);
}
