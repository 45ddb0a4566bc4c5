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
//! 3. **A record at each top.** Whenever a sweep runs, each place that is held has its `Record`,
//!    but for those that the sweep itself has passed and is about to release.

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
pub(super) use slab::forget_all as forget_records;

/// Whether a page that was given back is seen to be missing until it is touched again.
pub(super) const SEES_PAGES_RETURN: bool = !cfg!(target_os = "openbsd");
/// No switch leaves anything in it, but valgrind takes this much below a stack pointer to be in use.
const RED_ZONE: usize = 128;

/// Makes sure that this thread can run fibers, and can report one that overflows.
pub(super) fn prepare_thread() -> io::Result<()> {
    shadow::refuse_if_active()?;
    signals::prepare_thread()
}

/// Moves a record to just above its stack. That page is resident anyway, whereas a million records on
/// the heap would leave it grown after their fibers had ended.
pub(super) fn store_record(record: Record) -> NonNull<Record> {
    const { assert!(size_of::<Record>() <= slab::HEADROOM) };
    let home = record.memory.top.cast::<Record>();
    // SAFETY: the room above the top is aligned and the stack's own, and is never given back.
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

/// The record of this thread's first stack that ends above `address`.
pub(super) fn record_above(address: usize) -> Option<NonNull<Record>> {
    NonNull::new(slab::top_above(address)?.cast())
}

/// One guarded stack. `top` comes first, to share a cache line with the record's busy fields.
#[repr(C)]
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
        Ok(Self {
            top: place.top(),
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

    /// How many pages, from the top, a stack that is suspended at `stack_pointer` needs.
    pub(super) fn pages_needed(&self, stack_pointer: *mut u8) -> u32 {
        self.pages_down_to(stack_pointer.wrapping_sub(RED_ZONE))
    }

    /// How many pages there are from the top to the deepest that is in memory.
    pub(super) fn pages_held(&self) -> u32 {
        self.pages_down_to(pages::end_of_resident(self.usable()).min(self.top))
    }

    fn pages_down_to(&self, address: *mut u8) -> u32 {
        let usable = self.usable();
        length(&(address.max(usable.start)..usable.end)).div_ceil(page_size()) as u32
    }

    /// Gives back all but the top `pages`.
    ///
    /// # Safety
    ///
    /// Nothing needs the others, and `pages` is neither zero nor more than the stack has.
    pub(super) unsafe fn keep_only(&self, pages: u32) {
        let usable = self.usable();
        let kept = usable.end.wrapping_sub(pages as usize * page_size());
        // SAFETY: the pages are ours (1: free or held), and the caller vouches that they hold
        // nothing.
        unsafe { pages::discard(usable.start..kept) };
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
