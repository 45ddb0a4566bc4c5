//! Children that borrow, in async code.

use std::panic::Location;

use super::Scope;
use crate::rt::driver::clock;
use crate::rt::task::run_scope;

/// Runs `body` with a [`Scope`], whose children may borrow, and ends when it and they all have.
///
/// The future polls the children itself, in the order that they are woken, so it works on any
/// executor, and they see its task-local values. Dropping it cancels them, and those of the scopes
/// inside them, before the drop returns. The [manual](crate::manual::scopes) has more.
///
/// ```
/// use twoply::task;
///
/// let words = ["one", "three"];
/// let mut longest = 0;
/// let first = twoply::block_on(task::scope(async |scope| {
///     scope.spawn(async { longest = words[1].len() });
///     scope.spawn(async { words[0].len() }).await.unwrap()
/// }));
/// assert_eq!((first, longest), (3, 5));
/// ```
///
/// # Panics
///
/// - If `body` panics, once the children have been cancelled.
/// - If a child panics, or finds no stack, and no handle takes that, once the others have ended. A
///   scope that is dropped first passes it on from the drop.
#[track_caller]
pub fn scope<'env, T>(
    body: impl for<'scope> AsyncFnOnce(&'scope Scope<'scope, 'env>) -> T,
) -> impl Future<Output = T> {
    run_scope(body, Location::caller(), clock::now)
}
