//! Children that borrow, in synchronous code.

use std::future::poll_fn;
use std::panic::Location;

use super::FiberScope;
use crate::rt::driver::clock;
use crate::rt::task::run_fiber_scope;
use crate::stackful::Route;
use crate::wait::{Cancelled, Form, wait_as};

/// As [`scope`](super::scope()), on a fiber or a plain thread. Its fibers may borrow too.
///
/// It [waits](crate::Awaitable::wait) until `body` and all the children have ended. `body` runs on a fiber of
/// its own, so that the children run whenever it waits. If the caller is cancelled, so are they all,
/// before the caller unwinds.
///
/// ```
/// use twoply::{Awaitable, task};
///
/// let mut numbers = [1, 2, 3, 4];
/// let (left, right) = numbers.split_at_mut(2);
/// task::fiber_scope(|scope| {
///     scope.spawn(async { right.reverse() });
///     scope.spawn_fiber(|| {
///         task::yield_now().wait();
///         left.reverse();
///     });
/// });
/// assert_eq!(numbers, [2, 1, 4, 3]);
/// ```
///
/// # Panics
///
/// As [`scope`](super::scope()) and [`wait`](crate::Awaitable::wait) do, and if there is no stack for `body`.
#[track_caller]
pub fn fiber_scope<'env, T>(
    body: impl for<'scope> FnOnce(&'scope FiberScope<'scope, 'env>) -> T,
) -> T {
    run(body, Form::Plain).expect("a plain wait unwinds when it is cancelled")
}

/// As [`fiber_scope`], but reports cancellation as [`try_wait`](crate::Awaitable::try_wait) does.
///
/// # Errors
///
/// If the caller's fiber is cancelled. `body` and the children have then been cancelled too.
#[track_caller]
pub fn try_fiber_scope<'env, T>(
    body: impl for<'scope> FnOnce(&'scope FiberScope<'scope, 'env>) -> T,
) -> Result<T, Cancelled> {
    run(body, Form::Try)
}

#[inline(always)]
#[track_caller]
fn run<'env, T>(
    body: impl for<'scope> FnOnce(&'scope FiberScope<'scope, 'env>) -> T,
    form: Form,
) -> Result<T, Cancelled> {
    let site = Location::caller();
    // Where it is wrong to wait, this panics at the caller's line, which the closure cannot.
    _ = Route::find(site);
    run_fiber_scope(body, site, clock::now, |poll| {
        wait_as(poll_fn(poll), form, site, Ok, Err)
    })
}
