//! `on_thread_stack`.

use std::hint::black_box;
use std::panic::catch_unwind;

use twoply::stackful::{self, Builder, Fiber, on_thread_stack};
use twoply::{Awaitable, block_on, spawn_fiber};

use crate::common::{Counter, assert_panics, on_drop};
use crate::support::{never, pause, suspended};

/// Needs more stack than [`small`] gives.
#[inline(never)]
fn deep(seed: u8) -> u8 {
    let mut large = [seed; 256 * 1024];
    black_box(&mut large)[0]
}

fn small() -> Builder {
    Builder::new().stack_size(64 * 1024)
}

#[test]
fn a_closure_borrows_from_nested_fibers_and_has_the_threads_room() {
    let outer = small().awaitable(|| {
        let inner = small().generator(|mut y| {
            for seed in 1..4 {
                let mut sum = 0;
                on_thread_stack(|| sum += deep(seed));
                on_thread_stack(|| sum += on_thread_stack(|| deep(seed)));
                pause().wait();
                y.emit(sum);
            }
        });
        inner.unwrap().collect::<Vec<_>>()
    });
    assert_eq!(block_on(outer.unwrap()), [2, 4, 6]);
    assert_eq!(on_thread_stack(|| deep(1)), 1);
}

#[test]
fn a_closure_in_a_task_sees_its_task_locals_and_no_fiber_stack() {
    twoply::task_local!(static NAME: u8);
    let look = || on_thread_stack(|| (NAME.get(), stackful::remaining_stack()));
    let task = move || (pause().wait(), NAME.sync_scope(4, look)).1;
    assert_eq!(
        block_on(async { spawn_fiber(task).await }).unwrap(),
        (4, None)
    );
}

#[test]
fn a_closure_may_run_fibers_that_go_back_to_the_threads_stack() {
    let mut outer = stackful::generator(|mut y| {
        let inner = small().generator(|mut y| y.emit(on_thread_stack(|| deep(3))));
        let items = on_thread_stack(|| inner.unwrap().collect::<Vec<_>>());
        y.emit(items);
    });
    assert_eq!(outer.next(), Some(vec![3]));
}

#[test]
fn a_panic_reaches_the_calling_fiber() {
    let mut fiber = Fiber::start(|| {
        assert!(catch_unwind(|| on_thread_stack(|| panic!("first"))).is_err());
        stackful::suspend();
        on_thread_stack(|| panic!("second"));
    });
    assert_panics("second", || fiber.resume());
}

#[test]
fn a_closure_cannot_suspend() {
    let expected = "inside `on_thread_stack`";
    let waits = stackful::awaitable(|| on_thread_stack(|| pause().wait()));
    assert_panics(expected, || block_on(waits));
    let mut emits = stackful::generator(|mut y| on_thread_stack(|| y.emit(())));
    assert_panics(expected, || emits.next());
    assert_panics(expected, || {
        Fiber::start(|| on_thread_stack(stackful::suspend))
    });
}

#[test]
fn a_cancelled_fiber_can_use_it_as_it_unwinds() {
    let calls = Counter::default();
    let counter = calls.clone();
    let fiber = small().awaitable(|| {
        let _last = on_drop(move || on_thread_stack(|| (0..deep(2)).for_each(|_| counter.add())));
        never().wait();
    });
    drop(suspended(fiber.unwrap()));
    assert_eq!(calls.get(), 2);
}

#[test]
#[cfg(unix)]
fn a_fiber_on_a_shared_stack_can_use_it() {
    let stack = stackful::SharedStack::new().unwrap();
    // SAFETY: nothing on the stack is lent across an `emit`.
    let from =
        |seed| unsafe { stack.generator(move |mut y| y.emit(on_thread_stack(|| deep(seed)))) };
    assert_eq!(from(1).zip(from(2)).next(), Some((1, 2)));
}
