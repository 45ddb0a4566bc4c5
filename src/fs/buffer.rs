//! The bytes that travel to and from a blocking thread.

use std::ops::{Deref, DerefMut, Range};

/// A file that bypasses the page cache moves whole sectors, at addresses that are aligned too.
const SECTOR: usize = 512;
const ALIGNMENT: usize = 4096;

#[derive(Default)]
pub(super) struct Buffer {
    storage: Vec<u8>,
    used: Range<usize>,
}

impl Buffer {
    /// Empty, with room for `length` bytes that are aligned if they could be whole sectors.
    fn with_room(length: usize) -> Vec<u8> {
        if !length.is_multiple_of(SECTOR) {
            return Vec::with_capacity(length);
        }
        let mut storage = Vec::<u8>::with_capacity(length + ALIGNMENT);
        storage.resize(storage.as_ptr().addr().wrapping_neg() % ALIGNMENT, 0);
        storage
    }

    pub(super) fn zeroed(length: usize) -> Self {
        let mut storage = Self::with_room(length);
        let used = storage.len()..storage.len() + length;
        storage.resize(used.end, 0);
        Self { storage, used }
    }

    pub(super) fn copy_of<'a>(pieces: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let length = pieces.clone().map(<[u8]>::len).sum();
        let mut storage = Self::with_room(length);
        let used = storage.len()..storage.len() + length;
        pieces.for_each(|piece| storage.extend_from_slice(piece));
        Self { storage, used }
    }

    pub(super) fn truncated(mut self, length: usize) -> Self {
        self.used.end = self.used.start + length;
        self
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.used.start += count;
        if self.is_empty() {
            *self = Self::default();
        }
    }

    /// Moves as many bytes as fit into `target`.
    pub(super) fn move_into(&mut self, target: &mut [u8]) -> usize {
        let count = self.len().min(target.len());
        target[..count].copy_from_slice(&self[..count]);
        self.consume(count);
        count
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(storage: Vec<u8>) -> Self {
        let used = 0..storage.len();
        Self { storage, used }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.used.clone()]
    }
}
