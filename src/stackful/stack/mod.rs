//! Fiber stacks: their memory, their guards, and the pool that each thread keeps of them.
//!
//! The pool is the same everywhere. Where a stack comes from is not: on Unix it is a place in a
//! large mapping, and on Windows it belongs to a Win32 fiber. Both sources offer a `Memory`.
//!
//! # Invariants
//!
//! 1. A `Slot` stays where `os::settle` put it, and is owned either by one [`Stack`] or by one list
//!    of the pool of the thread that made it. Neither leaves that thread.
//! 2. From `limit()` to `top()` a stack is readable and writable, and a guard lies below it.
//! 3. Dropping a `Stack` lets its memory be reused, so whoever puts frames on one forgets it
//!    unless they have all returned or unwound. The memory of a forgotten stack stays for good.

#![allow(unsafe_code)]

mod overflow;
mod pool;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::alloc::Layout;
use std::cell::Cell;
use std::io;
use std::ptr::NonNull;

pub(crate) use pool::{counts, tidy_when_idle};
#[cfg(unix)]
use unix as os;
#[cfg(unix)]
pub(crate) use unix::expose;
#[cfg(windows)]
use windows as os;
#[cfg(windows)]
pub(crate) use windows::FIBER_FLAG_FLOAT_SWITCH;

/// The size of a stack unless another is asked for.
pub(crate) const DEFAULT_SIZE: usize = 1 << 20;
/// Leaves room to panic and to unwind, which cancellation relies on.
const MIN_SIZE: usize = 32 << 10;
/// A tebibyte, or a gibibyte on 32-bit targets.
const MAX_SIZE: usize = 1 << if usize::BITS > 32 { 40 } else { 30 };

/// A guarded stack. Dropping it returns it to the thread's pool.
#[derive(Debug)]
pub(crate) struct Stack(NonNull<Slot>);

/// A stack's memory, with what the pool notes about it.
struct Slot {
    memory: os::Memory,
    size: usize,
    /// The next in the pool's list.
    next: Cell<Option<NonNull<Slot>>>,
    /// The pool's epoch when this stack last held no pages but its top one.
    epoch: Cell<u64>,
    /// Whether it has lain in the pool since a sweep.
    idle: Cell<bool>,
}

impl Stack {
    /// Takes a stack of at least `size` bytes from the pool, or else from the system.
    #[inline]
    pub(crate) fn new(size: usize) -> io::Result<Self> {
        match round_up(size).and_then(pool::take) {
            Some(slot) => Ok(Self(slot)),
            None => Self::unused(size),
        }
    }

    /// Takes a stack that nothing has run on, so that its high-water mark is the taker's alone.
    #[cold]
    pub(crate) fn unused(size: usize) -> io::Result<Self> {
        let Some(size) = round_up(size) else {
            let message = format!("a fiber's stack can be at most {MAX_SIZE} bytes, not {size}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        };
        pool::allocate(size).map(Self)
    }

    /// The address just above the stack. On Windows it is known once the stack has been run on.
    #[inline]
    pub(crate) fn top(&self) -> *mut u8 {
        self.slot().memory.top()
    }

    /// The lowest address that frames may use.
    #[inline]
    pub(crate) fn limit(&self) -> *mut u8 {
        self.top().wrapping_sub(self.size())
    }

    /// The size that was asked for, rounded up to a power of two.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.slot().size
    }

    /// Sets aside room for a value that stays in place until the stack is dropped or carved again.
    /// Returns the room, and the top of what is left, aligned to 16 bytes.
    ///
    /// # Panics
    ///
    /// If the value would take all of the stack.
    #[inline]
    pub(crate) fn carve(&self, layout: Layout) -> (NonNull<u8>, *mut u8) {
        let room = layout.size() + layout.align();
        // For all but huge values, the first test settles it at compile time.
        assert!(room < MIN_SIZE || room < self.size());
        self.slot().memory.carve(layout)
    }

    /// The greatest depth, in whole pages, that a stack from [`Stack::unused`] has reached.
    pub(crate) fn high_water_mark(&self) -> usize {
        self.slot().memory.depth_touched().min(self.size())
    }

    /// Whether `address` lies in this stack, which reaches a little below its limit.
    #[cfg(unix)]
    pub(crate) fn contains(&self, address: *mut u8) -> bool {
        self.slot().memory.usable().contains(&address)
    }

    /// The Win32 fiber that owns this stack.
    #[cfg(windows)]
    pub(crate) fn os_fiber(&self) -> *mut std::ffi::c_void {
        self.slot().memory.fiber()
    }

    #[inline]
    fn slot(&self) -> &Slot {
        // SAFETY: this stack owns the slot (1).
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Stack {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this stack owns the slot (1), and no frame lives on it (3).
        unsafe { pool::put(self.0) }
    }
}

/// Sizes are powers of two so that the pool needs few lists. Untouched pages cost nothing.
#[inline]
fn round_up(size: usize) -> Option<usize> {
    (size <= MAX_SIZE).then(|| size.max(MIN_SIZE).next_power_of_two())
}
