//! Settings for a new fiber, and constructors that report failure.

use std::io;

use super::fiber::Fiber;
use super::future::{FiberFuture, Stream};
use super::generator::{Coroutine, Generator, Yielder};
use super::link::FiberKind;
use super::raw::Raw;
use super::stack::DEFAULT_SIZE;

/// Makes any kind of fiber with a name or stack size of its own, and reports failure as an error.
///
/// ```
/// use twoply::stackful::Builder;
///
/// let mut numbers = Builder::new()
///     .name("numbers")
///     .stack_size(64 * 1024)
///     .generator(|mut y| y.emit(1))?;
/// assert_eq!(numbers.next(), Some(1));
/// # std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// Each constructor fails if the system cannot provide the stack. The error names the limit.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(super) name: Option<Box<str>>,
    pub(super) stack_size: usize,
    pub(super) measure_stack: bool,
}

impl Builder {
    /// Starts from no name and a stack of 1 MiB.
    #[inline]
    pub const fn new() -> Self {
        Self {
            name: None,
            stack_size: DEFAULT_SIZE,
            measure_stack: false,
        }
    }

    /// Names the fiber, for [`current`](super::current()) and the report of a stack overflow.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into().into_boxed_str());
        self
    }

    /// Sets the size of the stack in bytes. It is rounded up to a power of two, 32 KiB at least.
    ///
    /// Only the pages that the fiber touches take up memory.
    #[inline]
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = bytes;
        self
    }

    /// Makes the fiber's [`high_water_mark`](super::high_water_mark) available.
    ///
    /// The fiber then gets an untouched stack from the system, which takes microseconds, in place
    /// of a used one from the pool. It keeps every page that it touches until it ends, even when idle.
    #[inline]
    pub fn measure_stack(mut self, measure: bool) -> Self {
        self.measure_stack = measure;
        self
    }

    /// As [`Fiber::new`].
    #[inline]
    pub fn fiber(self, body: impl FnOnce() + 'static) -> io::Result<Fiber> {
        Raw::new(self, FiberKind::Manual, |_, ()| body()).map(Fiber::from_raw)
    }

    /// As [`generator`](super::generator()).
    #[inline]
    pub fn generator<Y, F>(self, body: F) -> io::Result<Generator<Y>>
    where
        Y: 'static,
        F: FnOnce(Yielder<Y>) + 'static,
    {
        Raw::new(self, FiberKind::Generator, |port, ()| body(Yielder(port))).map(Coroutine)
    }

    /// As [`coroutine`](super::coroutine).
    #[inline]
    pub fn coroutine<Y, In, R, F>(self, body: F) -> io::Result<Coroutine<Y, In, R>>
    where
        Y: 'static,
        In: 'static,
        R: 'static,
        F: FnOnce(Yielder<Y, In>, In) -> R + 'static,
    {
        let body = |port, first| body(Yielder(port), first);
        Raw::new(self, FiberKind::Generator, body).map(Coroutine)
    }

    /// As [`stream`](super::stream).
    #[inline]
    pub fn stream<Y, F>(self, body: F) -> io::Result<Stream<Y>>
    where
        Y: 'static,
        F: FnOnce(Yielder<Y>) + 'static,
    {
        Raw::new(self, FiberKind::Host, |port, ()| body(Yielder(port))).map(Stream)
    }

    /// As [`awaitable`](super::awaitable).
    #[inline]
    pub fn awaitable<T, F>(self, body: F) -> io::Result<FiberFuture<T>>
    where
        T: 'static,
        F: FnOnce() -> T + 'static,
    {
        Raw::new(self, FiberKind::Host, |_, ()| body()).map(FiberFuture)
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T>(made: io::Result<T>) -> T {
    #[cold]
    #[track_caller]
    fn fail(error: io::Error) -> ! {
        panic!("could not make a fiber: {error}; `stackful::Builder` returns this as an error")
    }

    match made {
        Ok(made) => made,
        Err(error) => fail(error),
    }
}
