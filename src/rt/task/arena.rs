//! Memory for tasks and other small things: chunks of cells of one size, each with a bitmap of its free ones.
//!
//! Besides being faster than the allocator, this keeps cells free of per-allocation overhead and
//! lets the executor list its tasks without linking them together.
//!
//! ```text
//! ┌───────┬────────┬────────┬─────┐
//! │ Chunk │ cell 0 │ cell 1 │ ... │
//! └───────┴────────┴────────┴─────┘
//! ```
//!
//! Every chunk is in `chunks`. One that has a class is also either its class's `current`, or in its
//! class's `vacant` list, or full, or unused and among its class's `spare` ones.
//!
//! The first chunks come from the heap, which keeps a fresh executor cheap. Later ones are cut from
//! mappings, because the heap would not give their memory back after a burst.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::iter::successors;
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use slab::Slab;

use crate::sys::mapping::Mapping;

const CHUNK_ALIGN: usize = 64;
const CHUNK_BYTES: usize = 16 << 10;
const MOST_CELLS: usize = u64::BITS as usize;
const LARGEST_POOLED: usize = 16 << 10;
pub(super) const CLASSES: usize = class_of(LARGEST_POOLED).0 + 1;
/// The class of a cell that has a chunk to itself.
const ALONE: usize = usize::MAX;
/// How much memory may wait in empty chunks for the next burst.
pub(super) const SPARE_BYTES: usize = 8 << 20;
/// Once this much more has been freed than allocated, the gaps in the mappings are given back.
const TRIM_BYTES: usize = 4 << 20;
/// An arena with fewer chunks than this takes the next one from the heap.
const HEAP_CHUNKS: usize = 64;

/// The class and stride for `size`: steps of 8 bytes up to 256, then of a sixteenth to an eighth.
/// A step is a power of two, so the stride is a multiple of any alignment that divides `size`.
const fn class_of(size: usize) -> (usize, usize) {
    if size <= 256 {
        return (size.div_ceil(8), size.next_multiple_of(8));
    }
    let doubling = (size - 1).ilog2() as usize;
    let step = 1 << (doubling - 3);
    let steps = size.div_ceil(step);
    (32 + (doubling - 8) * 8 + (steps - 8), steps * step)
}

/// How cells of one type are stored.
pub(super) struct Shape {
    pub(super) class: usize,
    pub(super) stride: usize,
    align: usize,
    /// A bit for each slot of a chunk.
    slots: u64,
}

impl Shape {
    pub(super) const fn of(cell: Layout) -> Self {
        // Unpooled cells let AddressSanitizer see a use after free.
        let pooled =
            cell.size() <= LARGEST_POOLED && cell.align() <= CHUNK_ALIGN && !cfg!(twoply_asan);
        let ((class, stride), align) = if pooled {
            (class_of(cell.size()), CHUNK_ALIGN)
        } else {
            ((ALONE, cell.size()), cell.align())
        };
        let cells = match CHUNK_BYTES / stride {
            _ if !pooled => 1,
            ..8 => 8,
            MOST_CELLS.. => MOST_CELLS,
            cells => cells,
        };
        Self {
            class,
            stride,
            align,
            slots: u64::MAX >> (MOST_CELLS - cells),
        }
    }

    #[inline(always)]
    pub(super) fn is_pooled(&self) -> bool {
        self.class != ALONE
    }

    /// A layout that holds one cell.
    #[inline]
    pub(super) fn layout(&self) -> Layout {
        Layout::from_size_align(self.stride, self.align).expect("it is that of a type")
    }
}

/// The memory of one cell.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) start: NonNull<u8>,
    /// Which cell of its chunk this is.
    pub(super) index: u8,
    pub(super) shape: &'static Shape,
}

impl Block {
    #[inline(always)]
    pub(super) fn new(start: NonNull<u8>, index: u8, shape: &'static Shape) -> Self {
        Self {
            start,
            index,
            shape,
        }
    }
}

/// Sits just before its first cell.
struct Chunk {
    /// A bit for each free slot. Links through the cells would cost a cache miss for each.
    free: Cell<u64>,
    /// What `free` will be when the chunk is to be filed as unused. A current one never is.
    when_unused: Cell<u64>,
    shape: &'static Shape,
    layout: Layout,
    /// The mapping that the chunk was cut from, unless it is on the heap.
    mapping: Option<Rc<Mapping>>,
    index_in_chunks: Cell<usize>,
    index_in_vacant: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
struct ChunkPtr(NonNull<Chunk>);

impl std::ops::Deref for ChunkPtr {
    type Target = Chunk;

    #[inline]
    fn deref(&self) -> &Chunk {
        // SAFETY: a chunk leaves every list before it is destroyed, which is when no cell is used.
        unsafe { self.0.as_ref() }
    }
}

impl ChunkPtr {
    fn create(shape: &'static Shape, arena: &Arena) -> Self {
        let cells = shape.slots.count_ones() as usize;
        let size = Self::prefix(shape) + cells * shape.stride;
        let layout = Layout::from_size_align(size, shape.align).expect("the future is too large");
        let (mapping, base) = arena.cut_from_mapping(shape, size).unzip();
        // SAFETY: the size is not zero.
        let base = (base.or_else(|| NonNull::new(unsafe { alloc::alloc(layout) })))
            .unwrap_or_else(|| alloc::handle_alloc_error(layout));
        // SAFETY: the prefix has room for a `Chunk` at its end, and the cells fill the rest.
        unsafe {
            let chunk = Self(base.add(Self::prefix(shape)).cast::<Chunk>().sub(1));
            chunk.0.write(Chunk {
                free: Cell::new(shape.slots),
                when_unused: Cell::new(shape.slots),
                shape,
                layout,
                mapping,
                index_in_chunks: Cell::new(0),
                index_in_vacant: Cell::new(0),
            });
            chunk
        }
    }

    /// Frees the chunk, which nothing may use again.
    unsafe fn destroy(self) {
        let base = self.base();
        // SAFETY: the chunk is not read again, and without a mapping `create` allocated it.
        unsafe {
            let chunk = self.0.read();
            if chunk.mapping.is_none() {
                alloc::dealloc(base, chunk.layout);
            }
        }
    }

    /// Where the chunk's memory starts.
    fn base(self) -> *mut u8 {
        let cells = self.cell(0, self.shape).as_ptr();
        cells.wrapping_sub(Self::prefix(self.shape))
    }

    /// The bytes before the first cell.
    fn prefix(shape: &Shape) -> usize {
        size_of::<Chunk>().next_multiple_of(shape.align)
    }

    /// `shape` is the chunk's; a caller that knows it at compile time saves a load.
    #[inline]
    fn cell(self, slot: usize, shape: &Shape) -> NonNull<u8> {
        debug_assert!(self.shape.slots & 1 << slot != 0);
        // SAFETY: the cell lies within the chunk.
        unsafe { self.0.add(1).byte_add(slot * shape.stride).cast() }
    }

    #[inline]
    fn take_slot(self) -> Option<(Self, u8)> {
        let free = NonZeroU64::new(self.free.get())?;
        self.free.set(without_lowest(free));
        Some((self, free.trailing_zeros() as u8))
    }

    fn used_cells(self) -> impl Iterator<Item = NonNull<u8>> {
        let used = NonZeroU64::new(self.shape.slots & !self.free.get());
        successors(used, |used| without_lowest(*used).try_into().ok())
            .map(move |used| self.cell(used.trailing_zeros() as usize, self.shape))
    }

    #[inline]
    fn is_unused(self) -> bool {
        self.free.get() == self.shape.slots
    }
}

#[inline]
fn without_lowest(bits: NonZeroU64) -> u64 {
    bits.get() & (bits.get() - 1)
}

/// The chunks of one class that have room, besides the current one.
#[derive(Default)]
struct File {
    vacant: Vec<ChunkPtr>,
    spare: Vec<ChunkPtr>,
    /// When one last became spare, by the arena's `clock`.
    used_at: u64,
}

pub(super) struct Arena {
    current: [Cell<Option<ChunkPtr>>; CLASSES],
    /// Grows to the greatest class that has been filed.
    files: RefCell<Vec<File>>,
    /// How many chunks have become unused.
    clock: Cell<u64>,
    chunks: RefCell<Slab<ChunkPtr>>,
    /// How many more bytes may wait in empty chunks.
    spare_room: Cell<usize>,
    freed_bytes: Cell<usize>,
    /// The latest mapping, and how many of its bytes have been handed out.
    latest: RefCell<(Weak<Mapping>, usize)>,
}

impl Arena {
    pub(super) fn new(spare_bytes: usize) -> Self {
        Self {
            current: [const { Cell::new(None) }; CLASSES],
            files: RefCell::default(),
            clock: Cell::new(0),
            chunks: RefCell::default(),
            spare_room: Cell::new(spare_bytes),
            freed_bytes: Cell::new(0),
            latest: RefCell::default(),
        }
    }

    /// A free cell. The caller writes to it at once.
    #[inline(always)]
    pub(super) fn allocate(&self, shape: &'static Shape) -> Block {
        let current = self.current.get(shape.class).and_then(Cell::get);
        let (chunk, slot) = match current.and_then(ChunkPtr::take_slot) {
            Some(taken) => taken,
            None => self.take_from_another_chunk(shape),
        };
        Block::new(chunk.cell(slot.into(), shape), slot, shape)
    }

    #[cold]
    fn take_from_another_chunk(&self, shape: &'static Shape) -> (ChunkPtr, u8) {
        let filed = self
            .files
            .borrow_mut()
            .get_mut(shape.class)
            .and_then(|file| file.vacant.pop().or_else(|| self.take_spare(file)));
        let chunk = match filed {
            Some(chunk) => chunk,
            None => {
                let chunk = ChunkPtr::create(shape, self);
                chunk
                    .index_in_chunks
                    .set(self.chunks.borrow_mut().insert(chunk));
                self.freed_bytes
                    .update(|bytes| bytes.saturating_sub(chunk.layout.size()));
                chunk
            }
        };
        if let Some(current) = self.current.get(shape.class) {
            if let Some(full) = current.replace(Some(chunk)) {
                full.when_unused.set(shape.slots);
            }
            chunk.when_unused.set(0);
        }
        chunk.take_slot().expect("a vacant chunk has a free cell")
    }

    /// Finds room for a chunk of `size` bytes, unless it belongs on the heap.
    fn cut_from_mapping(&self, shape: &Shape, size: usize) -> Option<(Rc<Mapping>, NonNull<u8>)> {
        if shape.class == ALONE || self.chunks.borrow().len() < HEAP_CHUNKS {
            return None;
        }
        let mut latest = self.latest.borrow_mut();
        let (mapping, offset) = match latest.0.upgrade() {
            Some(mapping) if latest.1 + size <= Mapping::BYTES => (mapping, latest.1),
            _ => (Rc::new(Mapping::new()?), 0),
        };
        *latest = (
            Rc::downgrade(&mapping),
            (offset + size).next_multiple_of(CHUNK_ALIGN),
        );
        // SAFETY: the chunk fits, since a pooled one is far smaller than a fresh mapping.
        let base = unsafe { mapping.start().add(offset) };
        Some((mapping, base))
    }

    /// # Safety
    ///
    /// `block` came from this arena, and nothing uses it again.
    #[inline(always)]
    pub(super) unsafe fn free(&self, block: Block) {
        let offset = usize::from(block.index) * block.shape.stride;
        // SAFETY: this is the inverse of `ChunkPtr::cell`.
        let chunk = ChunkPtr(unsafe { block.start.sub(offset).cast::<Chunk>().sub(1) });
        let free = chunk.free.replace(chunk.free.get() | 1 << block.index);
        if free == 0 || chunk.free.get() == chunk.when_unused.get() {
            self.refile(chunk);
        }
    }

    /// Files a chunk that has just stopped being full, or become empty.
    #[cold]
    fn refile(&self, chunk: ChunkPtr) {
        if chunk.when_unused.get() == 0 {
            return;
        }
        let class = chunk.shape.class;
        if class == ALONE {
            return self.destroy(chunk);
        }
        let files = &mut *self.files.borrow_mut();
        files.resize_with(files.len().max(class + 1), File::default);
        let file = &mut files[class];
        // A pooled chunk has several cells, so it cannot go from full to empty at once.
        if !chunk.is_unused() {
            chunk.index_in_vacant.set(file.vacant.len());
            return file.vacant.push(chunk);
        }
        let index = chunk.index_in_vacant.get();
        file.vacant.swap_remove(index);
        if let Some(moved) = file.vacant.get(index) {
            moved.index_in_vacant.set(index);
        }
        file.used_at = self.clock.replace(self.clock.get() + 1);
        // The stalest class makes way, or one burst would take the room from all later ones.
        while self.spare_room.get() < chunk.layout.size() {
            let holders = files.iter_mut().filter(|file| !file.spare.is_empty());
            let stalest = holders.min_by_key(|file| file.used_at);
            match stalest.filter(|file| file.spare[0].shape.class != class) {
                Some(file) => self.destroy(self.take_spare(file).expect("it has one")),
                None => return self.destroy(chunk),
            }
        }
        self.spare_room.update(|room| room - chunk.layout.size());
        files[class].spare.push(chunk);
    }

    fn take_spare(&self, file: &mut File) -> Option<ChunkPtr> {
        let chunk = file.spare.pop()?;
        self.spare_room.update(|room| room + chunk.layout.size());
        Some(chunk)
    }

    /// `chunk` is unused, and in no list but `chunks`.
    fn destroy(&self, chunk: ChunkPtr) {
        self.chunks.borrow_mut().remove(chunk.index_in_chunks.get());
        self.freed_bytes.update(|bytes| bytes + chunk.layout.size());
        // SAFETY: it is empty and in no list.
        unsafe { chunk.destroy() };
        // The bar rises with the number of chunks, which pays for sorting them.
        if self.freed_bytes.get() >= TRIM_BYTES.max(self.chunks.borrow().len() << 10) {
            self.freed_bytes.set(0);
            self.discard_gaps();
        }
    }

    /// Gives back the pages between chunks, so that one lasting task does not hold a whole mapping.
    fn discard_gaps(&self) {
        let mut chunks = Vec::from_iter(self.chunks.borrow().iter().map(|(_, chunk)| *chunk));
        chunks.sort_unstable_by_key(|chunk| chunk.0);
        let owner = |chunk: &ChunkPtr| chunk.mapping.as_ref().map(Rc::as_ptr);
        for group in chunks.chunk_by(|left, right| owner(left) == owner(right)) {
            let Some(mapping) = &group[0].mapping else {
                continue;
            };
            let mut gap = 0;
            for chunk in group {
                let offset = chunk.base().addr() - mapping.start().addr().get();
                mapping.discard(gap..offset);
                gap = offset + chunk.layout.size();
            }
            mapping.discard(gap..Mapping::BYTES);
        }
    }

    /// Lends the cells in use to `visit`, which must neither allocate nor free one.
    pub(super) fn with_cells<R>(
        &self,
        visit: impl FnOnce(&mut dyn Iterator<Item = NonNull<u8>>) -> R,
    ) -> R {
        let chunks = self.chunks.borrow();
        visit(&mut chunks.iter().flat_map(|(_, chunk)| chunk.used_cells()))
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for chunk in self.chunks.get_mut().drain() {
            // SAFETY: an arena's owner outlives every usable pointer to its cells.
            unsafe { chunk.destroy() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_stride_that_fits_and_keeps_alignment() {
        let mut strides = [None; CLASSES];
        for size in (8..=LARGEST_POOLED).step_by(4) {
            let (class, stride) = class_of(size);
            assert_eq!(*strides[class].get_or_insert(stride), stride);
            assert!(size <= stride && stride <= size + size / 8 + 4);
            assert!(stride.trailing_zeros() >= size.trailing_zeros());
        }
    }
}
