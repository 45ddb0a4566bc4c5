//! Fibers: coroutines with a stack of their own, so that ordinary code can suspend from any depth.
//!
//! | to | make | and suspend with |
//! |---|---|---|
//! | produce items | [`generator()`], or [`scoped()`] to borrow | [`Yielder::emit`] |
//! | trade items for inputs | [`coroutine`], [`scoped_coroutine`] | [`Yielder::emit`] |
//! | lend items | [`lending()`], [`scoped_lending`] | [`Lender::lend`] |
//! | fail with `?` | [`try_generator`], [`try_stream`], [`try_lending`] | the same |
//! | be a future | [`awaitable`] | [`wait`](crate::Awaitable::wait) |
//! | be a stream | [`stream`] | both |
//! | take turns by hand | [`Fiber`] | [`suspend()`] |
//!
//! A fiber stays on the thread that made it, and starts when it is first resumed. A panic in it
//! reaches its resumer.
//!
//! # Cancellation
//!
//! Dropping a suspended fiber cancels it for good, and resumes it so that it can clean up. From
//! then on `try_wait`, `try_emit` and `try_suspend` return [`Cancelled`](crate::Cancelled), and
//! `wait`, `emit` and `suspend` unwind the stack. Only the first way works through C frames and
//! under `panic = "abort"`.
//!
//! Clean-up can still [`wait`](crate::Awaitable::wait): it blocks the thread in place.
//!
//! A body that ignores 10,000 errors is unwound. One that [cannot unwind](without_unwinding), or
//! that catches 10,000 unwindings, is leaked along with its stack, and that is reported. A scoped
//! one aborts the process instead.
//!
//! # Thread-bound state
//!
//! `tracing` spans, C++ exceptions, `errno` and the rounding mode follow a fiber across a `wait`,
//! and [`carry`] adds state of your own. All else is shared with the other fibers of the thread,
//! which run while this one is suspended.
//!
//! A [`std::sync::Mutex`] held across a suspension can hang the thread, and a
//! thread-local `RefCell` can panic. Unsafe code that counts on calls ending in the order that they
//! began, as `scoped-tls` and a shared Lua state do, can corrupt memory; so can a fiber that is
//! still suspended inside [`LocalKey::with`](std::thread::LocalKey::with) when its thread ends. No
//! library that switches stacks can rule these out. Do not suspend inside such calls, and use
//! [`NoSuspend`] to make sure.

mod builder;
pub(crate) mod cancel;
mod carrying;
mod context;
mod current;
mod dormant;
mod entry;
mod fallible;
mod fiber;
mod future;
mod generator;
pub(crate) mod leaks;
mod lending;
mod link;
mod parcel;
mod raw;
mod resume;
mod scoped;
#[cfg(unix)]
mod shared;
mod shortcut;
pub(crate) mod stack;
mod suspend;
mod switch;
mod tagged;
mod thread;
mod thread_stack;

pub use builder::Builder;
pub(crate) use context::OwnContext;
pub use context::carry;
pub use current::{
    Current, NoSuspend, current, high_water_mark, remaining_stack, try_current, without_unwinding,
};
pub use fallible::{TryGenerator, TryStream, try_generator, try_stream};
pub use fiber::{Fiber, exit, suspend, try_suspend};
pub use future::{FiberFuture, Stream, awaitable, stream};
pub use generator::{Coroutine, Generator, Yielder, coroutine, generator};
pub use lending::{Lender, Lending, ScopedLending, ScopedTryLending, TryLending};
pub use lending::{lending, scoped_lending, scoped_try_lending, try_lending};
pub use link::FiberId;
pub use scoped::{Scoped, scoped, scoped_coroutine};
#[cfg(unix)]
pub use shared::SharedStack;
pub use thread_stack::on_thread_stack;

pub(crate) use builder::or_panic;
pub(crate) use lending::Loan;
pub(crate) use shortcut::Shortcut;
pub(crate) use suspend::{NoRoute, Route, Site};
