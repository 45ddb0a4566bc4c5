//! A child's wakers, of two kinds.
//!
//! A clone of the one that a child is polled with may go anywhere, and works through the inbox. What
//! a `Waiter` holds in its place is a plain reference, which is faster and cannot hide a deadlock.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::child::{ChildPtr, ChildRef};
use super::depth::relay;
use crate::rt::task::Waiter;
use crate::sys::primitives::per_thread;

per_thread! {
    /// The innermost child that this thread is running.
    static CURRENT: Cell<Option<ChildPtr>> = Cell::new(None);
}

#[inline]
pub(super) fn current() -> Option<ChildPtr> {
    CURRENT.with(Cell::get)
}

/// `run` neither unwinds nor suspends (invariant 6, unbroken calls).
#[inline(always)]
pub(super) fn as_current<R>(child: ChildPtr, run: impl FnOnce() -> R) -> R {
    let outer = CURRENT.with(|current| current.replace(Some(child)));
    let output = run();
    CURRENT.with(|current| current.set(outer));
    output
}

/// Each of these counts in the child's `post`, and owns an `Arc` count on the family.
static ANYWHERE: RawWakerVTable = RawWakerVTable::new(
    |data| {
        let child = child_at(data);
        // SAFETY: the original keeps the family, whose pointer is that of an `Arc`.
        unsafe {
            Arc::increment_strong_count(child.family.as_ptr());
            child.family.as_ref().inbox.add_waker(&child.post);
        }
        RawWaker::new(data, &ANYWHERE)
    },
    |data| {
        wake_from_anywhere(data);
        drop_from_anywhere(data);
    },
    wake_from_anywhere,
    drop_from_anywhere,
);

fn wake_from_anywhere(data: *const ()) {
    let child = child_at(data);
    if current() == Some(child) {
        return child.schedule();
    }
    // SAFETY: the waker keeps the family (invariant 3, members).
    let inbox = unsafe { &child.family.as_ref().inbox };
    inbox.wake(child);
}

fn drop_from_anywhere(data: *const ()) {
    let child = child_at(data);
    // SAFETY: this is the waker's count. Any thread may free either (invariant 4, home).
    unsafe {
        let family = Arc::from_raw(child.family.as_ptr());
        if family.inbox.remove_waker(child) {
            child.free_lent();
        }
    }
}

/// Each of these is a `ChildRef`. It is only ever inside a `Waiter` (invariant 4, home).
static AT_HOME: RawWakerVTable = RawWakerVTable::new(
    |data| at_home(child_at(data)),
    |data| ChildRef(child_at(data)).0.schedule(),
    |data| child_at(data).schedule(),
    |data| drop(ChildRef(child_at(data))),
);

#[inline]
fn at_home(child: ChildPtr) -> RawWaker {
    std::mem::forget(ChildRef::new(child));
    RawWaker::new(child.0.as_ptr().cast(), &AT_HOME)
}

/// `data` is that of a live waker with one of our vtables.
#[inline]
fn child_at(data: *const ()) -> ChildPtr {
    // SAFETY: each such waker was made from a child.
    ChildPtr(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

#[inline]
fn child_of(waker: &Waker, kind: &'static RawWakerVTable) -> Option<ChildPtr> {
    ptr::eq(waker.vtable(), kind).then(|| child_at(waker.data()))
}

/// A waker that is not counted, for use while the child is being polled.
#[inline]
pub(super) fn borrowed(child: ChildPtr) -> ManuallyDrop<Waker> {
    // SAFETY: the vtable's functions work from any thread, and the caller keeps the child.
    ManuallyDrop::new(unsafe { Waker::new(child.0.as_ptr().cast(), &ANYWHERE) })
}

/// What a `Waiter` is to hold in place of `waker`, if that belongs to the child that is running.
#[inline]
pub(in crate::rt::task) fn for_waiter(waker: &Waker) -> Option<Waiter> {
    let child = child_of(waker, &ANYWHERE).filter(|child| current() == Some(*child))?;
    // SAFETY: this is the child's thread, which a `Waiter` cannot leave (invariant 4, home).
    Some(Waiter::Foreign(unsafe { Waker::from_raw(at_home(child)) }))
}

/// Whether `held`, from a `Waiter`, stands for `waker`.
#[inline]
pub(in crate::rt::task) fn wake_same_child(held: &Waker, waker: &Waker) -> bool {
    child_of(held, &AT_HOME).is_some_and(|child| child_of(waker, &ANYWHERE) == Some(child))
}

/// Wakes `waiter` and the scopes round it, in bounded stack space. It never unwinds.
#[inline(always)]
pub(super) fn wake(mut waiter: Waiter) {
    while let Waiter::Foreign(waker) = &waiter {
        let Some(child) = child_of(waker, &AT_HOME) else {
            return relay(Some(waiter), Waiter::wake);
        };
        std::mem::forget(waiter);
        match ChildRef(child).0.enqueue() {
            Some(outer) => waiter = outer,
            None => return,
        }
    }
    waiter.wake();
}
