//! Wraps a switch so that AddressSanitizer and ThreadSanitizer follow it.
//!
//! The functions that switch are always inlined: ThreadSanitizer keeps a call stack for each
//! fiber, and no function may return between telling it of a switch and making the switch.
//!
//! `SAFETY` comments cite the invariants of the parent module.

use std::ffi::c_void;
use std::ptr;

use super::{Entry, Message, machine};
use crate::stackful::stack::Stack;

#[cfg(twoply_asan)]
unsafe extern "C" {
    fn __sanitizer_start_switch_fiber(fake_stack: *mut *mut c_void, limit: *mut u8, size: usize);
    fn __sanitizer_finish_switch_fiber(
        fake_stack: *mut c_void,
        limit: *mut *mut u8,
        size: *mut usize,
    );
}

#[cfg(twoply_tsan)]
unsafe extern "C" {
    fn __tsan_create_fiber(flags: u32) -> *mut c_void;
    fn __tsan_destroy_fiber(fiber: *mut c_void);
    fn __tsan_get_current_fiber() -> *mut c_void;
    fn __tsan_switch_to_fiber(fiber: *mut c_void, flags: u32);
}

/// A place to continue at, and what the sanitizer knows that side by.
#[repr(C)]
pub(crate) struct Point {
    /// First, so that the two kinds of point have the same address.
    machine: machine::Point,
    #[cfg(twoply_asan)]
    limit: *mut u8,
    #[cfg(twoply_asan)]
    size: usize,
    #[cfg(twoply_tsan)]
    fiber: *mut c_void,
}

impl Point {
    pub(crate) fn stack_pointer(&self) -> *mut u8 {
        self.machine.stack_pointer()
    }
}

/// # Safety
///
/// As the wrapped function.
pub(crate) unsafe fn prepare(slot: *mut Point, stack: &Stack, top: *mut u8, entry: Entry) {
    // SAFETY: the caller gives us the slot and the stack.
    unsafe {
        // On a shared stack, the frame of a finished entry has left its marks behind.
        super::expose(stack.limit(), top.addr() - stack.limit().addr());
        machine::prepare(slot.cast(), stack, top, entry);
        #[cfg(twoply_asan)]
        {
            (*slot).limit = stack.limit();
            (*slot).size = stack.size();
        }
        #[cfg(twoply_tsan)]
        {
            (*slot).fiber = __tsan_create_fiber(0);
        }
    }
}

/// # Safety
///
/// As the wrapped function.
#[inline(always)]
pub(crate) unsafe fn switch(slot: *mut Point, message: Message) -> (*mut Point, Message) {
    let mut fake_stack = ptr::null_mut();
    // SAFETY: the caller vouches for the slot, and the one that comes back is in place too (1:
    // fixed slot).
    unsafe {
        depart(slot, &raw mut fake_stack);
        let (slot, message) = machine::switch(slot.cast(), message);
        arrive(slot.cast(), fake_stack);
        (slot.cast(), message)
    }
}

/// # Safety
///
/// As the wrapped function.
#[inline(always)]
pub(crate) unsafe fn finish(slot: *mut Point) {
    // SAFETY: the caller vouches for the slot. With nowhere to save the fake stack it is freed, and
    // nothing in it is needed again (3: entry protocol).
    unsafe {
        depart(slot, ptr::null_mut());
        machine::finish(slot.cast());
    }
}

/// # Safety
///
/// As the function of this name in the parent module.
#[inline(always)]
pub(super) unsafe fn enter(slot: *mut Point) {
    // SAFETY: a switch through `slot` has just led here.
    unsafe { arrive(slot, ptr::null_mut()) };
}

/// # Safety
///
/// As the function of this name in the parent module.
pub(super) unsafe fn retire(_slot: *mut Point) {
    #[cfg(twoply_tsan)]
    // SAFETY: the last switch left the finished fiber's handle in the slot.
    unsafe {
        __tsan_destroy_fiber((*_slot).fiber);
    }
}

/// # Safety
///
/// A switch through `slot` follows at once.
#[inline(always)]
unsafe fn depart(slot: *mut Point, _fake_stack: *mut *mut c_void) {
    // SAFETY: the slot describes the side that is about to run.
    unsafe {
        #[cfg(twoply_asan)]
        __sanitizer_start_switch_fiber(_fake_stack, (*slot).limit, (*slot).size);
        #[cfg(twoply_tsan)]
        {
            let next = (*slot).fiber;
            (*slot).fiber = __tsan_get_current_fiber();
            __tsan_switch_to_fiber(next, 0);
        }
    }
}

/// # Safety
///
/// A switch through `slot` has just led here.
#[inline(always)]
unsafe fn arrive(_slot: *mut Point, _fake_stack: *mut c_void) {
    #[cfg(twoply_asan)]
    // SAFETY: the slot now holds the side that was left, whose bounds this writes.
    unsafe {
        __sanitizer_finish_switch_fiber(
            _fake_stack,
            &raw mut (*_slot).limit,
            &raw mut (*_slot).size,
        );
    }
}
