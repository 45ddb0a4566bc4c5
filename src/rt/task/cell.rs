//! The typed part of a task: its body, then its result.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::arena::Shape;
use super::header::{DOOMED, Header, JOINABLE, RUNNING, TaskPtr};
use super::join_error::{Failure, after_destructor_panicked, catch_and_clear, contain, discard};
use crate::stackful::Shortcut;

/// What a cell is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Async,
    Fiber,
    /// Stands in for the future given to `block_on`.
    Root,
    /// Carries work in from other threads.
    Mailbox,
    /// Answers questions from other threads, and so cannot end a deadlock.
    Monitor,
}

impl Role {
    pub(crate) const fn is_spawned_by_user(self) -> bool {
        matches!(self, Self::Async | Self::Fiber)
    }
}

/// What a task runs: a future that may also fail to start.
pub(crate) trait Body: 'static {
    type Output: 'static;
    const ROLE: Role;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Self::Output, Failure>>;

    /// The started fiber, if all that `poll` would do while that is pending is to poll it.
    fn shortcut(self: Pin<&mut Self>) -> Option<Shortcut<'_>> {
        None
    }

    /// Called on a fiber's body just before it is dropped unfinished.
    fn prepare_to_cancel(self: Pin<&mut Self>) {}

    /// Asked only of fibers.
    fn waiting_at(&self) -> Option<&'static Location<'static>> {
        None
    }
}

impl<F: Future + 'static> Body for F {
    type Output = F::Output;
    const ROLE: Role = Role::Async;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<F::Output, Failure>> {
        Future::poll(self, cx).map(Ok)
    }
}

/// Sizes a cell. The header's flags tell what is in it (invariant 6).
#[repr(C)]
union Stage<B: Body> {
    body: ManuallyDrop<B>,
    output: ManuallyDrop<B::Output>,
    failure: ManuallyDrop<Failure>,
}

#[repr(C)]
struct TaskCell<B: Body> {
    header: Header,
    stage: Stage<B>,
}

pub(super) struct Vtable {
    /// Polls the body; the caller has set `RUNNING`.
    pub(super) poll: unsafe fn(TaskPtr),
    /// Borrows the body for as long as the caller holds `RUNNING`.
    pub(super) shortcut: unsafe fn(TaskPtr) -> Option<Shortcut<'static>>,
    /// Drops the body and completes the task; the caller has set `RUNNING`.
    pub(super) cancel: unsafe fn(TaskPtr),
    /// Drops the result, which the caller owns.
    pub(super) discard: unsafe fn(TaskPtr),
    /// Reads the body, which must be there and not running.
    pub(super) waiting_at: unsafe fn(TaskPtr) -> Option<&'static Location<'static>>,
    pub(super) shape: Shape,
    pub(super) role: Role,
}

impl Vtable {
    #[inline(always)]
    pub(super) const fn of<B: Body>() -> &'static Self {
        const {
            &Self {
                poll: poll::<B>,
                shortcut: shortcut::<B>,
                cancel: cancel::<B>,
                discard: discard_result::<B::Output>,
                waiting_at: waiting_at::<B>,
                shape: Shape::of(Layout::new::<TaskCell<B>>()),
                role: B::ROLE,
            }
        }
    }
}

/// Where a cell keeps a `T` that is its body, output or failure: straight after the header.
#[inline(always)]
pub(super) fn stage<T>(task: TaskPtr) -> *mut T {
    let offset = size_of::<Header>().next_multiple_of(align_of::<T>());
    task.0.as_ptr().wrapping_byte_add(offset).cast()
}

/// Moves the result out.
///
/// # Safety
///
/// The task has finished with a result of type `T`, which is not read again.
#[inline]
pub(super) unsafe fn read_result<T>(task: TaskPtr) -> Result<T, Failure> {
    // SAFETY: `DOOMED` tells which is there.
    unsafe {
        if task.has(DOOMED) {
            Err(stage::<Failure>(task).read())
        } else {
            Ok(stage::<T>(task).read())
        }
    }
}

unsafe fn poll<B: Body>(task: TaskPtr) {
    let waker = task.borrowed_waker();
    let mut cx = Context::from_waker(&waker);
    // SAFETY: the body is there, never moves, and is ours while `RUNNING` (invariant 6).
    let poll = |body: &mut *mut B| unsafe { Pin::new_unchecked(&mut **body) }.poll(&mut cx);
    // SAFETY: as above. After a panic, nothing below uses the body.
    let clear = |body: &mut *mut B| unsafe { body.drop_in_place() };
    // SAFETY: still `RUNNING`, and the body is there unless it panicked.
    unsafe {
        match catch_and_clear(&mut stage::<B>(task), poll, clear) {
            Ok(Poll::Pending) => task.change(0, RUNNING),
            Ok(Poll::Ready(result)) => finish::<B>(task, result),
            Err(panic) => fail::<B>(task, panic),
        }
    }
}

/// As `store_result`, kept out of the way of the poll.
#[cold]
unsafe fn fail<B: Body>(task: TaskPtr, panic: Failure) {
    // SAFETY: passed on to the caller.
    unsafe { store_result::<B>(task, Err(panic)) }
}

unsafe fn shortcut<B: Body>(task: TaskPtr) -> Option<Shortcut<'static>> {
    // SAFETY: as in `poll`.
    unsafe { Pin::new_unchecked(&mut *stage::<B>(task)) }.shortcut()
}

unsafe fn cancel<B: Body>(task: TaskPtr) {
    if B::ROLE == Role::Fiber {
        // SAFETY: as in `poll`.
        contain(|| unsafe { Pin::new_unchecked(&mut *stage::<B>(task)) }.prepare_to_cancel());
    }
    // SAFETY: the caller has set `RUNNING`.
    unsafe { finish::<B>(task, Err(Failure::CANCELLED)) }
}

/// Replaces the body, which the caller holds by `RUNNING`, with its result.
#[inline(always)]
unsafe fn finish<B: Body>(task: TaskPtr, mut result: Result<B::Output, Failure>) {
    let body = stage::<B>(task);
    // SAFETY: the body is ours, and is not used again even if its destructor panics.
    let dropped = catch_unwind(AssertUnwindSafe(|| unsafe { body.drop_in_place() }));
    if let Err(payload) = dropped {
        result = after_destructor_panicked(result, Failure::panicked(payload));
    }
    // SAFETY: the body has just gone.
    unsafe { store_result::<B>(task, result) }
}

/// Completes a task that the caller holds by `RUNNING`, and whose body has been dropped.
#[inline(always)]
unsafe fn store_result<B: Body>(task: TaskPtr, result: Result<B::Output, Failure>) {
    if !B::ROLE.is_spawned_by_user() {
        let internal = &task.core().internal;
        internal.set(internal.get() - 1);
    }
    let failed = result.is_err();
    // Read only now, because the destructors above may have dropped the handle.
    if task.has(JOINABLE) {
        // SAFETY: the stage is empty, and is sized and aligned for both.
        unsafe {
            match result {
                Ok(output) => stage::<B::Output>(task).write(output),
                Err(failure) => stage::<Failure>(task).write(failure),
            }
        }
    } else {
        discard(result);
    }
    // SAFETY: the stage is as invariant 6 has it.
    unsafe { task.complete(failed) }
}

unsafe fn discard_result<T>(task: TaskPtr) {
    // SAFETY: the caller owns the result, and the vtable was made for `T`.
    discard(unsafe { read_result::<T>(task) });
}

unsafe fn waiting_at<B: Body>(task: TaskPtr) -> Option<&'static Location<'static>> {
    // An async body may hold unique borrows of itself, so it is not even looked at.
    if B::ROLE != Role::Fiber {
        return None;
    }
    // SAFETY: the caller has checked that the body is there and not running.
    unsafe { (*stage::<B>(task)).waiting_at() }
}
