//! The reader that a closure is given.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::mem;

use super::copy_some;

/// Reads one chunk after another, and counts what is consumed.
pub(super) struct ChunkReader<'a, F> {
    chunk: Vec<u8>,
    position: usize,
    consumed: &'a Cell<usize>,
    /// Takes an empty buffer, and returns it filled. It stays empty at the end of the data.
    refill: F,
}

impl<'a, F: FnMut(Vec<u8>) -> io::Result<Vec<u8>>> ChunkReader<'a, F> {
    pub(super) fn new(chunk: Vec<u8>, consumed: &'a Cell<usize>, refill: F) -> Self {
        Self {
            chunk,
            position: 0,
            consumed,
            refill,
        }
    }

    #[inline(never)]
    fn next_chunk(&mut self) -> io::Result<()> {
        self.position = 0;
        self.chunk.clear();
        self.chunk = (self.refill)(mem::take(&mut self.chunk))?;
        Ok(())
    }
}

impl<F: FnMut(Vec<u8>) -> io::Result<Vec<u8>>> Read for ChunkReader<'_, F> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if target.is_empty() {
            return Ok(0);
        }
        let count = copy_some(self.fill_buf()?, target);
        self.consume(count);
        Ok(count)
    }
}

impl<F: FnMut(Vec<u8>) -> io::Result<Vec<u8>>> BufRead for ChunkReader<'_, F> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position == self.chunk.len() {
            self.next_chunk()?;
        }
        Ok(&self.chunk[self.position..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        let count = count.min(self.chunk.len() - self.position);
        self.position += count;
        self.consumed.set(self.consumed.get() + count);
    }
}
