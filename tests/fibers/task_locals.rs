//! Task-local values, as tasks and fibers see them.

use futures::future::join;
use twoply::stackful::{self, Fiber};
use twoply::task::spawn_eager;
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::common::{Counter, OnDrop, Trace, assert_panics, on_drop};
use crate::support::{never, pause, suspended};

twoply::task_local! {
    static NUMBER: u32;
    /// A key of the same type, which must not be taken for the first.
    pub(crate) static OTHER: u32;
    static GUARD: OnDrop
}

#[test]
fn scopes_nest_and_keys_are_distinct() {
    assert_panics("`NUMBER` is not set", || NUMBER.get());
    NUMBER.sync_scope(1, || {
        assert!(OTHER.try_with(|_| ()).is_err());
        OTHER.sync_scope(2, || {
            NUMBER.sync_scope(3, || assert_eq!((NUMBER.get(), OTHER.get()), (3, 2)));
            assert_panics("inside", || NUMBER.sync_scope(4, || panic!("inside")));
            NUMBER
                .with(|outer| NUMBER.sync_scope(5, || assert_eq!((*outer, NUMBER.get()), (1, 5))));
        });
    });
    assert!(NUMBER.try_get().is_err());
}

#[test]
fn each_task_keeps_its_own_value() {
    let read_twice = || async { [NUMBER.get(), (pause().await, NUMBER.get()).1] };
    let results = block_on(async {
        let task = spawn(NUMBER.scope(1, read_twice()));
        let fiber = spawn_fiber(move || NUMBER.sync_scope(2, || read_twice().wait()));
        let both = spawn(NUMBER.scope(3, stackful::awaitable(move || read_twice().wait())));
        [task.await, fiber.await, both.await].map(Result::unwrap)
    });
    assert_eq!(results, [[1, 1], [2, 2], [3, 3]]);
}

#[test]
fn two_fibers_interleave_in_one_task() {
    let fiber = |number| {
        stackful::awaitable(move || {
            let inside = NUMBER.sync_scope(number, || {
                (0..number).for_each(|_| pause().wait());
                (NUMBER.get(), OTHER.get())
            });
            (inside, NUMBER.get())
        })
    };
    let task = NUMBER.scope(0, OTHER.scope(9, join(fiber(1), fiber(2))));
    assert_eq!(block_on(task), (((1, 9), 0), ((2, 9), 0)));
}

#[test]
fn a_generator_sees_its_resumer_s_value_and_hides_its_own() {
    let mut seen = stackful::generator(|mut y| {
        y.emit(NUMBER.get());
        NUMBER.sync_scope(9, || (0..2).for_each(|_| y.emit(NUMBER.get())));
        y.emit(NUMBER.get());
    });
    let pairs = [1, 2, 3, 4].map(|n| NUMBER.sync_scope(n, || (seen.next().unwrap(), NUMBER.get())));
    assert_eq!(pairs, [(1, 1), (9, 2), (9, 3), (4, 4)]);
}

#[test]
fn a_value_outlives_its_scope_while_a_suspended_fiber_borrows_it() {
    let drops = Counter::default();
    let borrow = || Fiber::start(|| GUARD.with(|_| stackful::suspend()));
    let mut fiber = GUARD.sync_scope(drops.guard(), borrow);
    assert_eq!(drops.get(), 0);
    assert!(GUARD.try_with(|_| ()).is_err());
    fiber.resume();
    assert_eq!(drops.get(), 1);
}

#[test]
fn values_do_not_cross_an_executor() {
    let is_set = || NUMBER.try_get().is_ok();
    NUMBER.sync_scope(1, || {
        assert!(!block_on(async { is_set() }));
        drop(Fiber::start(move || assert!(!block_on(async { is_set() }))));
        assert_eq!(NUMBER.get(), 1);
    });
    block_on(NUMBER.scope(2, async {
        assert!(!spawn_eager(async move { is_set() }).await.unwrap());
        assert!(!spawn_fiber(is_set).await.unwrap());
        assert_eq!(NUMBER.get(), 2);
    }));
}

#[test]
fn a_wait_that_blocks_the_thread_shows_values_to_its_future_alone() {
    let read = || async {
        (
            NUMBER.get(),
            spawn(async { NUMBER.try_get().ok() }).await.unwrap(),
        )
    };
    NUMBER.sync_scope(1, || {
        assert_eq!(read().wait(), (1, None));
        drop(Fiber::start(move || assert_eq!(read().wait(), (1, None))));
    });
}

#[test]
fn a_cancelled_future_sees_its_value_in_its_destructors() {
    let trace = Trace::default();
    let events = trace.clone();
    let fiber = stackful::awaitable(move || {
        let _note = on_drop(move || events.push(NUMBER.get()));
        NUMBER.sync_scope(2, || never().wait());
    });
    drop(suspended(NUMBER.scope(1, fiber)));
    assert_eq!(trace.take(), ["1"]);
}

#[test]
fn the_value_is_dropped_when_the_future_ends() {
    let drops = Counter::default();
    let mut future = Box::pin(GUARD.scope(drops.guard(), pause()));
    block_on(&mut future);
    assert_eq!(drops.get(), 1);
}
