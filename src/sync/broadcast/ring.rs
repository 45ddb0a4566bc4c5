//! The values of a broadcast channel, by their position in the order of sending.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

pub(super) struct Ring<T> {
    /// Grows to `capacity`. Never borrowed while a value is cloned or dropped, since either may use
    /// the channel: a reader shares the slot instead. A slot that is not shared is used again.
    slots: RefCell<Vec<Rc<Slot<T>>>>,
    /// A power of two.
    capacity: usize,
    /// The position of the next value to be sent.
    end: Cell<u64>,
    /// Every value before this position has been read by all, or has made way.
    read_by_all: Cell<u64>,
}

struct Slot<T> {
    value: RefCell<Option<T>>,
    /// The receivers that have yet to read the value. The last one drops it.
    readers: Cell<usize>,
}

impl<T> Ring<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            slots: RefCell::default(),
            capacity: capacity.next_power_of_two(),
            end: Cell::new(0),
            read_by_all: Cell::new(0),
        }
    }

    /// The position of the oldest value that has not made way.
    #[inline]
    pub(super) fn start(&self) -> u64 {
        self.end().saturating_sub(self.capacity as u64)
    }

    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.end.get()
    }

    /// Whether a position that is at most `end` is in `start..end`.
    #[inline]
    pub(super) fn holds(&self, position: u64) -> bool {
        (self.end() - position).wrapping_sub(1) < self.capacity as u64
    }

    /// How many values some receiver has yet to read.
    pub(super) fn len(&self) -> usize {
        (self.end() - self.start().max(self.read_by_all.get())) as usize
    }

    #[inline]
    fn index(&self, position: u64) -> usize {
        position as usize & (self.capacity - 1)
    }

    /// Adds a value, and returns the one that made way, for the caller to drop.
    #[inline]
    pub(super) fn push(&self, value: T, readers: usize) -> Option<T> {
        let index = self.index(self.end.replace(self.end() + 1));
        let slots = &mut *self.slots.borrow_mut();
        let new = Slot {
            value: RefCell::new(Some(value)),
            readers: Cell::new(readers),
        };
        match slots.get_mut(index).and_then(Rc::get_mut) {
            Some(slot) => mem::replace(slot, new).value.into_inner(),
            None => {
                Self::allocate(slots, index, new);
                None
            }
        }
    }

    #[cold]
    fn allocate(slots: &mut Vec<Rc<Slot<T>>>, index: usize, new: Slot<T>) {
        match slots.get_mut(index) {
            Some(shared) => *shared = Rc::new(new),
            None => slots.push(Rc::new(new)),
        }
    }

    /// Starts one receiver's only reading of a position in `start..end`.
    #[inline]
    pub(super) fn read(&self, position: u64) -> Reading<'_, T> {
        Reading {
            ring: self,
            slot: self.slots.borrow()[self.index(position)].clone(),
            position,
        }
    }
}

/// Counts a value as read when dropped, even if cloning it panicked.
pub(super) struct Reading<'a, T> {
    ring: &'a Ring<T>,
    slot: Rc<Slot<T>>,
    position: u64,
}

impl<T: Clone> Reading<'_, T> {
    #[inline]
    pub(super) fn clone_value(&self) -> T {
        let value = self.slot.value.borrow();
        value
            .as_ref()
            .expect("a value outlasts its readers")
            .clone()
    }
}

impl<T> Drop for Reading<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let readers = self.slot.readers.get() - 1;
        self.slot.readers.set(readers);
        if readers == 0 {
            let read_by_all = &self.ring.read_by_all;
            read_by_all.set(read_by_all.get().max(self.position + 1));
            drop(self.slot.value.take());
        }
    }
}
