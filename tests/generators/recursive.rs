//! Stackless generators that delegate.

use std::future::pending;
use std::ops::Range;
use std::pin::Pin;
use std::thread;

use twoply::stackless::{self, Recursive, Sendable};
use twoply::{Generator, Status, Step};

use crate::common::{Counter, Trace, assert_panics, on_drop};

/// A checker is slow, and the lesser depth would overflow the small stack too.
const DEEP: usize = if cfg!(any(twoply_tsan, twoply_valgrind)) {
    20_000
} else {
    1_000_000
};

/// The leaves of a tree that halves `slice` at each level.
fn leaves<T: Sync>(slice: &[T]) -> Recursive<'_, &T, Sendable> {
    stackless::recursive_send(async move |mut y| match slice {
        [] => {}
        [only] => y.emit(only).await,
        _ => {
            let (left, right) = slice.split_at(slice.len() / 2);
            y.delegate(leaves(left)).await;
            y.delegate(leaves(right)).await;
        }
    })
}

/// Emits each number of `range` on the way down, and again on the way up.
fn there_and_back(range: Range<usize>) -> Recursive<'static, usize> {
    stackless::recursive(async move |mut y| {
        if !range.is_empty() {
            y.emit(range.start).await;
            y.delegate(there_and_back(range.start + 1..range.end)).await;
            y.emit(range.start).await;
        }
    })
}

/// `depth` levels that each hold `local(level)`, round one that emits once and then panics.
fn tower<'a, T>(depth: usize, local: &'a dyn Fn(usize) -> T) -> Recursive<'a, ()> {
    stackless::recursive(async move |mut y| {
        if depth == 0 {
            y.emit(()).await;
            panic!("at the bottom");
        }
        let _local = local(depth);
        y.delegate(tower(depth - 1, local)).await;
    })
}

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    let thread = thread::Builder::new().stack_size(256 << 10).spawn(test);
    thread.unwrap().join().unwrap();
}

#[test]
fn items_come_in_order_and_may_borrow() {
    let numbers = Vec::from_iter(0..100);
    assert!(leaves(&numbers).eq(&numbers));
    assert_eq!(leaves::<u8>(&[]).next(), None);
}

#[test]
fn a_sendable_one_moves_to_another_thread_in_mid_walk() {
    let numbers = [1, 2, 3, 4, 5];
    let mut walk = leaves(&numbers);
    assert_eq!(walk.next(), Some(&1));
    let rest = thread::scope(|scope| scope.spawn(|| walk.sum::<i32>()).join().unwrap());
    assert_eq!(rest, 14);
}

#[test]
fn it_is_a_lazy_and_fused_generator() {
    let mut walk = there_and_back(0..1);
    assert_eq!(walk.status(), Status::Ready);
    for _ in 0..2 {
        assert_eq!(Pin::new(&mut walk).resume(()), Step::Yielded(0));
        assert_eq!(walk.status(), Status::Suspended);
    }
    assert_eq!(Pin::new(&mut walk).resume(()), Step::Complete(()));
    assert_eq!((walk.status(), walk.next()), (Status::Finished, None));
    assert_panics("after it finished", || Pin::new(&mut walk).resume(()));
}

#[test]
fn delegating_to_one_that_has_started_gives_the_items_it_has_left() {
    fn wrap(levels: usize, inner: Recursive<'static, usize>) -> Recursive<'static, usize> {
        stackless::recursive(async move |mut y| {
            match levels {
                0 => y.delegate(inner).await,
                _ => y.delegate(wrap(levels - 1, inner)).await,
            }
            y.emit(100 + levels).await;
        })
    }
    let all = [0, 1, 2, 3, 3, 2, 1, 0];
    for levels in 0..6 {
        for taken in 0..=all.len() + 1 {
            let mut inner = there_and_back(0..4);
            inner.by_ref().take(taken).for_each(drop);
            let expected = all.into_iter().skip(taken).chain(100..=100 + levels);
            assert!(wrap(levels, inner).eq(expected), "{levels} {taken}");
        }
    }
}

#[test]
fn levels_are_dropped_innermost_first_on_drop_and_on_panic() {
    let trace = Trace::default();
    let local = |level| {
        let trace = trace.clone();
        on_drop(move || trace.push(level))
    };
    tower(3, &local).next();
    assert_eq!(trace.take(), ["1", "2", "3"]);

    let mut walk = tower(3, &local);
    assert_panics("at the bottom", || walk.nth(1));
    assert_eq!(trace.take(), ["1", "2", "3"]);
    assert_eq!((walk.status(), walk.next()), (Status::Finished, None));
}

#[test]
fn a_destructor_that_panics_does_not_leak_the_outer_levels() {
    let drops = Counter::default();
    let local = |level| {
        let bomb = on_drop(move || assert!(level != 2, "in a destructor"));
        (drops.guard(), bomb)
    };
    let mut walk = tower(5, &local);
    walk.next();
    assert_panics("in a destructor", || drop(walk));
    assert_eq!(drops.get(), 5);
}

#[test]
fn a_pending_future_panics_and_points_to_stream() {
    let mut walk = stackless::recursive(async |mut y| y.emit(pending::<u8>().await).await);
    assert_panics("use `stackless::stream`", || walk.next());
}

#[test]
fn a_million_levels_run_on_a_small_stack() {
    on_a_small_stack(|| assert!(there_and_back(0..DEEP).eq((0..DEEP).chain((0..DEEP).rev()))));
}

#[test]
fn a_million_levels_drop_on_a_small_stack() {
    on_a_small_stack(|| {
        let drops = Counter::default();
        assert_eq!(tower(DEEP, &|_| drops.guard()).next(), Some(()));
        assert_eq!(drops.get(), DEEP);
    });
}

#[test]
fn a_million_levels_unwind_on_a_small_stack() {
    on_a_small_stack(|| {
        let drops = Counter::default();
        assert_panics("at the bottom", || tower(DEEP, &|_| drops.guard()).count());
        assert_eq!(drops.get(), DEEP);
    });
}
