//! The switch for any Unix whose C library has `swapcontext`.
//!
//! A context is large, so it lives in the frame of the [`switch`] that saved it, and a [`Point`]
//! only points there. `makecontext` can pass nothing but integers, so the slot and the message
//! travel through a thread-local.
//!
//! `SAFETY` comments cite the invariants of the parent module.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use libc::{c_int, ucontext_t};

use super::{Entry, Message, below_caller};
use crate::stackful::stack::Stack;

// musl and Android lack these functions, and Apple has retired them.
#[cfg(not(any(
    target_os = "freebsd",
    all(
        target_os = "linux",
        target_env = "gnu",
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "loongarch64",
            target_arch = "powerpc64",
            target_arch = "riscv32",
            target_arch = "riscv64",
            target_arch = "s390x",
            target_arch = "x86",
            target_arch = "x86_64"
        )
    )
)))]
compile_error!(
    "twoply cannot switch stacks with ucontext on this target, and has assembly only for x86_64 \
     and aarch64; with `default-features = false` its stackless half works everywhere"
);

// The libc crate declares these on only a few of the targets that have them.
unsafe extern "C" {
    fn getcontext(context: *mut ucontext_t) -> c_int;
    fn setcontext(context: *const ucontext_t) -> c_int;
    fn swapcontext(saved: *mut ucontext_t, next: *const ucontext_t) -> c_int;
    fn makecontext(context: *mut ucontext_t, function: unsafe extern "C" fn(), count: c_int, ...);
}

/// A context, with slack for fields that a C library newer than the libc crate has appended.
#[repr(C, align(16))]
struct Context(ucontext_t, [usize; 8]);

/// A place to continue at.
pub(crate) struct Point {
    place: Place,
    stack_pointer: *mut u8,
}

enum Place {
    Start { entry: Entry, limit: *mut u8 },
    Saved(*mut ucontext_t),
}

impl Point {
    #[inline]
    pub(crate) fn stack_pointer(&self) -> *mut u8 {
        self.stack_pointer
    }
}

thread_local! {
    static CARRIED: Cell<(*mut Point, Message)> =
        const { Cell::new((ptr::null_mut(), Message::uninit())) };
    static STARTING: Cell<Option<Entry>> = const { Cell::new(None) };
}

/// # Safety
///
/// `top` is aligned to 16 bytes, and the stack below it is unused.
pub(crate) unsafe fn prepare(slot: *mut Point, stack: &Stack, top: *mut u8, entry: Entry) {
    let limit = stack.limit();
    let point = Point {
        place: Place::Start { entry, limit },
        stack_pointer: top,
    };
    // SAFETY: the caller gives us the slot.
    unsafe { slot.write(point) };
}

/// # Safety
///
/// `slot` holds a point that may be continued (1: fixed slot; 2: continued once).
#[inline(never)]
pub(crate) unsafe fn switch(slot: *mut Point, message: Message) -> (*mut Point, Message) {
    let mut saved = MaybeUninit::<Context>::uninit();
    let saved = saved.as_mut_ptr().cast();
    let here = Point {
        place: Place::Saved(saved),
        stack_pointer: below_caller(),
    };
    CARRIED.set((slot, message));
    // SAFETY: the caller vouches for the slot. This frame stays as it is until the point that
    // refers to it is continued (2: continued once).
    unsafe {
        let there = slot.replace(here);
        let next = match there.place {
            Place::Saved(next) => with_current_signal_mask(next),
            Place::Start { entry, limit } => first_context(entry, limit, there.stack_pointer),
        };
        if swapcontext(saved, next) != 0 {
            fail();
        }
    }
    CARRIED.get()
}

/// # Safety
///
/// As [`switch`], and nothing on this stack is needed again (3: entry protocol).
#[inline(always)]
pub(crate) unsafe fn finish(slot: *mut Point) {
    CARRIED.set((slot, Message::uninit()));
    // SAFETY: the slot of a running fiber holds its resumer's point.
    unsafe {
        if let Place::Saved(next) = (*slot).place {
            setcontext(with_current_signal_mask(next));
        }
    }
    fail()
}

/// Makes a context that calls `entry` on the stack from `limit` to `top`.
///
/// # Safety
///
/// That stack is unused, and the context is continued before this is called again.
unsafe fn first_context(entry: Entry, limit: *mut u8, top: *mut u8) -> *mut ucontext_t {
    thread_local! {
        // Kept out of `switch`, where it would add to the depth of every suspended fiber.
        static FIRST: Cell<MaybeUninit<Context>> = const { Cell::new(MaybeUninit::uninit()) };
    }

    unsafe extern "C" fn start() {
        let (slot, message) = CARRIED.get();
        if let Some(entry) = STARTING.take() {
            // SAFETY: this is the first switch to the stack that was prepared for `entry`.
            unsafe { entry(slot, message) };
        }
        fail()
    }

    STARTING.set(Some(entry));
    let context: *mut ucontext_t = FIRST.with(Cell::as_ptr).cast();
    // SAFETY: `getcontext` fills the context in. It does not return twice, as `makecontext`
    // replaces the place that it saved.
    unsafe {
        if getcontext(context) != 0 {
            fail();
        }
        (*context).uc_link = ptr::null_mut();
        (*context).uc_stack.ss_sp = limit.cast();
        (*context).uc_stack.ss_size = top.addr() - limit.addr();
        makecontext(context, start, 0);
    }
    context
}

/// A context restores the signal mask that it was saved with. The mask is the thread's, as it is
/// with every other switch, so it is brought up to date first.
///
/// # Safety
///
/// `context` is a saved context.
unsafe fn with_current_signal_mask(context: *mut ucontext_t) -> *mut ucontext_t {
    // SAFETY: with no new set, this only writes the current one.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut (*context).uc_sigmask) };
    context
}

#[cold]
fn fail() -> ! {
    let error = std::io::Error::last_os_error();
    crate::sys::abort(format_args!("cannot switch stacks: {error}"))
}
