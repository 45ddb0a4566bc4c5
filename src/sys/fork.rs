//! Tells a forked child from its parent, whose threads, locks, poller and ring are not the child's.
//!
//! # Invariants
//!
//! 1. **The box outlives the cell's borrows.** A `ProcessCell` points to nothing, or to a box that
//!    lasts as long as the cell does. A box that the cell has stopped pointing to is never freed.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process(u32);

impl Process {
    #[inline]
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
#[inline]
fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // A child could inherit a `Once` half run. Counting a fork twice does no harm.
    static COUNTING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    if !COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handler only changes an atomic, as is allowed after a fork.
        let is_counting = unsafe { libc::pthread_atfork(None, None, Some(in_child)) } == 0;
        COUNTING.store(is_counting, Ordering::Release);
    }
}

/// A cell that is filled once, and that a forked child finds empty.
///
/// The child never drops the parent's value, which may be locked, or name the parent's poller.
pub(crate) struct ProcessCell<T>(AtomicPtr<(Process, T)>, PhantomData<OnceLock<T>>);

impl<T> ProcessCell<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    #[inline]
    fn latest(&self) -> Option<&(Process, T)> {
        // SAFETY: invariant 1 (the box outlives the cell's borrows).
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        let (process, value) = self.latest()?;
        process.is_current().then_some(value)
    }

    /// What an ancestor put here, until this process fills the cell.
    pub(crate) fn inherited(&self) -> Option<&T> {
        let (process, value) = self.latest()?;
        (!process.is_current()).then_some(value)
    }

    /// Threads that race may each call `make`. One value is kept.
    #[inline]
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.fill(make()))
    }

    #[cold]
    fn fill(&self, value: T) -> &T {
        let fresh = Box::into_raw(Box::new((Process::current(), value)));
        let unless_filled = |known: *mut (Process, T)| {
            // SAFETY: invariant 1 (the box outlives the cell's borrows).
            let known = unsafe { known.as_ref() };
            known.is_none_or(|it| !it.0.is_current()).then_some(fresh)
        };
        let (won, lost) = (Ordering::AcqRel, Ordering::Acquire);
        if self.0.fetch_update(won, lost, unless_filled).is_err() {
            // SAFETY: nothing else has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
        self.get().expect("just filled")
    }
}

impl<T> Default for ProcessCell<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for ProcessCell<T> {
    fn from(value: T) -> Self {
        let cell = Self::new();
        cell.fill(value);
        cell
    }
}

impl<T> Drop for ProcessCell<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: invariant 1 (the box outlives the cell's borrows), and nothing borrows the cell any more.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }
}

/// A static that a forked child makes afresh.
pub(crate) struct PerProcess<T>(ProcessCell<T>);

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(ProcessCell::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        self.0.get_or_init(T::default)
    }
}
