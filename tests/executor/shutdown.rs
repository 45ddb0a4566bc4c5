//! What becomes of tasks when their executor goes.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use twoply::task::{JoinHandle, spawn_eager, yield_now};
use twoply::{Awaitable, Executor, block_on, spawn, spawn_fiber};

use crate::common::{Counter, OnDrop, Trace, assert_panics, on_drop};

async fn hold(guard: OnDrop) {
    let _guard = guard;
    pending().await
}

#[test]
fn block_on_drops_the_tasks_that_are_left() {
    let drops = Counter::default();
    let handles = block_on(async {
        let guard = drops.guard();
        let mut handles = vec![
            spawn(hold(drops.guard())),
            spawn_fiber(|| hold(guard).wait()),
        ];
        yield_now().await;
        handles.push(spawn(hold(drops.guard())));
        handles
    });
    assert_eq!(drops.get(), 3);
    for handle in handles {
        assert!(handle.wait().unwrap_err().is_cancelled());
    }
}

#[test]
fn tasks_are_dropped_oldest_first() {
    let trace = Trace::default();
    let note = |name| {
        let trace = trace.clone();
        hold(on_drop(move || trace.push(name)))
    };
    block_on(async {
        let (first, second) = (note("large"), note("fiber"));
        spawn(futures::future::join(
            first,
            std::future::ready([0_u8; 999]),
        ));
        spawn_fiber(|| second.wait());
        spawn(note("small"));
        yield_now().await;
        spawn(note("queued"));
    });
    assert_eq!(trace.take(), ["large", "fiber", "small", "queued"]);
}

#[test]
fn a_panic_in_the_root_still_drops_every_task() {
    let drops = Counter::default();
    assert_panics("root", || {
        block_on(async {
            let guard = drops.guard();
            spawn_fiber(|| hold(guard).wait());
            yield_now().await;
            panic!("root");
        })
    });
    assert_eq!(drops.get(), 1);
    assert_eq!(block_on(async { spawn(async { 1 }).await.unwrap() }), 1);
}

#[test]
fn destructors_may_spawn_wake_abort_and_panic() {
    let (executor, drops, polls) = (Executor::new(), Counter::default(), Counter::default());
    let handles = Rc::new(RefCell::new(Vec::<JoinHandle<()>>::new()));
    let waker = executor.block_on(crate::own_waker());
    for _ in 0..4 {
        let (drops, polls, peers) = (drops.clone(), polls.clone(), Rc::clone(&handles));
        let (waker, guard) = (waker.clone(), drops.guard());
        let handle = executor.spawn(hold(on_drop(move || {
            let _guard = guard;
            spawn(hold(drops.guard()));
            let guard = drops.guard();
            spawn_eager(async move {
                polls.add();
                hold(guard).await;
            });
            waker.wake();
            peers.take().iter().for_each(JoinHandle::abort);
            panic!("in a destructor");
        })));
        handles.borrow_mut().push(handle);
    }
    executor.tick();
    drop(executor);
    assert_eq!((drops.get(), polls.get()), (12, 0));
}

#[test]
fn a_long_line_of_spawning_destructors_ends() {
    fn relay(left: usize, drops: Counter) -> OnDrop {
        on_drop(move || {
            drops.add();
            if left > 0 {
                spawn(hold(relay(left - 1, drops)));
            }
        })
    }
    let drops = Counter::default();
    block_on(async { drop(spawn(hold(relay(20_000, drops.clone())))) });
    assert_eq!(drops.get(), 20_001);
}

#[test]
fn the_root_future_is_dropped_inside_the_executor() {
    let drops = Counter::default();
    let inner = drops.guard();
    let guard = on_drop(|| drop(spawn(hold(inner))));
    block_on(std::future::poll_fn(move |_| {
        let _ = &guard;
        std::task::Poll::Ready(())
    }));
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_output_outlives_its_executor() {
    let executor = Executor::new();
    let handle = executor.spawn(async { String::from("kept") });
    executor.tick();
    drop(executor);
    handle.abort();
    assert_eq!(handle.wait().unwrap(), "kept");
}

#[test]
fn an_executor_can_be_dropped_inside_a_task_of_another() {
    let (inner, drops) = (Executor::new(), Counter::default());
    let victim = inner.spawn(hold(drops.guard()));
    inner.tick();
    block_on(async {
        let root = twoply::task::current().id();
        spawn(async { drop(inner) });
        assert!(victim.await.unwrap_err().is_cancelled());
        assert_eq!(twoply::task::current().id(), root);
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn executors_work_while_their_thread_is_ending() {
    use std::sync::mpsc;
    thread_local!(static LATE: RefCell<Option<(Executor, OnDrop)>> = const { RefCell::new(None) });
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        // Registered first, so destroyed after whatever the executor keeps for the thread.
        LATE.with_borrow_mut(|late| {
            let (executor, from_task) = (Executor::new(), sender.clone());
            executor.spawn(hold(on_drop(move || from_task.send(1).unwrap())));
            executor.tick();
            block_on(async {});
            let last = move || sender.send(block_on(async { spawn(async { 2 }).await.unwrap() }));
            *late = Some((executor, on_drop(move || last().unwrap())));
        });
    });
    thread.join().unwrap();
    assert_eq!(Vec::from_iter(receiver), [1, 2]);
}
