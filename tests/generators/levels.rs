//! Where the levels of a recursive generator live, and what a body can do to them.

use std::cell::Cell;
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::task::Context;
use std::{mem, ptr, thread};

use futures::poll;
use twoply::Status;
use twoply::stackless::{self, Recursive, RecursiveYielder};

use crate::common::{Counter, Trace, assert_panics, on_drop};

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line;

#[derive(Clone, Copy, Default)]
#[repr(align(4096))]
struct Page;

/// A level that holds `N` bytes aligned as `A`, and checks them after each of two delegations.
fn holding<A: Default + 'static, const N: usize>(depth: u8) -> Recursive<'static, u8> {
    stackless::recursive(async move |mut y| {
        let local = (A::default(), [depth; N]);
        let address = black_box(ptr::from_ref(&local).addr());
        assert_eq!(address % align_of::<A>(), 0);
        y.emit(depth).await;
        for child in 0..2 {
            if depth > 0 {
                y.delegate(mixed(depth - 1, child)).await;
            }
            assert_eq!(ptr::from_ref(&local).addr(), address);
            assert!(*black_box(&local.1) == [depth; N]);
        }
    })
}

/// A binary tree whose levels differ in size and alignment, so that each reuses the room of others.
fn mixed(depth: u8, child: u8) -> Recursive<'static, u8> {
    match (depth * 2 + child * 3) % 7 {
        0 => holding::<u8, 0>(depth),
        1 => holding::<Line, 1>(depth),
        2 => holding::<u8, 900>(depth),
        3 => holding::<Page, 3>(depth),
        4 => holding::<u64, 1024>(depth),
        5 => holding::<u8, 40_000>(depth),
        _ => holding::<u128, 3000>(depth),
    }
}

fn one<'a, T: 'a>(item: T) -> Recursive<'a, T> {
    stackless::recursive(async move |mut y| y.emit(item).await)
}

#[test]
fn levels_of_any_size_and_alignment_stay_whole_and_in_place() {
    fn depths(depth: u8) -> Vec<u8> {
        let below = depth.checked_sub(1).map_or(Vec::new(), depths);
        [&[depth], &below[..], &below[..]].concat()
    }
    for depth in 0..8 {
        assert_eq!(Vec::from_iter(mixed(depth, 0)), depths(depth));
    }
}

#[test]
fn captures_of_any_size_and_alignment_arrive_and_are_dropped_once() {
    fn check<T: Copy + 'static>(padding: T) {
        let drops = Counter::default();
        let level = || {
            let captured = (drops.guard(), padding, 7_u8);
            stackless::recursive(async move |mut y| {
                let whole = &captured;
                y.emit(whole.2).await;
            })
        };
        drop(level());
        assert_eq!(drops.get(), 1);
        assert_eq!(level().next(), Some(7));
        assert_eq!(drops.get(), 2);
        let outer = stackless::recursive(async |mut y| {
            drop(y.delegate(level()));
            y.delegate(level()).await;
        });
        assert!(outer.eq([7]));
        assert_eq!(drops.get(), 4);
    }
    check(());
    check([1_usize; 2]);
    check([1_usize; 3]);
    check([1_usize; 4]);
    check([1_usize; 1000]);
    check(1_u128);
    check(Page);
}

#[test]
fn requests_made_in_one_poll_are_served_in_order() {
    let walk = stackless::recursive(async |mut y| {
        assert!(poll!(pin!(y.delegate(one(1)))).is_pending());
        y.emit(2).await;
        assert!(poll!(pin!(y.emit(3))).is_pending());
        y.delegate(one(4)).await;
        assert!(poll!(pin!(y.delegate(one(5)))).is_pending());
        y.delegate(one(6)).await;
    });
    assert!(walk.eq(1..=6));
}

#[test]
fn a_level_that_returns_as_it_delegates_still_gives_the_inner_items() {
    fn hasty(inner: Recursive<'static, u8>) -> Recursive<'static, u8> {
        stackless::recursive(async |mut y| assert!(poll!(pin!(y.delegate(inner))).is_pending()))
    }
    assert!(hasty(hasty(one(1))).eq([1]));
    let mut started = mixed(1, 0);
    started.next();
    assert!(hasty(hasty(started)).eq([0, 0]));
}

#[test]
fn a_level_that_panics_as_it_delegates_drops_the_inner_one_once() {
    for start in [false, true] {
        let drops = Counter::default();
        let guard = drops.guard();
        let mut inner = stackless::recursive(async move |mut y| {
            let _guard = guard;
            y.emit(()).await;
        });
        if start {
            inner.next();
        }
        let mut walk = stackless::recursive(async |mut y| {
            assert!(poll!(pin!(y.delegate(inner))).is_pending());
            panic!("late");
        });
        assert_panics("late", || walk.next());
        assert_eq!((walk.status(), drops.get()), (Status::Finished, 1));
    }
}

#[test]
fn a_closure_that_panics_before_it_makes_its_future_ends_the_walk() {
    let drops = Counter::default();
    let mut walk = stackless::recursive(async |mut y: RecursiveYielder<()>| {
        let _local = drops.guard();
        let inner = stackless::recursive(|_| -> std::future::Ready<()> { panic!("early") });
        y.delegate(inner).await;
    });
    assert_panics("early", || walk.next());
    assert_eq!((walk.next(), drops.get()), (None, 1));
}

#[test]
fn generators_that_have_started_are_dropped_innermost_first() {
    let trace = Trace::default();
    let mut walk = one(());
    for level in 0..3 {
        let trace = trace.clone();
        walk = stackless::recursive(async move |mut y| {
            let _local = on_drop(move || trace.push(level));
            y.emit(()).await;
            y.delegate(walk).await;
        });
        walk.next();
    }
    walk.next();
    drop(walk);
    assert_eq!(trace.take(), ["0", "1", "2"]);
}

#[test]
fn walks_may_be_swapped_and_moved_between_items() {
    let (mut left, mut right) = (mixed(3, 0), Box::new(mixed(3, 1)));
    for expected in mixed(3, 0) {
        assert_eq!([left.next(), right.next()], [Some(expected); 2]);
        mem::swap(&mut left, &mut right);
    }
}

#[test]
fn the_yielder_of_one_level_panics_in_another() {
    let mut walk = stackless::recursive(async |mut y| {
        let kept = std::rc::Rc::new(Cell::new(None));
        let keep = kept.clone();
        y.delegate(stackless::recursive(async move |y| keep.set(Some(y))))
            .await;
        kept.take().unwrap().delegate(one(1)).await;
    });
    assert_panics("belongs to another generator", || walk.next());
}

#[test]
fn a_scoped_thread_may_poll_a_delegation() {
    let walk = stackless::recursive_send(async |mut y| {
        let inner = stackless::recursive_send(async |mut y| y.emit(1).await);
        let mut delegation = pin!(y.delegate(inner));
        poll_fn(|context| {
            let waker = context.waker();
            let poll = || delegation.as_mut().poll(&mut Context::from_waker(waker));
            thread::scope(|scope| scope.spawn(poll).join().unwrap())
        })
        .await;
    });
    assert!(walk.eq([1]));
}
