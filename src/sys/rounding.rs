//! The floating-point rounding mode, on the processors that have an assembly switch.
//!
//! Elsewhere this does nothing, since ucontext and Win32 fibers keep the mode themselves.

#![allow(unsafe_code)]

/// The rounding bits of the control registers. The default, all zeroes, rounds to nearest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Rounding(u32);

impl Rounding {
    /// Whether the thread rounds to nearest.
    #[inline(always)]
    pub(crate) fn is_default() -> bool {
        processor::is_default()
    }

    /// Exchanges this mode with the thread's.
    pub(crate) fn swap(&mut self) {
        self.0 = processor::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod processor {
    use std::arch::{asm, x86_64::__m128};
    use std::mem::transmute;

    const SSE_BITS: u32 = 0x6000;
    const X87_BITS: u32 = 0x0c00;

    /// Only rounding to nearest takes -0.75 to -1 and -0.25 to 0. On AMD's processors that is
    /// several times quicker to try than the register is to read (`tasks/fiber-yield`). `fesetround`
    /// sets both units, so one speaks for the two.
    #[inline(always)]
    pub(super) fn is_default() -> bool {
        let signs: u32;
        // SAFETY: any four floats make a vector, and the instructions only compute.
        unsafe {
            asm!(
                "cvtps2dq {probe}, {probe}",
                "movmskps {signs:e}, {probe}",
                probe = inout(xmm_reg) transmute::<[f32; 4], __m128>([-0.75, -0.25, 0.0, 0.0]) => _,
                signs = out(reg) signs,
                options(nomem, nostack),
            );
        }
        signs == 0b01
    }

    pub(super) fn replace(new: u32) -> u32 {
        let (mut sse, mut x87) = (0_u32, 0_u32);
        // SAFETY: this writes only to the two words.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87) };
        let old = sse & SSE_BITS | x87 & X87_BITS;
        if new != old {
            let sse = sse & !SSE_BITS | new & SSE_BITS;
            let x87 = x87 & !X87_BITS | new & X87_BITS;
            // SAFETY: the mode is the default, or the one that the code about to run had set.
            unsafe {
                asm!("ldmxcsr [{}]", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack))
            };
        }
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod processor {
    use std::arch::asm;

    const BITS: u64 = 3 << 22;

    #[inline(always)]
    fn fpcr() -> u64 {
        let word;
        // SAFETY: this only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nomem, nostack, preserves_flags)) };
        word
    }

    #[inline(always)]
    pub(super) fn is_default() -> bool {
        fpcr() & BITS == 0
    }

    pub(super) fn replace(new: u32) -> u32 {
        let (word, new) = (fpcr(), u64::from(new));
        if word & BITS != new {
            // SAFETY: the mode is the default, or the one that the code about to run had set.
            unsafe { asm!("msr fpcr, {}", in(reg) word & !BITS | new, options(nostack)) };
        }
        (word & BITS) as u32
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod processor {
    #[inline(always)]
    pub(super) fn is_default() -> bool {
        true
    }

    pub(super) fn replace(new: u32) -> u32 {
        new
    }
}
