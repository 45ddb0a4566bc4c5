//! The thread's own arena, for what needs no executor: children, waiters, tokens and `oneshot`s.
//!
//! Freed blocks first go on a short list for their size, which is quicker than the arena's bitmaps.
//!
//! 1. *Used*: the thread's heap lasts while it has users: each block that is out of its arena, and
//!    the thread until it ends. From then on no block is kept on a list.
//! 2. *Lent*: only its thread touches a heap's arena. A block that another thread may free is
//!    exchanged for a [`Loan`], which keeps the memory, and comes back through `returned`.
//! 3. *Lasting*: a block finds its heap through thread-locals, so there is a heap only where those
//!    keep their values through all of a thread's destructors.

#![allow(unsafe_code)]

use std::alloc::{alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::arena::{Arena, Block, CLASSES, Shape};
use crate::sys::primitives::per_thread;
use crate::sys::thread_end::{Stage, release_at};

per_thread! {
    /// Null, or one `Arc` count.
    static HEAP: Cell<*const Heap> = Cell::new(ptr::null());
    static LISTS: Lists = Lists {
        heads: [const { Cell::new(None) }; CLASSES],
        room: Cell::new(0),
    };
}

/// The lists hold this much. If more is freed a burst is ending, and they are emptied and left so
/// until the next allocation, since scattered blocks would keep their chunks from going back.
const RECENT_BYTES: usize = 256 << 10;
/// A small child is half as large again as a small task, so as many of each are kept.
const SPARE_BYTES: usize = super::arena::SPARE_BYTES / 2 * 3;

type Link = Option<NonNull<Recent>>;

struct Lists {
    heads: [Cell<Link>; CLASSES],
    /// How many more bytes they may take.
    room: Cell<usize>,
}

/// `LocalKey::with` is not inlined for a larger closure.
#[inline(always)]
fn lists() -> &'static Lists {
    // SAFETY: they have no destructor, and the reference cannot leave the thread.
    unsafe { &*LISTS.with(ptr::from_ref) }
}

/// What a block holds while it is on a list.
struct Recent {
    next: Link,
    index: u8,
}

struct Heap {
    arena: Arena,
    users: Cell<usize>,
    /// The thread is still a user.
    is_held: Cell<bool>,
    /// A shape of each class that has been allocated.
    shapes: [Cell<Option<&'static Shape>>; CLASSES],
    is_keeping: Cell<bool>,
    returned: Mutex<Vec<Block>>,
    has_returned: AtomicBool,
}

/// Targets such as windows-gnu and Android free even a thread-local that has no destructor, among
/// those that have one, and it then starts afresh. Stable Rust cannot ask, so these are known not to.
const THREAD_LOCALS_LAST: bool = cfg!(any(
    all(target_os = "linux", not(target_env = "ohos")),
    all(target_env = "msvc", target_vendor = "pc"),
    target_os = "macos",
    target_os = "freebsd",
));

/// The allocator serves the rest. Valgrind would see no use after free, and loom's thread-locals
/// are out of reach as its threads end.
#[inline(always)]
fn is_served(shape: &Shape) -> bool {
    shape.is_pooled() && THREAD_LOCALS_LAST && !cfg!(any(twoply_valgrind, twoply_loom))
}

/// The shape is at least as large and aligned as two pointers.
#[inline(always)]
pub(super) fn allocate(shape: &'static Shape) -> Block {
    let (start, index) = take_recent(shape).unwrap_or_else(|| allocate_afresh(shape));
    Block::new(start, index, shape)
}

#[inline(always)]
fn take_recent(shape: &Shape) -> Option<(NonNull<u8>, u8)> {
    let class = is_served(shape).then_some(shape.class)?;
    let block = lists().heads[class].get()?;
    // SAFETY: `free` wrote this.
    let Recent { next, index } = unsafe { block.read() };
    lists().heads[class].set(next);
    lists().room.update(|room| room + shape.stride);
    Some((block.cast(), index))
}

#[cold]
fn allocate_afresh(shape: &'static Shape) -> (NonNull<u8>, u8) {
    if !is_served(shape) {
        // SAFETY: no shape is empty.
        let start = NonNull::new(unsafe { alloc(shape.layout()) });
        return (
            start.unwrap_or_else(|| handle_alloc_error(shape.layout())),
            0,
        );
    }
    // SAFETY: the pointer is null or counted.
    let heap = unsafe { HEAP.with(Cell::get).as_ref().unwrap_or_else(|| &*create()) };
    if !heap.is_keeping.get() && heap.is_held.get() {
        heap.is_keeping.set(true);
        lists().room.set(RECENT_BYTES);
    }
    heap.shapes[shape.class].set(Some(shape));
    heap.users.update(|users| users + 1);
    let block = heap.arena.allocate(shape);
    (block.start, block.index)
}

/// # Safety
///
/// `block` came from `allocate` on this thread, is not lent, and is not used again.
#[inline(always)]
pub(super) unsafe fn free(
    Block {
        start,
        index,
        shape,
    }: Block,
) {
    // SAFETY: the block is ours, and has room for a `Recent`.
    unsafe {
        if !is_served(shape) {
            return dealloc(start.as_ptr(), shape.layout());
        }
        let Some(left) = lists().room.get().checked_sub(shape.stride) else {
            return free_for_good(start, index, shape);
        };
        lists().room.set(left);
        let next = lists().heads[shape.class].replace(Some(start.cast()));
        start.cast().write(Recent { next, index });
    }
}

/// As [`free`], for a block that the heap serves.
#[cold]
unsafe fn free_for_good(start: NonNull<u8>, index: u8, shape: &'static Shape) {
    let heap = HEAP.with(Cell::get);
    // SAFETY: the block is a user of the thread's heap.
    unsafe {
        if (*heap).is_keeping.get() {
            (*heap).stop_keeping();
        }
        (*heap).arena.free(Block::new(start, index, shape));
        remove_user(heap);
    }
}

impl Heap {
    /// Empties the lists. This is the thread's heap, and the caller is one of its users.
    #[cold]
    fn stop_keeping(&self) {
        for shape in self.shapes.iter().filter_map(Cell::get) {
            while let Some((start, index)) = take_recent(shape) {
                // SAFETY: it came from this arena, and has left its list.
                unsafe { self.arena.free(Block::new(start, index, shape)) };
                self.users.update(|users| users - 1);
            }
        }
        self.is_keeping.set(false);
        lists().room.set(0);
    }
}

#[cold]
fn create() -> *const Heap {
    // SAFETY: the thread is a user until then.
    let is_held = release_at(Stage::Heap, || unsafe {
        let heap = HEAP.with(Cell::get);
        (*heap).is_held.set(false);
        (*heap).stop_keeping();
        remove_user(heap);
    });
    #[expect(clippy::arc_with_non_send_sync, reason = "shared as *lent* allows")]
    let heap = Arc::into_raw(Arc::new(Heap {
        arena: Arena::new(SPARE_BYTES),
        users: Cell::new(is_held.into()),
        is_held: Cell::new(is_held),
        shapes: [const { Cell::new(None) }; CLASSES],
        is_keeping: Cell::new(false),
        returned: Mutex::default(),
        has_returned: AtomicBool::new(false),
    }));
    HEAP.with(|own| own.set(heap));
    heap
}

/// `heap` is the thread's, and the caller is one of its users.
#[inline(always)]
unsafe fn remove_user(heap: *const Heap) {
    // SAFETY: the heap is there until its last user goes.
    unsafe {
        (*heap).users.update(|users| users - 1);
        if (*heap).users.get() == 0 {
            drop(Arc::from_raw(HEAP.with(|own| own.replace(ptr::null()))));
        }
    }
}

/// Frees the blocks that have come back from loans.
#[inline]
pub(super) fn take_back() {
    // SAFETY: the pointer is null or counted.
    let heap = unsafe { HEAP.with(Cell::get).as_ref() };
    if let Some(heap) = heap.filter(|heap| heap.has_returned.load(Relaxed)) {
        let mut returned = heap.returned.lock().unwrap_or_else(PoisonError::into_inner);
        heap.has_returned.store(false, Relaxed);
        for block in std::mem::take(&mut *returned) {
            // SAFETY: `Loan::free` had the block from this heap, and is done with it.
            unsafe { heap.arena.free(block) };
        }
    }
}

/// The right to free one block from any thread, even after its own has ended.
pub(super) struct Loan(Option<Arc<Heap>>);

impl Loan {
    /// # Safety
    ///
    /// `block` came from `allocate` on this thread, and is not lent yet.
    pub(super) unsafe fn of(block: Block) -> Self {
        take_back();
        // SAFETY: the block is a user of the thread's heap, and stops being one here.
        Self(is_served(block.shape).then(|| unsafe {
            let heap = HEAP.with(Cell::get);
            Arc::increment_strong_count(heap);
            remove_user(heap);
            Arc::from_raw(heap)
        }))
    }

    /// # Safety
    ///
    /// This is the loan of `block`, which is not used again.
    pub(super) unsafe fn free(self, block: Block) {
        let Some(heap) = self.0 else {
            // SAFETY: the allocator served it, so any thread will do.
            return unsafe { free(block) };
        };
        let mut returned = heap.returned.lock().unwrap_or_else(PoisonError::into_inner);
        returned.push(block);
        heap.has_returned.store(true, Relaxed);
    }
}
