//! `wait`: what `.await` is to synchronous code.

mod in_place;
#[cfg_attr(feature = "rt", path = "with_runtime.rs")]
#[cfg_attr(not(feature = "rt"), path = "without_runtime.rs")]
mod thread;

use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Instant;

pub use crate::stackful::cancel::Cancelled;
use crate::stackful::cancel::Refusal;
use crate::stackful::{NoRoute, Route, Site};
use in_place::{Scope, wait_in_place};
use thread::block_until;

/// Lets synchronous code wait for any future.
///
/// ```
/// use twoply::Awaitable;
///
/// fn double(n: u32) -> u32 {
///     async { n * 2 }.wait()
/// }
///
/// // On a fiber only that fiber waits. On a plain thread, the thread does.
/// let on_fiber = twoply::block_on(twoply::stackful::awaitable(|| double(21)));
/// assert_eq!(on_fiber, double(21));
/// ```
pub trait Awaitable: IntoFuture {
    /// Returns the future's output, and suspends the caller until there is one.
    ///
    /// The suspension goes to the nearest fiber task, [`awaitable`](crate::stackful::awaitable) or
    /// [`stream`](crate::stackful::stream), and takes along any generators and manual fibers in between. If there
    /// is none, this blocks the thread as [`block_on`](crate::block_on) does. A task of another
    /// runtime looks like a plain thread, so use `stackful::awaitable` there.
    ///
    /// If the fiber is [cancelled](crate::stackful#cancellation), this drops the future and unwinds.
    ///
    /// # Clean-up
    ///
    /// A stack that is cancelled or unwinding cannot be suspended, so clean-up blocks the thread in
    /// place. Timers and I/O go on meanwhile, but no task does.
    ///
    /// - In a destructor during unwinding, this blocks for anything. The process aborts if nothing
    ///   could wake the future, or after ten seconds.
    /// - In a fiber that has been given [`Cancelled`] as an error, it blocks for files,
    ///   [`spawn_blocking`](crate::spawn_blocking) and a second of sleep, and unwinds for anything
    ///   else. It also unwinds after ten seconds in all, where each call counts as 1 ms at least.
    ///
    /// # Panics
    ///
    /// In a future that one of this crate's executors or another `wait` is polling, on a shared
    /// stack, or while a [`NoSuspend`](crate::stackful::NoSuspend) guard is alive.
    #[track_caller]
    fn wait(self) -> Self::Output;

    /// As [`wait`](Self::wait), but reports cancellation as an error.
    ///
    /// # Errors
    ///
    /// If the fiber is cancelled, even if the future is ready. A destructor during unwinding blocks
    /// for files, [`spawn_blocking`](crate::spawn_blocking) and a sleep of up to a second, and gets
    /// the error for anything else that is pending, or after ten seconds.
    ///
    /// A body that ignores 10,000 of these errors is unwound by the next call.
    #[track_caller]
    fn try_wait(self) -> Result<Self::Output, Cancelled>;
}

impl<F: IntoFuture> Awaitable for F {
    #[inline(always)]
    fn wait(self) -> Self::Output {
        // A `Result` would cost a copy of the output.
        let (ready, refused) = (|output| output, |_| unreachable!("a plain wait unwinds"));
        wait_as(self, Form::Plain, Location::caller(), ready, refused)
    }

    #[inline(always)]
    fn try_wait(self) -> Result<Self::Output, Cancelled> {
        wait_as(self, Form::Try, Location::caller(), Ok, Err)
    }
}

/// The kinds of wait, which differ only on a stack that may not be suspended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    Try,
    /// As `Try`, but it is also served in a cancelled fiber that is on its way out by returning.
    TryAsCleanup,
}

/// Every kind of wait. It is reported at `site`, and `ready` or `refused` makes its result.
#[inline(always)]
#[track_caller]
pub(crate) fn wait_as<F: IntoFuture, T>(
    future: F,
    form: Form,
    site: Site,
    ready: impl FnOnce(F::Output) -> T,
    refused: impl FnOnce(Cancelled) -> T,
) -> T {
    #[cfg(windows)]
    let _error = crate::sys::errno::LastError::keep();
    let mut future = pin!(future.into_future());
    let no_route = loop {
        let route = match Route::find(site) {
            Ok(route) => route,
            Err(no_route) => break no_route,
        };
        if let Poll::Ready(output) = route.wait(future.as_mut(), site) {
            return ready(output);
        }
    };
    match without_suspending(future, no_route, form) {
        Ok(output) => ready(output),
        Err(refusal) if form == Form::Plain => refusal.unwind(),
        Err(refusal) => refused(refusal.into_error()),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn without_suspending<F: Future>(
    mut future: Pin<&mut F>,
    no_route: NoRoute,
    form: Form,
) -> Result<F::Output, Refusal> {
    let mut output = None;
    let poll = &mut |context: &mut Context<'_>| {
        let poll = future.as_mut().poll(context);
        poll.map(|ready| output = Some(ready))
    };
    match no_route {
        NoRoute::NoHost => block_until(poll),
        NoRoute::Refused(refusal) => clean_up(poll, refusal, form)?,
    }
    Ok(output.expect("the future was ready"))
}

/// Serves a wait that was refused, if it is part of a clean-up.
#[track_caller]
fn clean_up(
    poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
    refusal: Refusal,
    form: Form,
) -> Result<(), Refusal> {
    let scope = match (form, refusal.is_unwinding()) {
        (Form::Try, false) => return Err(refusal),
        // The body caught the unwinding, and has come back to waiting.
        (Form::Plain, false) if refusal.has_unwound() => return Err(refusal),
        // The alternative is an abort.
        (Form::Plain, true) => Scope::Anything,
        _ => Scope::SureToEnd,
    };
    let Some(spent) = refusal.cleanup_time() else {
        return Err(refusal);
    };
    let start = Instant::now();
    let outcome = wait_in_place(poll, scope, spent);
    refusal.charge(start.elapsed());
    let Err(stall) = outcome else { return Ok(()) };
    if form == Form::Plain {
        refusal.check_stall(stall);
    }
    Err(refusal)
}
