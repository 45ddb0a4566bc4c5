//! Moves the processor from one stack to another. Each way to do so has a file of its own.
//!
//! A fiber has one *slot*, which holds a [`Point`]: the side that is not executing. While the fiber
//! is suspended that is the place to resume it at, and while it runs, the place to go back to.
//! [`switch`] exchanges the caller with the point in the slot, so it serves in both directions.
//! The point that is saved need not be on the fiber's own stack: `wait` suspends a whole chain of
//! fibers into the slot of the outermost.
//!
//! Every file offers the same items:
//!
//! | item | job |
//! |---|---|
//! | `Point` | a place to continue at; never dropped, and never moved once prepared |
//! | `Point::stack_pointer` | the lowest address that the suspended side still needs |
//! | `Point::fiber` | the Win32 fiber of the suspended side (Windows only) |
//! | `prepare(slot, stack, top, entry)` | makes the first switch call `entry` on `stack`, below `top` |
//! | `switch(slot, message)` | exchanges; returns the slot and the message that came back |
//! | `finish(slot)` | ends the fiber with any message, at once or else when `entry` returns |
//!
//! Under AddressSanitizer or ThreadSanitizer, `sanitizers` wraps these in the same interface.
//!
//! # Invariants
//!
//! 1. **Fixed slot.** A slot is used by one thread, and stays in place from `prepare` until the
//!    fiber has ended.
//! 2. **Continued once.** Each point is continued at most once, with its stack as it was when the
//!    point was saved.
//! 3. **Entry protocol.** An [`Entry`] calls [`enter`] first and `finish` last, and does not
//!    unwind.

#![allow(unsafe_code)]

#[cfg(windows)]
#[path = "win32.rs"]
mod machine;

#[cfg(all(
    unix,
    target_arch = "x86_64",
    target_pointer_width = "64",
    not(twoply_switch = "ucontext")
))]
#[path = "x86_64.rs"]
mod machine;

#[cfg(all(
    unix,
    target_arch = "aarch64",
    target_pointer_width = "64",
    not(twoply_switch = "ucontext")
))]
#[path = "aarch64.rs"]
mod machine;

#[cfg(all(
    unix,
    any(
        twoply_switch = "ucontext",
        not(target_pointer_width = "64"),
        not(any(target_arch = "x86_64", target_arch = "aarch64"))
    )
))]
#[path = "ucontext.rs"]
mod machine;

#[cfg(not(any(unix, windows)))]
compile_error!(
    "twoply has no way to switch stacks on this target; with `default-features = false` its \
     stackless half works everywhere"
);

#[cfg(any(twoply_asan, twoply_tsan))]
mod sanitizers;

#[cfg(windows)]
pub(crate) use machine::serve;
#[cfg(not(any(twoply_asan, twoply_tsan)))]
pub(crate) use machine::{Point, finish, prepare, switch};
#[cfg(any(twoply_asan, twoply_tsan))]
pub(crate) use sanitizers::{Point, finish, prepare, switch};

/// What one side tells the other. The switch carries it and never looks at it.
pub(crate) type Message = std::mem::MaybeUninit<*mut ()>;

/// The outermost function of a fiber. It receives its slot and the first message.
pub(crate) type Entry = unsafe extern "C" fn(slot: *mut Point, message: Message);

/// Whether continuing `point` would run on `stack`.
#[inline]
pub(crate) fn is_on(point: &Point, stack: &super::stack::Stack) -> bool {
    #[cfg(unix)]
    return stack.contains(point.stack_pointer());
    #[cfg(windows)]
    return point.fiber() == stack.os_fiber();
}

/// An address on the stack just below the caller's frame.
#[inline(never)]
pub(crate) fn below_caller() -> *mut u8 {
    let mut address = 0_usize;
    address = std::hint::black_box(&raw mut address).expose_provenance();
    // AddressSanitizer keeps locals elsewhere.
    #[cfg(twoply_asan)]
    // SAFETY: this only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", inout(reg) address);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", inout(reg) address);
    }
    std::ptr::with_exposed_provenance_mut(address & !15)
}

/// Completes the first switch to a fiber, on that fiber.
///
/// # Safety
///
/// Only as invariant 3 (entry protocol) says.
#[inline(always)]
pub(crate) unsafe fn enter(_slot: *mut Point) {
    #[cfg(any(twoply_asan, twoply_tsan))]
    // SAFETY: the caller's promise.
    unsafe {
        sanitizers::enter(_slot);
    }
}

/// Frees what `prepare` set up, on the resumer's side.
///
/// # Safety
///
/// The fiber has just finished, and its stack has not been released yet.
#[inline(always)]
pub(crate) unsafe fn retire(_slot: *mut Point) {
    #[cfg(any(twoply_asan, twoply_tsan))]
    // SAFETY: the caller's promise.
    unsafe {
        sanitizers::retire(_slot);
    }
}

/// Lets memory checkers accept a copy to or from `length` bytes of a shared stack.
#[cfg(unix)]
#[inline(always)]
pub(crate) fn expose(start: *mut u8, length: usize) {
    super::stack::expose(start..start.wrapping_add(length));
}
