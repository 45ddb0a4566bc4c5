//! A scope shares the thread with other tasks and timers, and among its children.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use twoply::task::{JoinSet, consume_budget, coop, fiber_scope, scope, yield_now};
use twoply::{Executor, block_on, spawn, spawn_fiber, time};

use crate::common::Trace;
use crate::support::poll_once;

/// Far more steps than any budget allows.
const MANY: u32 = 10_000;

/// Runs `step` until another task has had a turn.
async fn assert_yields(mut step: impl AsyncFnMut()) {
    let other = spawn(async {});
    for _ in 0..MANY {
        step().await;
        if other.is_finished() {
            return;
        }
    }
    panic!("the other task never ran");
}

#[test]
fn a_scope_that_is_always_busy_yields() {
    block_on(async {
        assert_yields(async || scope(async |_| ()).await).await;
        scope(async |scope| {
            assert_yields(async || scope.spawn(async {}).await.unwrap()).await;
            assert_yields(consume_budget).await;
        })
        .await;
        let fiber = spawn_fiber(|| {
            let other = spawn(async {});
            (0..MANY).any(|_| fiber_scope(|_| other.is_finished()))
        });
        assert!(fiber.await.unwrap());
    });
}

#[test]
fn a_busy_scope_returns_to_another_executor() {
    let future = pin!(scope(async |scope| {
        for _ in 0..MANY {
            scope.spawn(async {}).await.unwrap();
        }
    }));
    assert!(poll_once(future).is_pending());
}

#[test]
fn a_child_that_spends_the_budget_starves_no_sibling() {
    let (is_done, steps) = (Cell::new(false), Cell::new(0));
    block_on(scope(async |outer| {
        outer.spawn(async {
            while !is_done.get() {
                steps.update(|steps| steps + 1);
                assert!(steps.get() < MANY);
                consume_budget().await;
            }
        });
        outer.spawn(scope(async |_| {
            for _ in 0..300 {
                consume_budget().await;
            }
            is_done.set(true);
        }));
    }));
}

#[test]
fn a_child_that_yields_goes_behind_siblings_and_tasks() {
    let (executor, trace) = (Executor::new(), Trace::default());
    let take_turns = |name: &'static str| {
        let trace = trace.clone();
        async move {
            for _ in 0..2 {
                trace.push(name);
                yield_now().await;
            }
        }
    };
    let children = [take_turns("first"), take_turns("second")];
    executor.block_on(async { time::pause() });
    executor.spawn(scope(async |scope| {
        drop(children.map(|it| scope.spawn(it)))
    }));
    executor.spawn(take_turns("task"));
    for _ in 0..2 {
        executor.tick();
        assert_eq!(trace.take(), ["first", "second", "task"]);
    }
}

#[test]
fn slow_children_let_a_timer_through() {
    let before_the_timer = block_on(async {
        let timer = spawn(time::sleep(Duration::from_millis(1)));
        let count = Cell::new(0);
        scope(async |scope| {
            for _ in 0..100 {
                scope.spawn(async {
                    if !timer.is_finished() {
                        count.update(|count| count + 1);
                        std::thread::sleep(Duration::from_millis(2));
                    }
                });
            }
        })
        .await;
        count.get()
    });
    assert!(before_the_timer < 50, "{before_the_timer}");
}

#[test]
fn consume_budget_yields_only_now_and_then() {
    block_on(async {
        let other = spawn(async {});
        coop::consume_budget().await;
        assert!(!other.is_finished());
        assert_yields(consume_budget).await;
    });
}

#[test]
fn a_join_set_full_of_results_yields_and_loses_none() {
    block_on(async {
        let mut set = JoinSet::from_iter((0..1000).map(|number| async move { number }));
        yield_now().await;
        let (other, mut joined) = (spawn(async {}), Vec::new());
        while !set.is_empty() {
            // Only a refusal by the budget lets the other task run.
            match futures::FutureExt::now_or_never(set.join_next()) {
                Some(result) => joined.push(result.unwrap().unwrap()),
                None => yield_now().await,
            }
        }
        assert!(other.is_finished());
        assert_eq!(joined, Vec::from_iter(0..1000));
    });
}
