//! Which task runs when.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio_test::{assert_pending, assert_ready};
use twoply::task::{self, Task, spawn_eager, yield_now, yield_to};
use twoply::{Awaitable, Executor, Status, block_on, spawn, spawn_fiber, stackful};

use crate::common::{Counter, Trace, assert_panics};

async fn twice(trace: Trace, name: &'static str) {
    trace.push(format!("{name}1"));
    yield_now().await;
    trace.push(format!("{name}2"));
}

#[test]
fn tasks_fibers_and_the_root_take_turns_in_order() {
    let trace = Trace::default();
    block_on(async {
        spawn(twice(trace.clone(), "a"));
        let body = twice(trace.clone(), "b");
        let last = spawn_fiber(|| body.wait());
        twice(trace.clone(), "root").await;
        last.await.unwrap();
    });
    assert_eq!(trace.take(), ["root1", "a1", "b1", "root2", "a2", "b2"]);
}

#[test]
fn order_survives_the_queue_growing() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    block_on(async {
        for number in 0..1000 {
            let seen = Rc::clone(&seen);
            spawn(async move { seen.borrow_mut().push(number) });
        }
        yield_now().await;
    });
    assert_eq!(*seen.borrow(), Vec::from_iter(0..1000));
}

#[test]
fn yield_now_is_pending_once_and_wakes_a_foreign_waker() {
    let mut task = tokio_test::task::spawn(yield_now());
    assert_pending!(task.poll());
    assert!(task.is_woken());
    assert_ready!(task.poll());
}

#[test]
fn an_eager_task_runs_to_its_first_suspension() {
    let trace = Trace::default();
    block_on(async {
        let root = task::current().id();
        spawn(twice(trace.clone(), "lazy"));
        let eager = spawn_eager(twice(trace.clone(), "eager"));
        assert_eq!(trace.take(), ["eager1"]);
        assert_eq!(task::current().id(), root);
        eager.await.unwrap();
    });
    assert_eq!(trace.take(), ["lazy1", "eager2", "lazy2"]);
}

#[test]
fn an_eager_task_keeps_its_panic_and_its_wait_to_itself() {
    let error = block_on(async {
        let fiber = spawn_fiber(|| spawn_eager(async { yield_now().wait() }).wait());
        fiber.await.unwrap().unwrap_err()
    });
    assert!(error.to_string().contains("spawn_fiber"), "{error}");
}

#[test]
fn yield_to_moves_one_task_to_the_front() {
    let trace = Trace::default();
    block_on(async {
        spawn(twice(trace.clone(), "a"));
        let target = spawn(twice(trace.clone(), "b"));
        spawn(twice(trace.clone(), "c"));
        yield_to(&target).await;
        twice(trace.clone(), "root").await;
    });
    assert_eq!(
        trace.take(),
        ["b1", "a1", "c1", "root1", "b2", "a2", "c2", "root2"]
    );
}

#[test]
fn yield_to_a_finished_task_or_oneself_comes_back() {
    block_on(async {
        let finished = spawn_eager(async {});
        let other = spawn(async {});
        yield_to(&finished).await;
        assert!(other.is_finished());
        yield_to(task::current()).await;
    });
}

#[test]
fn occasional_transfers_always_go_first() {
    block_on(async {
        for _ in 0..300 {
            let first = spawn(async {});
            let second = spawn(async move { first.status() });
            yield_to(&second).await;
            assert_eq!(second.await.unwrap(), Status::Ready);
        }
    });
}

#[test]
fn endless_hand_offs_starve_nobody() {
    let (peers, hand_offs) = (
        Rc::new(RefCell::new(Vec::<Task>::new())),
        Counter::default(),
    );
    block_on(async {
        for other in [1, 0] {
            let (list, hand_offs) = (Rc::clone(&peers), hand_offs.clone());
            let handle = spawn(async move {
                while hand_offs.get() < 10_000 {
                    hand_offs.add();
                    let peer = list.borrow()[other].clone();
                    yield_to(peer).await;
                }
            });
            peers.borrow_mut().push(handle.task());
        }
        for turn in 1..=3 {
            yield_now().await;
            assert!(hand_offs.get() <= turn * 70, "{}", hand_offs.get());
        }
    });
    assert!(hand_offs.get() > 64);
}

#[test]
fn a_wake_from_another_thread_gets_through_a_busy_queue() {
    let spins = Counter::default();
    block_on(async {
        let waker = crate::own_waker().await;
        std::thread::spawn(|| waker.wake()).join().unwrap();
        let spins = spins.clone();
        spawn(async move {
            while spins.get() < 10_000 {
                spins.add();
                spawn_eager(async {});
                yield_now().await;
            }
        });
        crate::until_woken().await;
    });
    assert!(spins.get() <= 65, "{}", spins.get());
}

#[test]
fn status_follows_the_task() {
    let executor = Executor::new();
    let inside = Rc::new(Cell::new(None));
    let seen = Rc::clone(&inside);
    let handle = executor.spawn(async move {
        seen.set(Some(task::current().status()));
        yield_now().await;
    });
    for expected in [Status::Ready, Status::Suspended, Status::Finished] {
        assert_eq!(handle.status(), expected);
        executor.tick();
    }
    assert_eq!(inside.get(), Some(Status::Running));
}

#[test]
fn a_task_knows_its_id_name_and_site() {
    assert!(task::try_current().is_none());
    block_on(async {
        let (handle, line) = (
            task::Builder::new()
                .name("n")
                .spawn(async { task::current() }),
            line!(),
        );
        let id = handle.id();
        let task = handle.await.unwrap();
        assert_eq!((task.id(), task.name().as_deref()), (id, Some("n")));
        assert_eq!(task.spawned_at().file(), file!());
        assert!(line.abs_diff(task.spawned_at().line()) <= 3);
        assert_eq!(task::current().name(), None);
    });
}

#[test]
fn ids_are_unique_across_threads_and_blocks() {
    let ids = || block_on(async { Vec::from_iter((0..5000).map(|_| spawn(async {}).id())) });
    let mut all = std::thread::spawn(ids).join().unwrap();
    all.extend(ids());
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 10_000);
}

#[test]
fn a_queued_fiber_task_holds_no_stack() {
    let executor = Executor::new();
    let before = executor.stats().stacks_in_use;
    executor.spawn_fiber(|| yield_now().wait());
    for held in [0, 1, 0] {
        assert_eq!(executor.stats().stacks_in_use, before + held);
        executor.tick();
    }
}

#[test]
fn running_an_executor_inside_a_task_panics_and_harms_nothing() {
    let other = Executor::new();
    block_on(async {
        let bystander = spawn(async { 1 });
        assert_panics("spawn_fiber", || block_on(async {}));
        assert_panics("`block_on` was called while", || other.block_on(async {}));
        assert_panics("`tick` was called while", || other.tick());
        assert_panics("`run_until_stalled`", || other.run_until_stalled());
        let nested = spawn_fiber(|| block_on(async {})).await;
        assert!(nested.unwrap_err().is_panic());
        twoply::time::sleep(std::time::Duration::from_micros(1)).await;
        assert_eq!(bystander.await.unwrap(), 1);
    });
}

#[test]
fn spawning_with_no_executor_names_the_cure() {
    assert_panics("block_on", || spawn(async {}));
    assert_panics("block_on", || spawn_fiber(|| ()));
    assert_panics("block_on", || spawn_eager(async {}));
    assert_panics("try_current", task::current);
}

#[test]
fn a_fiber_cannot_suspend_out_of_a_running_executor() {
    let items = stackful::generator(|mut y| {
        block_on(async { assert_panics("cannot be suspended", || y.emit(1)) });
        y.emit(block_on(async { spawn(async { 2 }).await.unwrap() }));
    });
    assert_eq!(Vec::from_iter(items), [2]);
}
