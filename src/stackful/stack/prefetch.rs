//! Warms the caches for the stacks that come next in a wave (`waves/repeated`).
//!
//! Each stack is on a page of its own, so among thousands every fiber would wait for the TLB and
//! for memory, once as it is made and again as it is resumed. But stacks leave a shelf in the order
//! of its list, and the fibers of a wave tend to end in the order that they began. So the stack that
//! lay a few places deeper in the list is the one to fetch on both occasions.
//!
//! The numbers in safety comments are the invariants of the parent module.

use std::ptr::NonNull;

use super::{CACHE_LINE, Record};

/// Fewer stacks than this stay in the caches by themselves.
pub(super) const CROWD: usize = 512;
const PLACES_AHEAD: usize = 3;
/// The record, a control block, and the frames of a shallow fiber.
const LINES: usize = 8;

/// Comes as `record` leaves a crowded shelf.
#[inline(never)]
pub(super) fn ahead_of(record: &Record) {
    // The stack there may be gone, which a prefetch does not mind.
    if let Some(ahead) = record.ahead.get() {
        for line in 0..LINES {
            fetch(ahead.as_ptr().cast::<u8>().wrapping_sub(line * CACHE_LINE));
        }
    }
}

/// Comes once `record` is the newest on a crowded shelf.
pub(super) fn note_return(record: &Record) {
    ahead_of(record);
    // SAFETY: the shelf owns the records in its list (1: one owner).
    let older = |it: &NonNull<Record>| unsafe { it.as_ref() }.older.get();
    let mut deeper = std::iter::successors(record.older.get(), older);
    record.ahead.set(deeper.nth(PLACES_AHEAD - 1));
}

#[inline(always)]
fn fetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every such processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) _address, options(nostack, readonly));
    }
}
