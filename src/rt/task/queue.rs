//! The run queue: a ring in which each task knows its position, so it can leave from the middle.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};

use super::header::TaskPtr;
use crate::chain::likely;

const FIRST_CAPACITY: usize = 64;
/// A ring that grew past this is given back when it is next idle.
const KEPT_CAPACITY: u32 = 1 << 16;
/// How many tasks in a row may go ahead of the one whose turn it is.
const PROMOTION_LIMIT: u32 = 64;

/// A task, or the hole that one left.
type Entry = Cell<Option<TaskPtr>>;

/// Positions wrap round `u32`; those from `head` up to `tail` are in use.
pub(super) struct RunQueue {
    /// Its length is a power of two.
    slots: UnsafeCell<Box<[Entry]>>,
    mask: Cell<u32>,
    /// A push that leaves more than this in the queue needs attention: `mask`, or 0 for an alarm.
    alarm: Cell<u32>,
    head: Cell<u32>,
    tail: Cell<u32>,
    /// The position that promoted tasks are going ahead of, and how many have.
    overtaken: Cell<(u32, u32)>,
}

impl RunQueue {
    pub(super) fn new() -> Self {
        // Starting just short of the wrap makes every test cross it.
        let start = u32::MAX - 100;
        Self {
            slots: UnsafeCell::new(vec![Cell::new(None); FIRST_CAPACITY].into()),
            mask: Cell::new(FIRST_CAPACITY as u32 - 1),
            alarm: Cell::new(FIRST_CAPACITY as u32 - 1),
            head: Cell::new(start),
            tail: Cell::new(start),
            overtaken: Cell::new((start, 0)),
        }
    }

    #[inline]
    fn slot(&self, position: u32) -> &Entry {
        let index = (position & self.mask.get()) as usize;
        // SAFETY: the mask keeps the index in the box, and no caller holds a slot over a resize.
        unsafe { (&*self.slots.get()).get_unchecked(index) }
    }

    #[inline]
    fn place(&self, task: TaskPtr, position: u32) {
        task.position.set(position);
        self.slot(position).set(Some(task));
    }

    /// Counts holes too.
    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.tail.get().wrapping_sub(self.head.get())
    }

    pub(super) fn is_empty(&self) -> bool {
        while self.len() != 0 && self.slot(self.head.get()).get().is_none() {
            self.head.update(|head| head.wrapping_add(1));
        }
        self.len() == 0
    }

    /// Whether no task is left before `position`, which was once the tail.
    pub(super) fn has_reached(&self, position: u32) -> bool {
        self.is_empty() || position.wrapping_sub(self.head.get()).cast_signed() <= 0
    }

    #[inline]
    pub(super) fn tail(&self) -> u32 {
        self.tail.get()
    }

    /// If this returns true, the caller must call `attend` before it changes the queue again.
    #[inline]
    #[must_use]
    pub(super) fn push(&self, task: TaskPtr) -> bool {
        let (head, tail) = (self.head.get(), self.tail.get());
        self.tail.set(tail.wrapping_add(1));
        self.place(task, tail);
        tail.wrapping_sub(head) >= self.alarm.get()
    }

    /// Pushes `task` unless that would need attention, and says whether it did.
    #[inline(always)]
    pub(super) fn try_push(&self, task: TaskPtr) -> bool {
        let is_plain = likely(self.len() < self.alarm.get());
        if is_plain {
            let _ = self.push(task);
        }
        is_plain
    }

    /// Says whether the next push is to be reported. It shares a test with a full ring.
    #[inline]
    pub(super) fn set_alarm(&self, armed: bool) {
        self.alarm.set(if armed { 0 } else { self.mask.get() });
    }

    /// Makes room for the next push, and says whether the alarm went off.
    pub(super) fn attend(&self) -> bool {
        let went_off = self.alarm.get() == 0;
        self.keep_a_slot_free();
        self.set_alarm(false);
        went_off
    }

    pub(super) fn pop(&self) -> Option<TaskPtr> {
        std::iter::from_fn(|| self.pop_entry()).flatten().next()
    }

    /// Takes the first task, or hole.
    #[inline(always)]
    pub(super) fn pop_entry(&self) -> Option<Option<TaskPtr>> {
        let head = self.head.get();
        (head != self.tail.get()).then(|| {
            self.head.set(head.wrapping_add(1));
            self.slot(head).get()
        })
    }

    /// `task` must be in the queue.
    #[inline]
    pub(super) fn remove(&self, task: TaskPtr) {
        self.slot(task.position.get()).set(None);
    }

    /// Moves `task`, which must be in the queue, to its head, unless others have waited too long.
    pub(super) fn promote(&self, task: TaskPtr) {
        let head = self.head.get();
        let (mut waiting, mut count) = self.overtaken.get();
        if waiting.wrapping_sub(head) > count {
            (waiting, count) = (head, 0);
        }
        if count == PROMOTION_LIMIT || task.position.get() == head {
            return;
        }
        self.overtaken.set((waiting, count + 1));
        self.remove(task);
        self.head.set(head.wrapping_sub(1));
        self.place(task, head.wrapping_sub(1));
        self.keep_a_slot_free();
    }

    #[inline]
    fn keep_a_slot_free(&self) {
        if self.len() > self.mask.get() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&self) {
        let Some(capacity) = (self.mask.get() + 1).checked_mul(2) else {
            crate::sys::abort(format_args!(
                "two billion tasks are runnable at once; spawn fewer at a time"
            ))
        };
        self.resize(capacity as usize);
    }

    pub(super) fn shrink_if_empty(&self) {
        if self.mask.get() >= KEPT_CAPACITY && self.is_empty() {
            self.resize(FIRST_CAPACITY);
        }
    }

    fn resize(&self, capacity: usize) {
        let (slots, mask) = (vec![Cell::new(None); capacity], capacity as u32 - 1);
        for position in (0..self.len()).map(|offset| self.head.get().wrapping_add(offset)) {
            slots[(position & mask) as usize].set(self.slot(position).get());
        }
        let armed = self.alarm.get() == 0;
        // SAFETY: no caller holds a slot over a resize.
        unsafe { *self.slots.get() = slots.into() };
        self.mask.set(mask);
        self.set_alarm(armed);
    }
}
