//! A stack on the heap, of values that differ in type and never move.
//!
//! ```text
//!  chunks                                     next
//!    |      +-------------------------------------------------+
//!    v      |                                                 v
//!  [ Chunk -+ | free | Frame, value | Frame, value ]        [ Chunk | free ... ]
//!                      ^     |        ^
//!                     top    +-below--+
//! ```
//!
//! Frames grow down from the end of a chunk, so the top frame's address is also where the free room
//! ends. Chunks grow in size, and all are kept until the stack is dropped, as a `Vec` keeps its capacity.
//! That a level costs no allocation is what the row `generators/walk-bushy` pays for.
//!
//! # Invariants
//!
//! 1. **Live frames.** Each frame from `top` down lies in its `chunk` and owns its value, which is
//!    pinned until [`Stack::pop`] drops it.
//! 2. **Free room.** Nothing lives between the top frame and the head of its chunk, nor in any later
//!    chunk.

#![allow(unsafe_code)]

use alloc::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use core::pin::Pin;
use core::ptr::NonNull;

/// Holds about seven small levels, and allocators have a fast path for blocks up to this size.
const FIRST_CHUNK: usize = 1024;

/// With 2, the chunks add up to twice the largest. That is just where glibc gives freed memory back to
/// the system, so each deep walk would fault it all in again.
const GROWTH: usize = 3;

/// Bounds the room that goes unused. Only a value that needs more gets more.
const LARGEST_CHUNK: usize = 32 << 20;

/// The head of an allocation of `size` bytes.
struct Chunk {
    size: usize,
    next: Chunks,
}

/// Owns a list of chunks.
struct Chunks(Option<NonNull<Chunk>>);

impl Chunks {
    /// The first chunk that has room for `frame` when empty, and the frame's place in it.
    ///
    /// A chunk that has to be added is of at least `size` bytes.
    #[inline(never)]
    fn find_room(&mut self, frame: Layout, size: usize) -> (NonNull<Chunk>, NonNull<u8>) {
        let chunk = *self.0.get_or_insert_with(|| {
            let needed = size_of::<Chunk>() + frame.size() + frame.align();
            let (size, next) = (size.max(needed), Chunks(None));
            let layout = chunk_layout(size);
            // SAFETY: the size is not zero.
            let chunk = NonNull::new(unsafe { alloc(layout) }.cast());
            let chunk = chunk.unwrap_or_else(|| handle_alloc_error(layout));
            // SAFETY: the block is new, and is large enough and aligned for a head.
            unsafe { chunk.write(Chunk { size, next }) };
            chunk
        });
        // SAFETY: this list owns the chunk, and the reference covers only its head.
        let head = unsafe { &mut *chunk.as_ptr() };
        match place_below(chunk.addr().get() + head.size, chunk, frame) {
            Some(place) => (chunk, place),
            None => head.find_room_after(frame),
        }
    }
}

impl Chunk {
    #[inline]
    fn find_room_after(&mut self, frame: Layout) -> (NonNull<Chunk>, NonNull<u8>) {
        let size = self.size.saturating_mul(GROWTH).min(LARGEST_CHUNK);
        self.next.find_room(frame, size)
    }
}

impl Drop for Chunks {
    #[inline]
    fn drop(&mut self) {
        while let Some(chunk) = self.0.take() {
            // SAFETY: this list owns the chunk, which was allocated with this layout.
            unsafe {
                self.0 = (*chunk.as_ptr()).next.0;
                dealloc(chunk.as_ptr().cast(), chunk_layout(chunk.as_ref().size));
            }
        }
    }
}

#[inline]
fn chunk_layout(size: usize) -> Layout {
    Layout::from_size_align(size, align_of::<Chunk>()).expect("the levels do not fit in memory")
}

/// The highest place for `frame` between the head of `chunk` and the address `end`.
#[inline(always)]
fn place_below(end: usize, chunk: NonNull<Chunk>, frame: Layout) -> Option<NonNull<u8>> {
    let start = end.checked_sub(frame.size())? & !(frame.align() - 1);
    if start < chunk.addr().get() + size_of::<Chunk>() {
        return None;
    }
    NonNull::new(chunk.as_ptr().cast::<u8>().with_addr(start))
}

struct Frame<Tag> {
    tag: Tag,
    drop: unsafe fn(&mut Stack<Tag>),
    below: Option<NonNull<Self>>,
    chunk: NonNull<Chunk>,
}

/// The frame comes first, so that nothing of it or its value lies below its address.
#[repr(C)]
struct Filled<Tag, T>(Frame<Tag>, T);

/// Values of any types, each with a `Tag` by which its owner knows the type.
pub(super) struct Stack<Tag> {
    top: Option<NonNull<Frame<Tag>>>,
    chunks: Chunks,
}

impl<Tag> Stack<Tag> {
    #[inline]
    pub(super) const fn new() -> Self {
        Self {
            top: None,
            chunks: Chunks(None),
        }
    }

    pub(super) fn len(&self) -> usize {
        // SAFETY: the frame is live (1: live frames).
        core::iter::successors(self.top, |frame| unsafe { frame.as_ref() }.below).count()
    }

    #[inline(always)]
    pub(super) fn top_tag(&self) -> Option<&Tag> {
        match self.top {
            // SAFETY: the frame is live (1: live frames), and is borrowed with the stack.
            Some(frame) => Some(unsafe { &frame.as_ref().tag }),
            None => None,
        }
    }

    /// # Safety
    ///
    /// The top value is a `T`. For as long as `'t`, it is neither popped nor borrowed again.
    #[inline(always)]
    pub(super) unsafe fn top<'t, T>(&mut self) -> Pin<&'t mut T> {
        // SAFETY: the value is live and pinned (1: live frames). Pushing touches only its frame.
        unsafe {
            let filled = self.top.unwrap_unchecked().cast::<Filled<Tag, T>>();
            Pin::new_unchecked(&mut (*filled.as_ptr()).1)
        }
    }

    /// Puts what `make` gives on top. Making it last lets a large value be built where it stays.
    ///
    /// # Safety
    ///
    /// What `T` borrows outlives the stack.
    #[inline(always)]
    pub(super) unsafe fn push<T>(&mut self, tag: Tag, make: impl FnOnce() -> T) {
        let layout = Layout::new::<Filled<Tag, T>>();
        let below = self.top;
        let (chunk, place) = match below {
            None => self.chunks.find_room(layout, FIRST_CHUNK),
            Some(top) => {
                // SAFETY: the frame is live (1: live frames).
                let mut chunk = unsafe { top.as_ref() }.chunk;
                match place_below(top.addr().get(), chunk, layout) {
                    Some(place) => (chunk, place),
                    // SAFETY: this stack owns the chunk, and the reference covers only its head.
                    None => unsafe { chunk.as_mut() }.find_room_after(layout),
                }
            }
        };
        let frame = Frame {
            tag,
            drop: Self::pop::<T>,
            below,
            chunk,
        };
        let filled = place.cast::<Filled<Tag, T>>().as_ptr();
        // SAFETY: the place is aligned, large enough and unused (2: free room).
        unsafe {
            (&raw mut (*filled).1).write(make());
            (&raw mut (*filled).0).write(frame);
        }
        self.top = Some(place.cast());
    }

    /// Drops the top value.
    ///
    /// # Safety
    ///
    /// It is a `T`.
    #[inline(always)]
    pub(super) unsafe fn pop<T>(&mut self) {
        // SAFETY: the frame is live (1: live frames). It is unlinked first, so its value is dropped
        // once even if that panics, and nothing can be pushed over it meanwhile.
        unsafe {
            let filled = self.top.unwrap_unchecked().cast::<Filled<Tag, T>>();
            self.top = (*filled.as_ptr()).0.below;
            filled.drop_in_place();
        }
    }

    fn clear(&mut self) {
        while let Some(top) = self.top {
            // SAFETY: the frame is live (1: live frames), and has the `pop` for its value's type.
            unsafe { (top.as_ref().drop)(self) };
        }
    }
}

impl<Tag> Drop for Stack<Tag> {
    fn drop(&mut self) {
        /// Carries on after a destructor that panics.
        struct ClearOnDrop<'a, Tag>(&'a mut Stack<Tag>);

        impl<Tag> Drop for ClearOnDrop<'_, Tag> {
            fn drop(&mut self) {
                self.0.clear();
            }
        }

        ClearOnDrop(self).0.clear();
    }
}
