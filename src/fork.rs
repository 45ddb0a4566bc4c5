//! Tells a forked child from its parent, whose threads, locks, poller and ring are not the child's.
//!
//! # Invariants
//!
//! 1. A `PerProcess` points to nothing, or to a box that is never freed.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// False in a child that was forked since.
    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // Not a `Once`, which a child could inherit half run. Counting a fork twice does no harm.
    static COUNTING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    if !COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handler only changes an atomic, as is allowed after a fork.
        let is_counting = unsafe { libc::pthread_atfork(None, None, Some(in_child)) } == 0;
        COUNTING.store(is_counting, Ordering::Release);
    }
}

/// A static that a forked child makes afresh. The parent's is left untouched: it may be locked.
pub(crate) struct PerProcess<T>(AtomicPtr<(Process, T)>, PhantomData<T>);

impl<T: Default + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub(crate) fn get(&'static self) -> &'static T {
        loop {
            let known = self.0.load(Ordering::Acquire);
            // SAFETY: invariant 1.
            if let Some((process, value)) = unsafe { known.as_ref() }
                && process.is_current()
            {
                return value;
            }
            let fresh = Box::into_raw(Box::new((Process::current(), T::default())));
            let (won, lost) = (Ordering::Release, Ordering::Relaxed);
            if self.0.compare_exchange(known, fresh, won, lost).is_err() {
                // SAFETY: nothing else has seen this box.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
