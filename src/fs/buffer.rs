//! The bytes that travel to and from a blocking thread.

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Range};

/// A file that bypasses the page cache moves whole sectors, at addresses that are aligned too.
const SECTOR: usize = 512;
const ALIGNMENT: usize = 4096;

const LARGEST_SPARE: usize = 256 << 10;

thread_local! {
    /// The storage of this thread's latest read. It is costly to allocate and clear on one thread
    /// what another frees: see the row `files/overlay`.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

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

    /// `length` aligned bytes of any value, if this thread has that many to spare.
    pub(super) fn spare(length: usize) -> Option<Self> {
        Self::aligned_in(SPARE.try_with(Cell::take).ok()?, length)
    }

    pub(super) fn zeroed(length: usize) -> Self {
        Self::aligned_in(vec![0; length + ALIGNMENT], length).expect("there is room to align")
    }

    fn aligned_in(storage: Vec<u8>, length: usize) -> Option<Self> {
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let used = start..start + length;
        (used.end <= storage.len()).then_some(Self { storage, used })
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
        if count == self.len() && (ALIGNMENT..=LARGEST_SPARE).contains(&self.storage.len()) {
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.storage)));
            self.used = 0..0;
        } else {
            self.consume(count);
        }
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
