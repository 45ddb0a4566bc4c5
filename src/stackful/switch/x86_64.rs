//! The switch for x86_64 under the System V ABI.
//!
//! ```text
//!         +----------------+  <- top
//!         | address of slot|     how a backtrace finds the resumer
//!         | entry          |
//!         | return address |  <- the first stack pointer; it points into `base`, and is never used
//!         | frames ...     |
//!         v                v
//! ```
//!
//! The switch is inlined and declares every register clobbered, so the compiler saves only the live
//! ones. `rbx` and `rbp` cannot be declared, and go in the [`Point`]. Both directions are jumps:
//! with no call that lacks its return, the processor's return predictor stays in step.
//!
//! The control bits of `mxcsr` and the x87 control word are not saved here, which would slow
//! `emit`. A host's resumer looks after the rounding mode.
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
    rsp: *mut u8,
    rip: *const (),
    rbp: usize,
    rbx: usize,
}

impl Point {
    /// The switch does not promise `nostack`, so the compiler keeps nothing in the red zone.
    #[inline]
    pub(crate) fn stack_pointer(&self) -> *mut u8 {
        self.rsp
    }
}

/// The length of the padding that `base` starts with.
const BASE_PADDING: usize = 1;

/// Stands for the caller of every [`Entry`] in a backtrace, and leads on to the resumer.
///
/// It is never executed. Its unwind rules read the slot, whose address is at `rsp + 8`.
#[unsafe(naked)]
unsafe extern "C" fn base() {
    naked_asm!(
        ".cfi_startproc",
        may_change_stack!(),
        // DW_CFA_def_cfa_expression: DW_OP_breg7 8, DW_OP_deref, DW_OP_deref
        ".cfi_escape 0x0f, 4, 0x77, 8, 0x06, 0x06",
        // DW_CFA_expression for rip, rbp and rbx: DW_OP_breg7 8, DW_OP_deref, DW_OP_plus_uconst
        ".cfi_escape 0x10, 16, 5, 0x77, 8, 0x06, 0x23, 8",
        ".cfi_escape 0x10, 6, 5, 0x77, 8, 0x06, 0x23, 16",
        ".cfi_escape 0x10, 3, 5, 0x77, 8, 0x06, 0x23, 24",
        // An unwinder looks up the byte before a return address.
        "nop",
        "ud2",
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
        words.sub(1).write(slot.cast());
        words.sub(2).write(entry as *const ());
        words
            .sub(3)
            .write((base as *const ()).wrapping_byte_add(BASE_PADDING));
        slot.write(Point {
            rsp: words.sub(3).cast(),
            rip: entry as *const (),
            // Ends the list of frame pointers.
            rbp: 0,
            rbx: 0,
        });
    }
}

/// # Safety
///
/// `slot` holds a point that may be continued (1: fixed slot; 2: continued once).
#[inline(always)]
pub(crate) unsafe fn switch(mut slot: *mut Point, mut message: Message) -> (*mut Point, Message) {
    // SAFETY: whoever continues the point saved here restores `rsp`, `rbp` and `rbx` (2: continued
    // once), and all else is declared clobbered. `rdi` and `rsi` are also the arguments of an
    // `Entry`.
    unsafe {
        asm!(
            "mov rdx, [rdi]",
            "mov rax, [rdi + 8]",
            "mov r8, [rdi + 16]",
            "mov r9, [rdi + 24]",
            "lea rcx, [rip + 2f]",
            hide_callers!("rip"),
            "mov [rdi], rsp",
            "mov [rdi + 8], rcx",
            "mov [rdi + 16], rbp",
            "mov [rdi + 24], rbx",
            "mov rbx, r9",
            "mov rbp, r8",
            "mov rsp, rdx",
            "jmp rax",
            show_callers!(),
            "2:",
            inout("rdi") slot,
            inout("rsi") message,
            lateout("r12") _,
            lateout("r13") _,
            lateout("r14") _,
            lateout("r15") _,
            clobber_abi("sysv64"),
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
            "mov rax, [rdi + 8]",
            hide_callers!("rip"),
            "mov rbx, [rdi + 24]",
            "mov rbp, [rdi + 16]",
            "mov rsp, [rdi]",
            "jmp rax",
            show_callers!(),
            in("rdi") slot,
            options(noreturn),
        );
    }
}
