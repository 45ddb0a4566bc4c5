//! Circular lists that run through their members, so that one can leave without naming its list.
//!
//! *Linked*: whatever a ring's links point to is alive and stays where it is. So a member leaves
//! before it is freed. The pointers are kept as they were given, and so reach all of a member.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

pub(super) type Link = NonNull<Links>;

/// A place in a ring. It means nothing until one of the functions here has put it in one.
pub(super) struct Links {
    previous: Cell<MaybeUninit<Link>>,
    next: Cell<MaybeUninit<Link>>,
}

impl Links {
    #[inline(always)]
    pub(super) const fn new() -> Self {
        Self {
            previous: Cell::new(MaybeUninit::uninit()),
            next: Cell::new(MaybeUninit::uninit()),
        }
    }

    /// # Safety
    ///
    /// This is in a ring.
    #[inline(always)]
    pub(super) unsafe fn previous(&self) -> Link {
        // SAFETY: `connect` wrote it.
        unsafe { self.previous.get().assume_init() }
    }

    /// As [`previous`](Self::previous).
    #[inline(always)]
    pub(super) unsafe fn next(&self) -> Link {
        // SAFETY: `connect` wrote it.
        unsafe { self.next.get().assume_init() }
    }
}

/// Has `second` follow `first`, which may be the same.
///
/// # Safety
///
/// Both are alive, and the caller goes on to make each ring whole.
#[inline(always)]
pub(super) unsafe fn connect(first: Link, second: Link) {
    // SAFETY: both are alive.
    unsafe {
        first.as_ref().next.set(MaybeUninit::new(second));
        second.as_ref().previous.set(MaybeUninit::new(first));
    }
}

/// Puts the run from `first` to `last` just before `place`.
///
/// # Safety
///
/// `place` is in a ring. The run is in none, and keeps to *linked*.
#[inline(always)]
pub(super) unsafe fn insert_before(place: Link, first: Link, last: Link) {
    // SAFETY: a ring's members are alive.
    unsafe {
        connect(place.as_ref().previous(), first);
        connect(last, place);
    }
}

/// # Safety
///
/// `member` is in a ring.
#[inline(always)]
pub(super) unsafe fn remove(member: &Links) {
    // SAFETY: a ring's members are alive.
    unsafe { connect(member.previous(), member.next()) }
}
