//! Memory for children: each thread keeps some of the blocks that they leave, by size.
//!
//! The `scope-` rows of `benches/peers` pay for this. The arena of tasks does not serve, as a child
//! needs no executor and may be freed by another thread.

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr::NonNull;

use crate::sys::primitives::per_thread;
use crate::sys::thread_end::{Stage, release_at};

/// Sizes go up in steps of this, which is also each kept block's alignment.
const STEP: usize = 16;
/// With no class, the checkers can see a use after free.
const CLASSES: usize = if cfg!(any(twoply_asan, twoply_valgrind)) {
    0
} else {
    64
};
const MOST_BYTES: usize = 4 << 20;

/// A spare block starts with a link to the next.
type Link = Option<NonNull<u8>>;

struct Spare {
    blocks: [Cell<Link>; CLASSES],
    /// How many more bytes may be kept: none until the thread's end is watched, or after it.
    room: Cell<usize>,
    is_watched: Cell<bool>,
}

per_thread! {
    static SPARE: Spare = Spare {
        blocks: [const { Cell::new(None) }; CLASSES],
        room: Cell::new(0),
        is_watched: Cell::new(false),
    };
}

/// The kind of block that holds one type.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    layout: Layout,
    /// It is out of range for a block that is never kept.
    class: usize,
}

impl Shape {
    /// `layout` is not empty.
    pub(super) const fn of(layout: Layout) -> Self {
        let class = (layout.size() - 1) / STEP;
        match Layout::from_size_align((class + 1) * STEP, STEP) {
            Ok(layout_of_class) if layout.align() <= STEP => Self {
                layout: layout_of_class,
                class,
            },
            _ => Self {
                layout,
                class: usize::MAX,
            },
        }
    }

    #[inline(always)]
    pub(super) fn allocate(self) -> NonNull<u8> {
        // SAFETY: the size is not zero.
        let fresh = || NonNull::new(unsafe { alloc(self.layout) });
        (SPARE.with(|spare| spare.take(self)).or_else(fresh))
            .unwrap_or_else(|| handle_alloc_error(self.layout))
    }

    /// # Safety
    ///
    /// `block` came from `allocate` on this shape, on any thread, and is not used again.
    #[inline]
    pub(super) unsafe fn recycle(self, block: NonNull<u8>) {
        SPARE.with(|spare| {
            let room = spare.room.get().checked_sub(self.layout.size());
            // SAFETY: the block is ours, and is large enough for a link.
            unsafe {
                let (Some(list), Some(room)) = (spare.blocks.get(self.class), room) else {
                    spare.watch_for_end();
                    return self.free(block);
                };
                spare.room.set(room);
                block.cast::<Link>().write(list.replace(Some(block)));
            }
        });
    }

    /// As [`recycle`](Self::recycle), but keeps nothing.
    pub(super) unsafe fn free(self, block: NonNull<u8>) {
        // SAFETY: every block of a shape has its layout.
        unsafe { dealloc(block.as_ptr(), self.layout) }
    }
}

impl Spare {
    #[inline(always)]
    fn take(&self, shape: Shape) -> Link {
        let list = self.blocks.get(shape.class)?;
        let block = list.get()?;
        // SAFETY: `recycle` wrote the link.
        list.set(unsafe { block.cast::<Link>().read() });
        self.room.update(|room| room + shape.layout.size());
        Some(block)
    }

    #[inline(never)]
    fn watch_for_end(&self) {
        // Loom's thread-locals are out of reach as its threads end.
        let release = || SPARE.try_with(Self::release).unwrap_or(());
        if !self.is_watched.replace(true) && release_at(Stage::Children, release) {
            self.room.set(MOST_BYTES);
        }
    }

    fn release(&self) {
        for steps in 1..=self.blocks.len() {
            let shape = Shape::of(Layout::array::<u8>(steps * STEP).expect("it is small"));
            while let Some(block) = self.take(shape) {
                // SAFETY: it has left the list of its shape.
                unsafe { shape.free(block) };
            }
        }
        self.room.set(0);
    }
}
