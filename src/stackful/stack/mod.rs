//! Fiber stacks: their memory, their guards, and the pool that each thread keeps of them.
//!
//! The pool is the same everywhere. Where a stack comes from is not: on Unix it is a place in a
//! large mapping, and on Windows it belongs to a Win32 fiber. Both sources offer a `Memory`.
//!
//! # Invariants
//!
//! 1. **One owner.** A `Record` stays where `os::store_record` put it, and is owned either by one
//!    [`Stack`] or by one shelf of the pool of the thread that made it. Neither leaves that thread.
//! 2. **Guarded.** From `limit()` to `top()` a stack is readable and writable, and a guard lies
//!    below it.
//! 3. **No live frames.** Dropping a `Stack` lets its memory be reused, so whoever puts frames on
//!    one forgets it unless they have all returned or unwound. The memory of a forgotten stack
//!    stays for good.
//! 4. **Nothing below.** A stack that is suspended needs nothing below the stack pointer in its
//!    point: the switch is a call, or tells the compiler that it uses the stack, so no red zone is
//!    live, and a signal's frame lies above the code that its handler runs. Only the thread that
//!    owns a stack gives its pages back, so nothing can resume it meanwhile.
//! 5. **Known user.** What a record names as its `user` is whole whenever the pool is entered, from
//!    then until the `Stack` is dropped.

#![allow(unsafe_code)]

mod age;
mod overflow;
mod pool;
mod prefetch;
mod shelf;
mod sweep;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::alloc::Layout;
use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::OnceLock;

pub(crate) use pool::{counts, tidy_when_busy, tidy_when_idle};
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
const CACHE_LINE: usize = 64;

/// What a stack's signal handler, start routine and sweeps need from the code that runs fibers on it.
pub(crate) struct Hooks {
    /// Shows the stack and name of each running fiber. It is called in a signal handler.
    pub(crate) for_each_running: fn(Visitor<'_>),
    /// Shows each stack that this user has suspended.
    pub(crate) for_each_suspended: unsafe fn(User, Suspended<'_>),
    /// What a new Win32 fiber runs.
    #[cfg(windows)]
    pub(crate) serve: unsafe fn() -> !,
}

type Visitor<'a> = &'a mut dyn FnMut(&Stack, Option<&str>);
/// Is given a stack, its stack pointer, and whether it has run since it was last shown.
pub(crate) type Suspended<'a> = &'a mut dyn FnMut(&Stack, *mut u8, bool);

/// Who has a stack, and so can say how much of it is needed.
#[derive(Clone, Copy)]
pub(crate) enum User {
    /// The pool, to which it has returned since a sweep last found it there.
    Returned,
    /// The pool, in which it has lain since a sweep.
    Pool,
    /// It has only just been taken.
    Unknown,
    /// The fiber whose control block is here.
    Fiber(NonNull<u8>),
    #[cfg(unix)]
    Shared(NonNull<u8>),
}

/// Set before the first stack is made.
static HOOKS: OnceLock<&Hooks> = OnceLock::new();

/// A guarded stack. Dropping it returns it to the thread's pool.
#[derive(Debug)]
pub(crate) struct Stack(NonNull<Record>);

/// A stack's memory, with what the pool notes about it. What a return touches comes first.
#[repr(C)]
struct Record {
    older: shelf::Neighbour,
    newer: shelf::Neighbour,
    /// A guess at the stack that is needed a little after this one. It may dangle.
    ahead: shelf::Neighbour,
    user: Cell<User>,
    size: usize,
    /// How many pages it held when it was last measured.
    pages: Cell<u32>,
    /// The pool's epoch when it was last measured on its return.
    epoch: Cell<u16>,
    memory: os::Memory,
    age: age::Age,
}

impl Record {
    fn new(memory: os::Memory, size: usize, epoch: u16) -> Self {
        Self {
            older: Cell::new(None),
            newer: Cell::new(None),
            ahead: Cell::new(None),
            user: Cell::new(User::Unknown),
            size,
            pages: Cell::new(1),
            epoch: Cell::new(epoch),
            memory,
            age: age::Age::default(),
        }
    }
}

impl Stack {
    /// Takes a stack of at least `size` bytes from the pool, or else from the system.
    #[inline]
    pub(crate) fn new(size: usize, hooks: &'static Hooks) -> io::Result<Self> {
        match round_up(size).and_then(pool::take) {
            Some(record) => Ok(Self(record)),
            None => Self::unused(size, hooks),
        }
    }

    /// Takes a stack that nothing has run on, so that its high-water mark is the taker's alone.
    #[cold]
    pub(crate) fn unused(size: usize, hooks: &'static Hooks) -> io::Result<Self> {
        HOOKS.get_or_init(|| hooks);
        let Some(size) = round_up(size) else {
            let message = format!("a fiber's stack can be at most {MAX_SIZE} bytes, not {size}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        };
        pool::allocate(size).map(Self)
    }

    /// The address just above the stack. On Windows it is known once the stack has been run on.
    #[inline]
    pub(crate) fn top(&self) -> *mut u8 {
        self.record().memory.top()
    }

    /// The lowest address that frames may use.
    #[inline]
    pub(crate) fn limit(&self) -> *mut u8 {
        self.top().wrapping_sub(self.size())
    }

    /// The size that was asked for, rounded up to a power of two.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.record().size
    }

    /// Sets aside room for a fiber's control block, which stays in place until the stack is dropped.
    /// Returns the room, and the top of what is left, aligned to 16 bytes.
    ///
    /// The caller fills the block in, and prepares its slot, before it makes or drops another stack
    /// (5: known user).
    ///
    /// # Panics
    ///
    /// If the value would take all of the stack.
    #[inline]
    pub(crate) fn carve(&self, layout: Layout) -> (NonNull<u8>, *mut u8) {
        let room = layout.size() + layout.align();
        // For all but huge values, the first test settles it at compile time.
        assert!(room < MIN_SIZE || room < self.size());
        let (block, top) = self.record().memory.carve(layout);
        self.record().user.set(User::Fiber(block));
        (block, top)
    }

    /// # Safety
    ///
    /// `shared` is the shared stack that owns this one, and does not move (5: known user).
    #[cfg(unix)]
    pub(crate) unsafe fn share(&self, shared: NonNull<u8>) {
        self.record().user.set(User::Shared(shared));
    }

    /// The greatest depth, in whole pages, that a stack from [`Stack::unused`] has reached.
    pub(crate) fn high_water_mark(&self) -> usize {
        self.record().memory.depth_touched().min(self.size())
    }

    /// Whether `address` lies in this stack, which reaches a little below its limit.
    pub(crate) fn contains(&self, address: *mut u8) -> bool {
        self.record().memory.usable().contains(&address)
    }

    /// The Win32 fiber that owns this stack.
    #[cfg(windows)]
    pub(crate) fn os_fiber(&self) -> *mut std::ffi::c_void {
        self.record().memory.fiber()
    }

    /// Drops it in line, which the compiler would not (`generators/fiber-create`).
    #[inline(always)]
    pub(crate) fn recycle(self) {
        // SAFETY: as in `drop`, which does not follow.
        unsafe { pool::put(ManuallyDrop::new(self).0) }
    }

    #[inline]
    fn record(&self) -> &Record {
        // SAFETY: this stack owns the record (1: one owner).
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: this stack owns the record (1: one owner), and no frame lives on it (3: no live
        // frames).
        unsafe { pool::put(self.0) }
    }
}

/// The user of this thread's stack that `address` lies in.
pub(crate) fn user_at(address: *mut u8) -> Option<User> {
    // SAFETY: the record is one of this thread's (1: one owner).
    let record = unsafe { os::record_above(address.addr())?.as_ref() };
    (record.memory.usable().contains(&address)).then(|| record.user.get())
}

/// Sizes are powers of two so that the pool needs few lists. Untouched pages cost nothing.
#[inline]
fn round_up(size: usize) -> Option<usize> {
    (size <= MAX_SIZE).then(|| size.max(MIN_SIZE).next_power_of_two())
}
