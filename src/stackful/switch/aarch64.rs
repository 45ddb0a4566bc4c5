//! The switch for aarch64.
//!
//! ```text
//!         +----------------+  <- top
//!         | entry          |
//!         | address of slot|  <- the first stack pointer; how a backtrace finds the resumer
//!         | frames ...     |
//!         v                v
//! ```
//!
//! The switch is inlined and declares every register clobbered, `d8` to `d15` among them, so the
//! compiler saves only the live ones. `x19` and `x29` cannot be declared, and go in the [`Point`].
//! Both directions are jumps, which keeps the return predictor in step. They go through `x16` to a
//! `bti c`, so they are valid where branch targets are checked. Where the platform reserves `x18`
//! it belongs to the thread, and is left alone.
//!
//! `SAFETY` comments cite the invariants of the parent module.

use std::arch::{asm, naked_asm};

use super::{Entry, Message};
use crate::stackful::stack::Stack;

#[path = "unwind.rs"]
#[macro_use]
mod unwind;

/// A place to continue at. The assembly below knows its layout.
#[repr(C)]
pub(crate) struct Point {
    sp: *mut u8,
    pc: *const (),
    x29: usize,
    x19: usize,
}

impl Point {
    /// The switch does not promise `nostack`, so the compiler keeps nothing in a red zone.
    #[inline]
    pub(crate) fn stack_pointer(&self) -> *mut u8 {
        self.sp
    }
}

/// Calls the [`Entry`], and in a backtrace leads on from it to the resumer.
///
/// The call never returns. The unwind rules read the slot, whose address is at `sp`.
#[unsafe(naked)]
unsafe extern "C" fn base() {
    naked_asm!(
        ".cfi_startproc",
        may_change_stack!(),
        // DW_CFA_def_cfa_expression: DW_OP_breg31 0, DW_OP_deref, DW_OP_deref
        ".cfi_escape 0x0f, 4, 0x8f, 0, 0x06, 0x06",
        // DW_CFA_expression for x30, x29 and x19: DW_OP_breg31 0, DW_OP_deref, DW_OP_plus_uconst
        ".cfi_escape 0x10, 30, 5, 0x8f, 0, 0x06, 0x23, 8",
        ".cfi_escape 0x10, 29, 5, 0x8f, 0, 0x06, 0x23, 16",
        ".cfi_escape 0x10, 19, 5, 0x8f, 0, 0x06, 0x23, 24",
        "hint #34", // bti c
        "ldr x16, [sp, #8]",
        "adr x30, 2f",
        "br x16",
        "2:",
        "brk #1",
        ".cfi_endproc",
    )
}

/// # Safety
///
/// `top` is aligned to 16 bytes, and the stack below it is unused.
#[inline(always)]
pub(crate) unsafe fn prepare(slot: *mut Point, _stack: &Stack, top: *mut u8, entry: Entry) {
    let words = top.cast::<*const ()>();
    // SAFETY: the caller gives us the memory below `top`, and the slot.
    unsafe {
        words.sub(1).write(entry as *const ());
        words.sub(2).write(slot.cast());
        slot.write(Point {
            sp: words.sub(2).cast(),
            pc: base as *const (),
            // Ends the list of frame pointers.
            x29: 0,
            x19: 0,
        });
    }
}

/// # Safety
///
/// `slot` holds a point that may be continued (1: fixed slot; 2: continued once).
#[inline(always)]
pub(crate) unsafe fn switch(mut slot: *mut Point, mut message: Message) -> (*mut Point, Message) {
    // SAFETY: whoever continues the point saved here restores `sp`, `x29` and `x19` (2: continued
    // once), and all else is declared clobbered. `x0` and `x1` are also the arguments of an
    // `Entry`.
    unsafe {
        asm!(
            "ldp x2, x16, [x0]",
            "ldp x3, x4, [x0, #16]",
            "mov x5, sp",
            "adr x6, 2f",
            hide_callers!("x30"),
            "stp x5, x6, [x0]",
            "stp x29, x19, [x0, #16]",
            "mov x29, x3",
            "mov x19, x4",
            "mov sp, x2",
            "br x16",
            show_callers!(),
            "2:",
            "hint #34", // bti c
            inout("x0") slot,
            inout("x1") message,
            lateout("x20") _,
            lateout("x21") _,
            lateout("x22") _,
            lateout("x23") _,
            lateout("x24") _,
            lateout("x25") _,
            lateout("x26") _,
            lateout("x27") _,
            lateout("x28") _,
            // Unlike a real call, this gives up the vector registers whole.
            clobber_abi("C"),
        );
    }
    (slot, message)
}

/// # Safety
///
/// As [`switch`], and nothing on this stack is needed again (3: entry protocol).
#[inline(always)]
pub(crate) unsafe fn finish(slot: *mut Point) {
    // SAFETY: the second half of `switch`, with nothing to save.
    unsafe {
        asm!(
            "ldp x2, x16, [x0]",
            hide_callers!("x30"),
            "ldp x29, x19, [x0, #16]",
            "mov sp, x2",
            "br x16",
            show_callers!(),
            in("x0") slot,
            options(noreturn),
        );
    }
}
