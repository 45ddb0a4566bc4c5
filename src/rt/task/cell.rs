//! The typed part of a task: its body, then its result.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::mem::{ManuallyDrop, offset_of};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::arena::Shape;
use super::header::{Header, State, TaskPtr};
use super::join_error::{Failure, after_destructor_panicked, catch_and_clear, contain, discard};
use crate::stackful::Shortcut;

/// What a cell is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Async,
    Fiber,
    /// Stands in for the future given to `block_on`.
    Root,
    /// Does a chore for the layer above. No dump shows it, and its wakers cannot end a deadlock.
    Internal,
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

/// Follows a task from inside its cell, and outlasts the body. `()` follows nothing.
pub(crate) trait Observer<T>: Sized + 'static {
    /// Whether `resuming` and `suspended` are to be called.
    const SEES_POLLS: bool = false;
    /// Whether `finished` is to be called. If not, the observer is never dropped.
    const SEES_END: bool = true;

    /// Comes before each poll, perhaps twice. Returning `false` the first time cancels the task.
    fn resuming(&mut self) -> bool {
        true
    }

    /// Comes after each poll that leaves the task pending.
    fn suspended(&mut self, _task: &Waker) {}

    /// Comes once the body has been dropped. Taking the result keeps it from the `Join`.
    #[inline(always)]
    fn finished(self, _result: &mut Option<Result<T, Failure>>) {}
}

impl<T> Observer<T> for () {
    const SEES_END: bool = false;
}

/// Sizes a cell. The header's flags tell what is in it (invariant 6, stage).
#[repr(C)]
union Stage<B: Body> {
    body: ManuallyDrop<B>,
    output: ManuallyDrop<B::Output>,
    failure: ManuallyDrop<Failure>,
}

#[repr(C)]
struct TaskCell<B: Body, O> {
    header: Header,
    stage: Stage<B>,
    observer: O,
}

type ShortcutFn = unsafe fn(TaskPtr) -> Option<Shortcut<'static>>;

pub(super) struct Vtable {
    /// Polls the body; the caller has set `RUNNING`.
    pub(super) poll: unsafe fn(TaskPtr),
    /// Borrows the body for as long as the caller holds `RUNNING`.
    pub(super) shortcut: ShortcutFn,
    /// Takes the place of `shortcut` if the observer sees polls. `suspend` or `poll` must follow.
    pub(super) observed_shortcut: Option<ShortcutFn>,
    /// Tells the observer that the task is pending, and clears `RUNNING`.
    pub(super) suspend: unsafe fn(TaskPtr),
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
    pub(super) const fn of<B: Body, O: Observer<B::Output>>() -> &'static Self {
        const {
            &Self {
                poll: poll::<B, O>,
                shortcut: if O::SEES_POLLS {
                    |_| None
                } else {
                    shortcut::<B, O>
                },
                observed_shortcut: if O::SEES_POLLS {
                    Some(shortcut::<B, O>)
                } else {
                    None
                },
                suspend: suspend::<B, O>,
                cancel: cancel::<B, O>,
                discard: discard_result::<B::Output>,
                waiting_at: waiting_at::<B>,
                shape: Shape::of(Layout::new::<TaskCell<B, O>>()),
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

#[inline(always)]
pub(super) fn observer<B: Body, O>(task: TaskPtr) -> *mut O {
    task.0
        .as_ptr()
        .wrapping_byte_add(offset_of!(TaskCell<B, O>, observer))
        .cast()
}

/// Moves the result out.
///
/// # Safety
///
/// The task has finished with a result of type `T`, which is not read again.
#[inline]
pub(super) unsafe fn read_result<T>(task: TaskPtr) -> Result<T, Failure> {
    // SAFETY: `FAILED` tells which is there.
    unsafe {
        if task.has(State::FAILED) {
            Err(stage::<Failure>(task).read())
        } else {
            Ok(stage::<T>(task).read())
        }
    }
}

unsafe fn poll<B: Body, O: Observer<B::Output>>(task: TaskPtr) {
    // SAFETY: the caller has set `RUNNING`, which makes the observer ours (invariant 6, stage).
    unsafe {
        if O::SEES_POLLS && !(*observer::<B, O>(task)).resuming() {
            return cancel::<B, O>(task);
        }
    }
    let waker = task.borrowed_waker();
    let mut cx = Context::from_waker(&waker);
    // SAFETY: the body is there, never moves, and is ours while `RUNNING` (invariant 6, stage).
    let poll = |body: *mut B| unsafe { Pin::new_unchecked(&mut *body) }.poll(&mut cx);
    // SAFETY: the body is still ours. After a panic, nothing below uses the body.
    let clear = |body: *mut B| unsafe { body.drop_in_place() };
    // SAFETY: the task is still `RUNNING`, and the body is there unless it panicked.
    unsafe {
        match catch_and_clear(stage::<B>(task), poll, clear) {
            Ok(Poll::Pending) => suspend::<B, O>(task),
            Ok(Poll::Ready(result)) => finish::<B, O>(task, result),
            Err(panic) => fail::<B, O>(task, panic),
        }
    }
}

#[inline(always)]
unsafe fn suspend<B: Body, O: Observer<B::Output>>(task: TaskPtr) {
    if O::SEES_POLLS {
        // SAFETY: the caller holds `RUNNING`, which makes the observer ours (invariant 6, stage).
        unsafe { &mut *observer::<B, O>(task) }.suspended(&task.borrowed_waker());
    }
    task.clear(State::RUNNING);
}

/// Keeps this use of `store_result` out of the way of the poll.
#[cold]
unsafe fn fail<B: Body, O: Observer<B::Output>>(task: TaskPtr, panic: Failure) {
    // SAFETY: the caller meets the same conditions.
    unsafe { store_result::<B, O>(task, Err(panic)) }
}

unsafe fn shortcut<B: Body, O: Observer<B::Output>>(task: TaskPtr) -> Option<Shortcut<'static>> {
    // SAFETY: the body and the observer are ours while `RUNNING` (invariant 6, stage).
    let (body, observer) = unsafe {
        (
            Pin::new_unchecked(&mut *stage::<B>(task)),
            &mut *observer::<B, O>(task),
        )
    };
    body.shortcut().filter(|_| observer.resuming())
}

unsafe fn cancel<B: Body, O: Observer<B::Output>>(task: TaskPtr) {
    if B::ROLE == Role::Fiber {
        // SAFETY: the body is pinned, and is ours while `RUNNING` (invariant 6, stage).
        contain(|| unsafe { Pin::new_unchecked(&mut *stage::<B>(task)) }.prepare_to_cancel());
    }
    // SAFETY: the caller has set `RUNNING`.
    unsafe { finish::<B, O>(task, Err(Failure::CANCELLED)) }
}

/// Replaces the body, which the caller holds by `RUNNING`, with its result.
#[inline(always)]
unsafe fn finish<B: Body, O: Observer<B::Output>>(
    task: TaskPtr,
    mut result: Result<B::Output, Failure>,
) {
    let body = stage::<B>(task);
    // SAFETY: the body is ours, and is not used again even if its destructor panics.
    let dropped = catch_unwind(AssertUnwindSafe(|| unsafe { body.drop_in_place() }));
    if let Err(payload) = dropped {
        result = after_destructor_panicked(result, Failure::panicked(payload));
    }
    // SAFETY: the body has just gone.
    unsafe { store_result::<B, O>(task, result) }
}

/// Completes a task that the caller holds by `RUNNING`, and whose body has been dropped.
#[inline(always)]
unsafe fn store_result<B: Body, O: Observer<B::Output>>(
    task: TaskPtr,
    result: Result<B::Output, Failure>,
) {
    if !B::ROLE.is_spawned_by_user() {
        let internal = &task.core().internal;
        internal.set(internal.get() - 1);
    }
    let mut result = Some(result);
    if O::SEES_END {
        // SAFETY: the observer is ours, and a finished task has none (invariant 6, stage).
        contain(|| unsafe { observer::<B, O>(task).read() }.finished(&mut result));
    }
    match result {
        None => task.clear(State::JOINABLE),
        // The flag is read only now, because the code above may have dropped the handle.
        Some(result) if !task.has(State::JOINABLE) => discard(result),
        // SAFETY: the stage is empty, and is sized and aligned for an output.
        Some(Ok(output)) => unsafe { stage::<B::Output>(task).write(output) },
        Some(Err(failure)) => {
            task.set(State::FAILED);
            // SAFETY: the stage is empty, and is sized and aligned for a failure.
            unsafe { stage::<Failure>(task).write(failure) }
        }
    }
    // SAFETY: the stage is as invariant 6 (stage) has it.
    unsafe { task.complete() }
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
