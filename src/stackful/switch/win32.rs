//! The switch for Windows, on Win32 fibers.
//!
//! Each stack belongs to a Win32 fiber that runs [`serve`], one entry after another, so a pooled
//! stack needs no new fiber.
//!
//! Only a fiber can switch to a fiber. A plain thread is converted as it switches away, and back
//! as soon as control returns to it: from Rust 1.98, a thread that ends as a fiber does not run
//! its thread-local destructors. A thread that is a fiber already is left as it is.
//!
//! `SAFETY` comments cite the invariants of the parent module.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use windows_sys::Win32::System::Threading::{
    ConvertFiberToThread, ConvertThreadToFiberEx, IsThreadAFiber, SwitchToFiber,
};

use super::{Entry, Message};
use crate::stackful::stack::{FIBER_FLAG_FLOAT_SWITCH, Stack};

/// A place to continue at.
pub(crate) struct Point {
    fiber: *mut c_void,
    /// What the fiber is to run, if it is waiting in [`serve`].
    entry: Option<Entry>,
    stack_pointer: *mut u8,
}

impl Point {
    /// `SwitchToFiber` needs a little more than this.
    pub(crate) fn stack_pointer(&self) -> *mut u8 {
        self.stack_pointer
    }

    #[inline]
    pub(crate) fn fiber(&self) -> *mut c_void {
        self.fiber
    }
}

thread_local! {
    static CARRIED: Cell<(*mut Point, Message, Option<Entry>)> =
        const { Cell::new((ptr::null_mut(), Message::uninit(), None)) };
    static ANCHOR: Anchor = const { Anchor };
}

/// From Rust 1.98, the first thread-local with a destructor ties all of the thread's destructors
/// to the fiber that touched it, and deleting that fiber runs them. This one is touched first.
struct Anchor;

impl Drop for Anchor {
    fn drop(&mut self) {}
}

/// # Safety
///
/// Nothing is running on `stack`.
#[inline]
pub(crate) unsafe fn prepare(slot: *mut Point, stack: &Stack, _top: *mut u8, entry: Entry) {
    let point = Point {
        fiber: stack.os_fiber(),
        entry: Some(entry),
        stack_pointer: stack.top().wrapping_sub(1),
    };
    // SAFETY: the caller gives us the slot.
    unsafe { slot.write(point) };
}

/// # Safety
///
/// `slot` holds a point that may be continued (1: fixed slot; 2: continued once).
pub(crate) unsafe fn switch(slot: *mut Point, message: Message) -> (*mut Point, Message) {
    // SAFETY: the caller vouches for the slot. A thread that is converted here is continued here
    // (2: continued once), so it is converted back from its own fiber.
    unsafe {
        let plain_thread = IsThreadAFiber() == 0;
        if plain_thread {
            // This fails only while the destructors are running, when it no longer matters.
            let _ = ANCHOR.try_with(|_| ());
            if ConvertThreadToFiberEx(ptr::null(), FIBER_FLAG_FLOAT_SWITCH).is_null() {
                let error = std::io::Error::last_os_error();
                crate::sys::abort(format_args!(
                    "cannot convert this thread to a fiber: {error}"
                ));
            }
        }
        let there = slot.replace(Point {
            fiber: current_fiber(),
            entry: None,
            stack_pointer: super::below_caller(),
        });
        CARRIED.set((slot, message, there.entry));
        SwitchToFiber(there.fiber);
        let (slot, message, _) = CARRIED.get();
        if plain_thread {
            ConvertFiberToThread();
        }
        (slot, message)
    }
}

/// Does nothing: [`serve`] makes the last switch once the entry has returned.
///
/// # Safety
///
/// None is needed here.
#[inline(always)]
pub(crate) unsafe fn finish(_slot: *mut Point) {}

/// Runs each entry that this Win32 fiber is switched to for.
///
/// # Safety
///
/// The caller is the start routine of a stack's fiber.
pub(crate) unsafe fn serve() -> ! {
    while let (slot, message, Some(entry)) = CARRIED.get() {
        // SAFETY: the slot was prepared for this entry, and holds the resumer's point when the
        // entry returns (1: fixed slot; 3: entry protocol).
        unsafe {
            entry(slot, message);
            CARRIED.set((slot, Message::uninit(), None));
            SwitchToFiber((*slot).fiber);
        }
    }
    unreachable!("a finished fiber was continued")
}

/// `GetCurrentFiber`, which Windows has only as a macro that reads the thread's information block.
#[inline(always)]
fn current_fiber() -> *mut c_void {
    let fiber;
    // SAFETY: every thread has this block, and the field's place is part of the ABI.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, gs:[0x20]", out(reg) fiber, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "x86")]
        asm!("mov {}, fs:[0x10]", out(reg) fiber, options(nostack, readonly, preserves_flags));
        #[cfg(any(target_arch = "aarch64", target_arch = "arm64ec"))]
        asm!("ldr {}, [x18, #0x20]", out(reg) fiber, options(nostack, readonly, preserves_flags));
    }
    fiber
}
