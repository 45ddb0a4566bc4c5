//! Locked queues in the shape of crossbeam's, which loom cannot see inside.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_deque::Steal;

use crate::primitives::{Mutex, lock};

pub(super) struct Deque<T>(Arc<Mutex<VecDeque<T>>>);

pub(super) use {Deque as Injector, Deque as Stealer, Deque as Worker};

impl<T> Deque<T> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn new_fifo() -> Self {
        Self::new()
    }

    pub(super) fn stealer(&self) -> Self {
        Self(self.0.clone())
    }

    pub(super) fn push(&self, item: T) {
        lock(&self.0).push_back(item);
    }

    pub(super) fn pop(&self) -> Option<T> {
        lock(&self.0).pop_front()
    }

    pub(super) fn len(&self) -> usize {
        lock(&self.0).len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn steal(&self) -> Steal<T> {
        self.pop().map_or(Steal::Empty, Steal::Success)
    }

    /// As with crossbeam, there is a moment when the batch is in neither queue.
    pub(super) fn steal_batch_and_pop(&self, target: &Self) -> Steal<T> {
        let mut batch = std::mem::take(&mut *lock(&self.0));
        let first = batch.pop_front();
        if !batch.is_empty() {
            lock(&target.0).append(&mut batch);
        }
        first.map_or(Steal::Empty, Steal::Success)
    }
}
