//! What memory checkers must be told about stacks.
//!
//! Valgrind needs no special build. Its requests are instructions that do nothing on a real
//! processor, and none of them is on the path of a pooled stack unless it is watching.

use std::ops::Range;

use super::{RED_ZONE, length};

const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;
const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;
const MAKE_MEM_DEFINED: usize = 0x4d43_0002;

/// Valgrind's name for a stack.
pub(super) struct Registration(u32);

/// Whether a checker is watching, and so needs [`forget_frames`] between two uses of a stack.
pub(in super::super) fn is_checked() -> bool {
    cfg!(twoply_asan) || under_valgrind()
}

pub(super) fn under_valgrind() -> bool {
    request(RUNNING_ON_VALGRIND, 0, 0) != 0
}

/// Declares `stack`, so that a jump to it is taken for a switch and not for a huge frame.
pub(super) fn register(stack: Range<*mut u8>) -> Registration {
    Registration(request(STACK_REGISTER, stack.start.addr(), stack.end.addr()) as u32)
}

pub(super) fn deregister(registration: Registration) {
    request(STACK_DEREGISTER, registration.0 as usize, 0);
}

/// Makes all of `stack` addressable again: checkers forbid the places of dead frames.
#[inline]
pub(super) fn forget_frames(stack: Range<*mut u8>) {
    request(MAKE_MEM_UNDEFINED, stack.start.addr(), length(&stack));
    unpoison(stack);
}

/// Lets part of a shared stack be copied in or out.
#[inline]
pub(crate) fn expose(frames: Range<*mut u8>) {
    request(
        MAKE_MEM_DEFINED,
        frames.start.addr() - RED_ZONE,
        length(&frames) + RED_ZONE,
    );
    unpoison(frames);
}

/// Excuses an allocation that only stacks point to, since LeakSanitizer does not search those.
pub(super) fn excuse_from_leak_check(_allocation: *const u8) {
    #[cfg(twoply_asan)]
    {
        unsafe extern "C" {
            safe fn __lsan_ignore_object(allocation: *const u8);
        }
        __lsan_ignore_object(_allocation);
    }
}

#[inline]
fn unpoison(_range: Range<*mut u8>) {
    #[cfg(twoply_asan)]
    {
        unsafe extern "C" {
            safe fn __asan_unpoison_memory_region(start: *const u8, bytes: usize);
        }
        __asan_unpoison_memory_region(_range.start, length(&_range));
    }
}

/// Makes a client request of valgrind. Without valgrind the answer is 0.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline]
fn request(code: usize, first: usize, second: usize) -> usize {
    let arguments = [code, first, second, 0, 0, 0];
    let mut answer = 0;
    // SAFETY: the rotations add up to a whole number of turns and the last instruction moves a
    // register to itself, so only flags change. Valgrind reads `arguments` and sets `answer`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(), inout("rdx") answer, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") arguments.as_ptr(), inout("x3") answer, options(nostack),
        );
    }
    answer
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline]
fn request(_code: usize, _first: usize, _second: usize) -> usize {
    0
}
