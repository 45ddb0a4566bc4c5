//! The typed part of a child: its future and its result.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::child::{Child, ChildPtr, State};
use super::{depth, waker};
use crate::rt::task::arena::Shape;
use crate::rt::task::join_error::{after_destructor_panicked, catch_and_clear};
use crate::rt::task::{Failure, heap};

/// Sizes a child. It holds the future until `FINISHED`, and then the result while `HAS_RESULT`.
/// One that only wakers keep holds the loan of its memory.
#[repr(C)]
struct ChildCell<T, F>(Child, Stage<T, F>);

#[repr(C)]
union Stage<T, F> {
    future: ManuallyDrop<F>,
    result: ManuallyDrop<Result<T, Failure>>,
    loan: ManuallyDrop<heap::Loan>,
}

pub(super) struct Vtable {
    /// Polls the future, or drops it if the child is aborted, and says whether there is a result
    /// now. The caller is the `Owner`, and has set `RUNNING` on a child that has not finished.
    pub(super) run: unsafe fn(ChildPtr) -> bool,
    /// Drops the result, under the conditions of [`ChildPtr::take_result`].
    pub(super) discard: unsafe fn(ChildPtr),
    pub(super) shape: Shape,
}

/// Allocates the child that `header` makes from the vtable and the index of the block.
#[inline(always)]
pub(super) fn allocate<T, F: Future<Output = Result<T, Failure>>>(
    future: F,
    header: impl FnOnce(&'static Vtable, u8) -> Child,
) -> ChildPtr {
    let vtable = const {
        &Vtable {
            run: run::<T, F>,
            discard: discard::<T>,
            shape: Shape::of(Layout::new::<ChildCell<T, F>>()),
        }
    };
    let block = heap::allocate(&vtable.shape);
    let child = ChildPtr(block.start.cast());
    // SAFETY: the block is ours, and has the cell's shape.
    unsafe {
        child.0.write(header(vtable, block.index));
        child.stage::<F>().write(future);
    }
    child
}

impl ChildPtr {
    /// Where the child keeps a `T` that is its future, result or loan: straight after the header.
    #[inline(always)]
    pub(super) fn stage<T>(self) -> *mut T {
        let offset = size_of::<Child>().next_multiple_of(align_of::<T>());
        self.0.as_ptr().wrapping_byte_add(offset).cast()
    }

    /// Moves the result out, which ends the child's membership.
    ///
    /// # Safety
    ///
    /// The child `HAS_RESULT`, its output is a `T`, and the caller holds a reference and is its
    /// handle or its `Owner` (invariant 1, owned use).
    #[inline(always)]
    pub(super) unsafe fn take_result<T>(self) -> Result<T, Failure> {
        self.clear(State::HAS_RESULT | State::JOINABLE);
        // SAFETY: the result was there, so the child was a member (invariant 3, members).
        unsafe {
            self.family.as_ref().members.remove(self);
            self.stage::<Result<T, Failure>>().read()
        }
    }
}

unsafe fn run<T, F: Future<Output = Result<T, Failure>>>(child: ChildPtr) -> bool {
    let future = child.stage::<F>();
    // SAFETY: the future is ours while `RUNNING`, and nothing below uses it after this.
    let clear = |future: *mut F| unsafe { future.drop_in_place() };
    let polled = if child.has(State::ABORTED) {
        Ok(Poll::Ready(Err(Failure::CANCELLED)))
    } else {
        let waker = waker::borrowed(child);
        let mut cx = Context::from_waker(&waker);
        // SAFETY: the future never moves, and is ours while `RUNNING`.
        let poll = |future: *mut F| unsafe { Pin::new_unchecked(&mut *future) }.poll(&mut cx);
        catch_and_clear(future, poll, clear)
    };
    let result = match polled {
        Ok(Poll::Pending) => return false,
        Ok(Poll::Ready(result)) => match catch_unwind(AssertUnwindSafe(|| clear(future))) {
            Ok(()) => result,
            Err(payload) => after_destructor_panicked(result, Failure::panicked(payload)),
        },
        Err(panic) => Err(panic),
    };
    if result.is_err() {
        child.set(State::FAILED);
    }
    // SAFETY: the future has gone, and the vtable was made for these types.
    unsafe { child.stage::<Result<T, Failure>>().write(result) };
    true
}

unsafe fn discard<T>(child: ChildPtr) {
    // SAFETY: the caller meets the conditions, and the vtable was made for `T`. The `Owner` keeps
    // the family for as long as a handle can be used.
    let (family, result) = unsafe { (child.family.as_ref(), child.take_result::<T>()) };
    match result {
        // An output may hold the handle of another child, and so on.
        Ok(output) if std::mem::needs_drop::<T>() => depth::descend(|| {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(output))) {
                family.report(Failure::panicked(payload).of_task(child.id));
            }
        }),
        Ok(_) => {}
        Err(failure) => family.report(failure.of_task(child.id)),
    }
}
