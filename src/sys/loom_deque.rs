//! Locked queues in the shape of crossbeam's, which loom cannot see inside.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_deque::Steal;

use crate::sys::primitives::atomic::{AtomicUsize, Ordering};
use crate::sys::primitives::{Mutex, lock};

pub(crate) struct Deque<T>(Arc<Contents<T>>);

struct Contents<T> {
    items: Mutex<VecDeque<T>>,
    /// Read without the lock, whose ordering would hide a missing fence.
    len: AtomicUsize,
}

impl<T> Deque<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Contents {
            items: Mutex::default(),
            len: AtomicUsize::new(0),
        }))
    }

    fn change<R>(&self, action: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut items = lock(&self.0.items);
        let result = action(&mut items);
        self.0.len.store(items.len(), Ordering::Release);
        result
    }

    pub(crate) fn new_fifo() -> Self {
        Self::new()
    }

    pub(crate) fn stealer(&self) -> Self {
        Self(self.0.clone())
    }

    pub(crate) fn push(&self, item: T) {
        self.change(|items| items.push_back(item));
    }

    pub(crate) fn pop(&self) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        self.change(VecDeque::pop_front)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len.load(Ordering::Acquire)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        self.pop().map_or(Steal::Empty, Steal::Success)
    }

    /// As with crossbeam, there is a moment when the batch is in neither queue.
    pub(crate) fn steal_batch_and_pop(&self, target: &Self) -> Steal<T> {
        if self.is_empty() {
            return Steal::Empty;
        }
        let mut batch = self.change(std::mem::take);
        let first = batch.pop_front();
        if !batch.is_empty() {
            target.change(|items| items.append(&mut batch));
        }
        first.map_or(Steal::Empty, Steal::Success)
    }
}
