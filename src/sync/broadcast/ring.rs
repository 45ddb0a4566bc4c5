//! The values of a broadcast channel, by their position in the order of sending.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

use crate::chain::likely;

pub(super) struct Ring<T> {
    /// Grows to the capacity. Never borrowed while a value is cloned or dropped, since either may use
    /// the channel: a reader shares the slot instead. A slot that is not shared is used again.
    slots: RefCell<Vec<Rc<Slot<T>>>>,
    /// One less than the capacity, which is a power of two.
    mask: usize,
    /// The position of the next value to be sent.
    end: Cell<u64>,
    /// Every value before this position has been read by all, or has made way.
    read_by_all: Cell<u64>,
}

struct Slot<T> {
    value: Option<T>,
    /// The receivers that have yet to read the value. The last one takes it.
    readers: Cell<usize>,
}

impl<T> Ring<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            slots: RefCell::default(),
            mask: capacity.next_power_of_two() - 1,
            end: Cell::new(0),
            read_by_all: Cell::new(0),
        }
    }

    /// The position of the oldest value that has not made way.
    #[inline]
    pub(super) fn start(&self) -> u64 {
        self.end().saturating_sub(self.mask as u64 + 1)
    }

    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.end.get()
    }

    /// Whether a position that is at most `end` is in `start..end`.
    #[inline]
    pub(super) fn holds(&self, position: u64) -> bool {
        (self.end() - position).wrapping_sub(1) <= self.mask as u64
    }

    /// How many values some receiver has yet to read.
    pub(super) fn len(&self) -> usize {
        (self.end() - self.start().max(self.read_by_all.get())) as usize
    }

    #[inline]
    fn index(&self, position: u64) -> usize {
        position as usize & self.mask
    }

    /// Adds a value, and returns the one that made way, for the caller to drop.
    #[inline(always)]
    pub(super) fn push(&self, value: T, readers: usize) -> Option<T> {
        let index = self.index(self.end.replace(self.end() + 1));
        let slots = &mut *self.slots.borrow_mut();
        let new = Slot::new(Some(value), readers);
        match slots.get_mut(index).and_then(Rc::get_mut) {
            Some(slot) => mem::replace(slot, new).value,
            None => {
                Self::allocate(slots, index, Rc::new(new));
                None
            }
        }
    }

    #[cold]
    fn allocate(slots: &mut Vec<Rc<Slot<T>>>, index: usize, new: Rc<Slot<T>>) {
        match slots.get_mut(index) {
            Some(shared) => *shared = new,
            None => slots.push(new),
        }
    }

    /// Counts a position in `start..end` as read by one receiver. The last gets the value itself,
    /// and any other a share in its slot.
    #[inline(always)]
    fn claim(&self, position: u64) -> Result<Option<T>, Rc<Slot<T>>> {
        let index = self.index(position);
        let slot = &mut self.slots.borrow_mut()[index];
        let readers = slot.readers.get() - 1;
        if likely(readers != 0) {
            let share = slot.clone();
            share.readers.set(readers);
            return Err(share);
        }
        self.read_by_all.update(|before| before.max(position + 1));
        match Rc::get_mut(slot) {
            Some(slot) => Ok(slot.value.take()),
            // Another reader is still cloning it, so it goes with the last share.
            None => Err(mem::replace(slot, Slot::new(None, 0).into())),
        }
    }

    /// As [`read`](Self::read), for a receiver that does not want the value.
    pub(super) fn skip(&self, position: u64) {
        drop(self.claim(position));
    }
}

impl<T: Clone> Ring<T> {
    /// One receiver's only reading of a position in `start..end`.
    #[inline(always)]
    pub(super) fn read(&self, position: u64) -> T {
        const KEPT: &str = "a value outlasts its readers";
        match self.claim(position) {
            Ok(value) => value.expect(KEPT),
            Err(slot) => slot.value.as_ref().expect(KEPT).clone(),
        }
    }
}

impl<T> Slot<T> {
    #[inline(always)]
    fn new(value: Option<T>, readers: usize) -> Self {
        let readers = Cell::new(readers);
        Self { value, readers }
    }
}
