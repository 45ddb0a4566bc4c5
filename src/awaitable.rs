//! `wait`: what `.await` is to synchronous code.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use crate::chain::{View, while_polling};
pub use crate::stackful::cancel::Cancelled;
use crate::stackful::cancel::Refusal;
use crate::stackful::{Route, Unmet};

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
    /// # Panics
    ///
    /// In a future that one of this crate's executors or another `wait` is polling, on a shared
    /// stack, or while a [`NoSuspend`](crate::stackful::NoSuspend) guard is alive. In a destructor of a
    /// fiber or task that is unwinding, the future is polled once, and the process aborts if it is
    /// pending.
    #[track_caller]
    fn wait(self) -> Self::Output;

    /// As [`wait`](Self::wait), but reports cancellation as an error.
    ///
    /// # Errors
    ///
    /// If the fiber is cancelled, even if the future is ready. In a destructor during unwinding,
    /// only if the future is pending after one poll.
    #[track_caller]
    fn try_wait(self) -> Result<Self::Output, Cancelled>;
}

impl<F: IntoFuture> Awaitable for F {
    // Calling `try_wait` would put the output through a `Result`, which costs a copy of it.
    #[inline(always)]
    fn wait(self) -> Self::Output {
        let mut future = pin!(self.into_future());
        loop {
            match Route::find() {
                Ok(route) => {
                    if let Poll::Ready(output) = route.poll_or_suspend(future.as_mut()) {
                        return output;
                    }
                }
                Err(unmet) => match without_suspending(future, unmet) {
                    Ok(output) => return output,
                    Err(refusal) => refusal.unwind(),
                },
            }
        }
    }

    #[inline(always)]
    fn try_wait(self) -> Result<Self::Output, Cancelled> {
        let mut future = pin!(self.into_future());
        loop {
            match Route::find() {
                Ok(route) => {
                    if let Poll::Ready(output) = route.poll_or_suspend(future.as_mut()) {
                        return Ok(output);
                    }
                }
                Err(unmet) => {
                    return without_suspending(future, unmet).map_err(Refusal::into_error);
                }
            }
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn without_suspending<F: Future>(future: Pin<&mut F>, unmet: Unmet) -> Result<F::Output, Refusal> {
    let Unmet::Refused(refusal) = unmet else {
        return Ok(block(future));
    };
    let mut context = Context::from_waker(Waker::noop());
    if refusal.is_unwinding()
        && let Poll::Ready(output) = while_polling(|| future.poll(&mut context))
    {
        refusal.waive();
        return Ok(output);
    }
    Err(refusal)
}

#[track_caller]
fn block<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    let mut output = None;
    block_until(&mut |context| {
        let poll = future.as_mut().poll(context);
        poll.map(|ready| output = Some(ready))
    });
    output.expect("the future was ready")
}

/// Not generic, so that each `wait` does not bring a copy of the executor's loop.
#[track_caller]
fn block_until(poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
    let view = View::capture();
    crate::block_on(poll_fn(|context| view.while_polling(|| poll(context))));
}
