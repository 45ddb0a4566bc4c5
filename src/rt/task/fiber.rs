//! The body of a fiber task.

use std::io;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Body, Failure, Role};
use crate::stackful::{self, FiberFuture, Shortcut};

/// What the body of a fiber task may return: anything but a future.
///
/// `spawn_fiber(|| async { .. })` would make the future and never poll it, so the compiler refuses
/// it with "type annotations needed". Write `spawn(async { .. })`, or drop the `async`. A fiber that
/// is meant to hand a future back, such as a join handle, wraps it: `Some(handle)`.
///
/// Generic code needs no bound for this.
pub trait NotAFuture<Check> {}

// A future matches both, so `Check` cannot be inferred. The error shows the caller's name for it.
impl<T> NotAFuture<()> for T {}
impl<T: Future> NotAFuture<bool> for T {}

/// A closure that becomes a fiber at its first poll, so that a queued task holds no stack.
pub(crate) enum FiberBody<F, T> {
    Queued(F, Option<Box<stackful::Builder>>),
    Started(FiberFuture<T>),
    Failed,
}

/// Makes the fiber. A scope has its own, for a closure that borrows.
pub(super) trait Make<F, T>:
    FnOnce(stackful::Builder, F) -> io::Result<FiberFuture<T>>
{
}

impl<F, T, M: FnOnce(stackful::Builder, F) -> io::Result<FiberFuture<T>>> Make<F, T> for M {}

/// Keeps what few fibers need out of the poll.
#[cold]
#[inline(never)]
fn out_of_line<T>(action: impl FnOnce() -> T) -> T {
    action()
}

impl<F, T> Unpin for FiberBody<F, T> {}

impl<F: FnOnce() -> T, T> FiberBody<F, T> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self::Queued(body, None)
    }

    pub(crate) fn with_builder(body: F, builder: stackful::Builder) -> Self {
        Self::Queued(body, Some(Box::new(builder)))
    }
}

impl<F, T> FiberBody<F, T> {
    #[inline]
    fn start(&mut self, make: impl Make<F, T>) -> Result<(), Failure> {
        if let Self::Queued(body, builder) = std::mem::replace(self, Self::Failed) {
            let fiber = match builder {
                Some(builder) => out_of_line(move || make(*{ builder }, body)),
                None => make(stackful::Builder::new(), body),
            };
            *self = Self::Started(fiber.map_err(Failure::could_not_start)?);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn poll_with(
        &mut self,
        make: impl Make<F, T>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<T, Failure>> {
        if let Self::Queued(..) = self {
            self.start(make)?;
        }
        match self {
            Self::Started(fiber) => Future::poll(Pin::new(fiber), cx).map(Ok),
            _ => unreachable!("a task is not polled after it fails"),
        }
    }

    /// What a closure holds may wait as it is dropped, which it can do only on a fiber.
    pub(super) fn prepare_to_cancel_with(&mut self, make: impl Make<F, T>) {
        if std::mem::needs_drop::<F>() && matches!(self, Self::Queued(..)) {
            // With no stack to be had, the closure has been dropped here instead.
            let _ = self.start(make);
        }
    }

    pub(super) fn place_of_wait(&self) -> Option<&'static Location<'static>> {
        match self {
            Self::Started(fiber) => fiber.waiting_at(),
            _ => None,
        }
    }
}

impl<F: FnOnce() -> T + 'static, T: 'static> Body for FiberBody<F, T> {
    type Output = T;
    const ROLE: Role = Role::Fiber;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, Failure>> {
        // Inlined, the default builder's settings are constants (`tasks/fiber-spawn`).
        self.poll_with(
            #[inline(always)]
            |builder: stackful::Builder, body| builder.awaitable(body),
            cx,
        )
    }

    #[inline]
    fn shortcut(self: Pin<&mut Self>) -> Option<Shortcut<'_>> {
        match self.get_mut() {
            Self::Started(fiber) => Some(fiber.shortcut()),
            _ => None,
        }
    }

    fn prepare_to_cancel(mut self: Pin<&mut Self>) {
        self.prepare_to_cancel_with(stackful::Builder::awaitable);
    }

    fn waiting_at(&self) -> Option<&'static Location<'static>> {
        self.place_of_wait()
    }
}
