//! Stacks on Unix: places in large mappings, so that a million of them need few mappings.
//!
//! ```text
//!  a slab:   | place 0 | place 1 | ... up to 64 places
//!
//!  a place:  | guard | spare | size bytes of stack, growing down | `Record` | stagger |
//!            ^ start         ^ limit                         top ^                  ^ end
//! ```
//!
//! The spare part, the `Record` and the stagger add up to one page. That page makes the stride odd
//! and the stagger differs from place to place, so that the tops of stacks, which are all that
//! shallow fibers touch, do not compete for the same few sets of the TLB and the caches.
//!
//! # Invariants
//!
//! 1. **Free or held.** A place is either free in its slab, with no guard and no pages, or held by
//!    one `Memory`, with its guard in place.
//! 2. **Unmapped when free.** A slab is unmapped only when all its places are free. A `Memory`
//!    frees its place only through [`Memory::release`], never by being dropped.

mod checkers;
mod guard;
mod limits;
mod pages;
mod shadow;
mod signals;
mod slab;

use std::alloc::Layout;
use std::io;
use std::ops::Range;
use std::ptr::NonNull;

use super::Record;
pub(crate) use checkers::expose;
pub(super) use checkers::is_checked;
pub(super) use pages::page_faults;
use pages::page_size;
pub(super) use signals::write_to_stderr;

/// Staggering can push a fiber onto a second page, so it stops where caches no longer help.
const STAGGERED_STACKS: usize = 16_384;
const STAGGER_STEPS: usize = 32;
const CACHE_LINE: usize = 64;

/// Makes sure that this thread can run fibers, and can report one that overflows.
pub(super) fn prepare_thread() -> io::Result<()> {
    shadow::refuse_if_active()?;
    signals::prepare_thread()
}

/// Moves a record to just above its stack. That page is resident anyway, whereas a million records on
/// the heap would leave it grown after their fibers had ended.
pub(super) fn store_record(record: Record) -> NonNull<Record> {
    const { assert!(size_of::<Record>() <= CACHE_LINE) };
    let home = record.memory.top.cast::<Record>();
    // SAFETY: an aligned cache line above the top is the stack's own, and is never trimmed.
    unsafe {
        home.write(record);
        NonNull::new_unchecked(home)
    }
}

/// # Safety
///
/// The caller owns the record, which came from [`store_record`], and gives up the pointer.
pub(super) unsafe fn take_record(record: NonNull<Record>) -> Record {
    // SAFETY: the caller's promise.
    unsafe { record.read() }
}

/// One guarded stack.
pub(super) struct Memory {
    top: *mut u8,
    place: slab::Place,
    guard: guard::Method,
    registration: checkers::Registration,
}

impl Memory {
    /// Makes a stack of `size` bytes, a power of two, on a thread that has `others` already.
    pub(super) fn new(size: usize, others: usize) -> io::Result<Self> {
        let stride = guard::size() + size.next_multiple_of(page_size()) + page_size();
        let place = slab::Place::take(stride, others)?;
        let range = place.range();
        // SAFETY: the place is ours, and nothing uses it yet.
        let guard = match unsafe { guard::install(range.clone()) } {
            Ok(guard) => guard,
            Err(error) => {
                // SAFETY: nothing has used the place, and it has no guard (1: free or held).
                unsafe { slab::free(vec![place]) };
                return Err(error);
            }
        };
        let steps = if others < STAGGERED_STACKS { others } else { 0 };
        Ok(Self {
            top: range
                .end
                .wrapping_sub((1 + steps % STAGGER_STEPS) * CACHE_LINE),
            place,
            guard,
            registration: checkers::register(above_guard(range)),
        })
    }

    #[inline]
    pub(super) fn top(&self) -> *mut u8 {
        self.top
    }

    /// Takes room from the top. The caller has checked that `layout` fits.
    #[inline]
    pub(super) fn carve(&self, layout: Layout) -> (NonNull<u8>, *mut u8) {
        let alignment = layout.align().max(16);
        let room = self
            .top
            .map_addr(|top| (top - layout.size()) & !(alignment - 1));
        // SAFETY: the address lies in the stack.
        (unsafe { NonNull::new_unchecked(room) }, room)
    }

    /// The distance from the top to the start of the lowest page that has been touched.
    pub(super) fn depth_touched(&self) -> usize {
        pages::lowest_resident(self.usable()).map_or(0, |page| self.top.addr() - page.addr())
    }

    /// Tells memory checkers that what they know of the last fiber's frames no longer holds.
    #[inline]
    pub(super) fn forget_frames(&self) {
        checkers::forget_frames(self.usable().start..self.top);
    }

    /// Gives back every page but the top one.
    ///
    /// # Safety
    ///
    /// No frame lives on the stack.
    pub(super) unsafe fn trim(&self) {
        let usable = self.usable();
        // SAFETY: the pages are ours (1: free or held), and the caller vouches that they hold
        // nothing.
        unsafe { pages::discard(usable.start..usable.end.wrapping_sub(page_size())) };
    }

    /// Gives the stacks back to the system.
    ///
    /// # Safety
    ///
    /// No frame lives on any of them.
    pub(super) unsafe fn release(stacks: Vec<Self>) {
        let places = stacks.into_iter().map(|memory| {
            checkers::deregister(memory.registration);
            // SAFETY: the guard is this place's, and nothing runs above it any more.
            unsafe { guard::remove(memory.place.range().start, memory.guard) };
            memory.place
        });
        // SAFETY: the caller vouches for the frames, and the guards are gone (1: free or held).
        unsafe { slab::free(places.collect()) };
    }

    fn guard_contains(&self, address: *mut u8) -> bool {
        (self.place.range().start..self.usable().start).contains(&address)
    }

    pub(super) fn usable(&self) -> Range<*mut u8> {
        above_guard(self.place.range())
    }
}

fn above_guard(place: Range<*mut u8>) -> Range<*mut u8> {
    place.start.wrapping_add(guard::size())..place.end
}

#[inline]
fn length(range: &Range<*mut u8>) -> usize {
    range.end.addr() - range.start.addr()
}
