//! A counted pointer into the thread's heap. Its value never moves, and never leaves the thread.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;
use std::rc::Rc;

use super::arena::{Block, Shape};
use super::heap;

/// An [`Rc`] that costs a third as much to make and drop.
pub(crate) struct Pooled<T>(NonNull<Counted<T>>, PhantomData<Rc<T>>);

/// The value comes first, so that the two have one address.
#[repr(C, align(8))]
struct Counted<T> {
    value: T,
    count: Cell<u32>,
    index: u8,
}

impl<T> Pooled<T> {
    const SHAPE: &'static Shape = {
        assert!(size_of::<T>() != 0, "the heap's blocks hold two pointers");
        &Shape::of(Layout::new::<Counted<T>>())
    };

    /// A value that was made beforehand would be built on the stack, and be slow to copy from there.
    #[inline(always)]
    pub(crate) fn new(make: impl FnOnce() -> T) -> Self {
        let Block { start, index, .. } = heap::allocate(Self::SHAPE);
        let counted = start.cast::<Counted<T>>();
        // SAFETY: the block is ours, and has this shape.
        unsafe {
            start.cast::<T>().write(make());
            (&raw mut (*counted.as_ptr()).count).write(Cell::new(1));
            (&raw mut (*counted.as_ptr()).index).write(index);
        }
        Self(counted, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> NonNull<T> {
        self.0.cast()
    }

    #[inline(always)]
    pub(crate) fn is_alone(&self) -> bool {
        self.counted().count.get() == 1
    }

    /// Frees the memory, and drops nothing.
    ///
    /// # Safety
    ///
    /// This is alone, and is neither used nor dropped afterwards.
    #[inline(always)]
    pub(crate) unsafe fn free(&self) {
        // SAFETY: the block is ours, and this is its thread.
        unsafe {
            let index = (*self.0.as_ptr()).index;
            heap::free(Block::new(self.0.cast(), index, Self::SHAPE));
        }
    }

    #[inline(always)]
    fn counted(&self) -> &Counted<T> {
        // SAFETY: we are counted.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Deref for Pooled<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.counted().value
    }
}

impl<T> Clone for Pooled<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        let count = &self.counted().count;
        count.set(count.get().checked_add(1).unwrap_or_else(|| too_many()));
        Self(self.0, PhantomData)
    }
}

#[cold]
fn too_many() -> ! {
    panic!("one token has four billion clones; drop them rather than leaking them")
}

impl<T> Drop for Pooled<T> {
    #[inline(always)]
    fn drop(&mut self) {
        /// Frees the block even if the value's destructor panics.
        struct Free<'a, T>(&'a Pooled<T>);

        impl<T> Drop for Free<'_, T> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: the last pointer is being dropped.
                unsafe { self.0.free() }
            }
        }

        if !self.is_alone() {
            return self.counted().count.update(|count| count - 1);
        }
        let _free = Free(self);
        // SAFETY: nothing else points to the value.
        unsafe { self.as_ptr().drop_in_place() };
    }
}
