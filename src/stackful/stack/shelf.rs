//! The pooled stacks of one size, and how much memory they have earned the right to keep.
//!
//! A shelf may hold [`RESERVE`] pages, and the oldest stacks beyond that go at once. It remembers
//! what went. Each stack that then has to be made again earns room for one like those, and teaches
//! the shelf how long a pause to sit out. So a single burst goes back as it ends, and waves keep
//! their stacks from the second on.
//!
//! The numbers in safety comments are the invariants of the parent module.

use std::cell::Cell;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use super::{Record, os};

/// The pages that a shelf may hold without having earned them.
const RESERVE: isize = 256;
/// Stacks go this many at a time, so that neighbours can share a system call,
const BATCH: usize = 32;
/// or fewer if they have this many pages, so that it does not take long. Two outpace any one return.
const BATCH_PAGES: usize = 512;
/// Waves that are further apart than this are single bursts.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) type Neighbour = Cell<Option<NonNull<Record>>>;

/// A list from the newest stack to the oldest. `newer` of the newest means nothing, and nor does
/// `oldest` of an empty list, which spares [`Shelf::pop`] any work on either.
pub(super) struct Shelf {
    newest: Neighbour,
    oldest: Neighbour,
    count: Cell<usize>,
    /// The reserve and what has been earned, less the pages of the stacks in the list.
    room: Cell<isize>,
    earned: Cell<usize>,
    patience: Cell<Duration>,
    gone: Cell<Option<Gone>>,
}

/// The stacks that were released lately, and have not been made again.
#[derive(Clone, Copy)]
struct Gone {
    stacks: usize,
    pages: usize,
    first_released: Instant,
    last_used: Instant,
}

impl Shelf {
    pub(super) const fn new() -> Self {
        Self {
            newest: Cell::new(None),
            oldest: Cell::new(None),
            count: Cell::new(0),
            room: Cell::new(RESERVE),
            earned: Cell::new(0),
            patience: Cell::new(Duration::ZERO),
            gone: Cell::new(None),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count.get()
    }

    /// The pages that it may hold beyond the reserve.
    pub(super) fn earned(&self) -> usize {
        self.earned.get()
    }

    /// How long a stack may lie here unused.
    pub(super) fn patience(&self) -> Duration {
        self.patience.get()
    }

    #[inline]
    pub(super) fn is_crowded(&self) -> bool {
        self.count.get() >= super::prefetch::CROWD
    }

    #[inline]
    pub(super) fn is_overfull(&self) -> bool {
        self.room.get() < 0
    }

    #[inline]
    pub(super) fn add_room(&self, pages: isize) {
        self.room.set(self.room.get() + pages);
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<NonNull<Record>> {
        let pointer = self.newest.get()?;
        // SAFETY: the list owns the record (1: one owner).
        let record = unsafe { pointer.as_ref() };
        self.newest.set(record.older.get());
        self.count.set(self.count.get() - 1);
        self.add_room(record.pages.get() as isize);
        Some(pointer)
    }

    /// # Safety
    ///
    /// The caller gives up its ownership of the record, and no frame lives on the stack.
    #[inline]
    pub(super) unsafe fn push(&self, pointer: NonNull<Record>) {
        let older = self.newest.replace(Some(pointer));
        // SAFETY: the list owns both records (1: one owner).
        let (record, beneath) = unsafe { (pointer.as_ref(), older.map(|it| it.as_ref())) };
        record.older.set(older);
        (beneath.map_or(&self.oldest, |it| &it.newer)).set(Some(pointer));
        self.count.set(self.count.get() + 1);
        self.add_room(-(record.pages.get() as isize));
    }

    /// Hears that a stack had to be made for want of one here.
    pub(super) fn note_shortage(&self, now: Instant) {
        let Some(mut gone) = self.recently_gone(now) else {
            return;
        };
        let pages = gone.pages / gone.stacks;
        (gone.stacks, gone.pages) = (gone.stacks - 1, gone.pages - pages);
        self.gone.set(Some(gone));
        self.earned.set(self.earned.get() + pages);
        self.add_room(pages as isize);
        let twice_the_pause = (2 * (now - gone.last_used)).min(LONGEST_PAUSE);
        self.patience.set(self.patience().max(twice_the_pause));
    }

    /// Releases a batch of the oldest stacks. Returns how many.
    pub(super) fn release_surplus(&self, now: Instant) -> usize {
        let (mut batch, mut pages) = (Vec::with_capacity(BATCH), 0);
        while self.room.get() < BATCH as isize
            && batch.len() < BATCH
            && (pages < BATCH_PAGES || batch.len() < 2)
            && let Some(oldest) = self.newest.get().and(self.oldest.get())
        {
            // SAFETY: the record is in the list.
            let record = unsafe { self.remove(oldest) };
            pages += record.pages.get() as usize;
            self.remember(&record, now, Duration::ZERO);
            batch.push(record.memory);
        }
        let released = batch.len();
        // SAFETY: no frame lives on a pooled stack (3: no live frames).
        unsafe { os::Memory::release(batch) };
        released
    }

    /// Takes out a stack that has lain here `unused` for too long, with the room that it earned.
    ///
    /// # Safety
    ///
    /// The record is in this list, and is not borrowed.
    pub(super) unsafe fn expire(
        &self,
        pointer: NonNull<Record>,
        now: Instant,
        unused: Duration,
    ) -> os::Memory {
        // SAFETY: passed on to the caller.
        let record = unsafe { self.remove(pointer) };
        self.remember(&record, now, unused);
        let lost = match self.count.get() {
            0 => self.earned.get(),
            _ => self.earned.get().min(record.pages.get() as usize),
        };
        self.earned.set(self.earned.get() - lost);
        self.add_room(-(lost as isize));
        if self.earned.get() == 0 && lost > 0 {
            self.patience.set(Duration::ZERO);
        }
        record.memory
    }

    /// # Safety
    ///
    /// The record is in this list, and is not borrowed.
    unsafe fn remove(&self, pointer: NonNull<Record>) -> Record {
        // SAFETY: the list owns the record and its neighbours (1: one owner), and gives it up.
        unsafe {
            let record = os::take_record(pointer);
            let (older, newer) = (record.older.get(), record.newer.get());
            match newer.filter(|_| self.newest.get() != Some(pointer)) {
                Some(above) => {
                    above.as_ref().older.set(older);
                    (older.map_or(&self.oldest, |it| &it.as_ref().newer)).set(newer);
                }
                None => self.newest.set(older),
            }
            self.count.set(self.count.get() - 1);
            self.add_room(record.pages.get() as isize);
            record
        }
    }

    fn remember(&self, record: &Record, now: Instant, unused: Duration) {
        let earlier = self.recently_gone(now);
        self.gone.set(Some(Gone {
            stacks: earlier.map_or(0, |it| it.stacks) + 1,
            pages: earlier.map_or(0, |it| it.pages) + record.pages.get() as usize,
            first_released: earlier.map_or(now, |it| it.first_released),
            last_used: now.checked_sub(unused).unwrap_or(now),
        }));
    }

    fn recently_gone(&self, now: Instant) -> Option<Gone> {
        let is_recent = |gone: &Gone| gone.stacks > 0 && now - gone.first_released < LONGEST_PAUSE;
        self.gone.get().filter(is_recent)
    }
}
