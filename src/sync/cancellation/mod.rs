//! A request to stop, which spreads down a tree.

mod drop_guard;
mod future;

use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};

pub use drop_guard::{DropGuard, DropGuardRef};
pub use future::{WaitForCancellationFuture, WaitForCancellationFutureOwned};

use crate::rt::waiting::tree::Handle;
use future::{UntilCancelled, Wait};

/// Asks any number of tasks and fibers to stop, each at a point of its own choosing.
///
/// Clones are the same token. A [child](Self::child_token) is cancelled with its parent, but not
/// the other way round. Dropping a token cancels nothing, and does not part its children from its
/// parent.
///
/// # Examples
///
/// ```
/// use twoply::sync::CancellationToken;
///
/// twoply::block_on(async {
///     let shutdown = CancellationToken::new();
///     let work = std::future::pending::<()>();
///     let worker = twoply::spawn(shutdown.child_token().run_until_cancelled_owned(work));
///     shutdown.cancel();
///     assert_eq!(worker.await.unwrap(), None);
/// });
/// ```
#[derive(Clone)]
pub struct CancellationToken(Handle);

impl CancellationToken {
    /// Makes a token that has no parent and is not cancelled.
    #[inline]
    pub fn new() -> Self {
        Self(Handle::new(None))
    }

    /// Makes a token that is cancelled when this one is, or has been.
    #[inline]
    pub fn child_token(&self) -> Self {
        Self(Handle::new(Some(&self.0)))
    }

    /// Cancels this token and its descendants for good, and then wakes all who wait for them.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether this token or an ancestor has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the token is cancelled. Dropping the future changes nothing.
    #[inline]
    pub fn cancelled(&self) -> WaitForCancellationFuture<'_> {
        WaitForCancellationFuture(Wait::new(self))
    }

    /// As [`cancelled`](Self::cancelled), for a future that can move into another task.
    #[inline]
    pub fn cancelled_owned(self) -> WaitForCancellationFutureOwned {
        WaitForCancellationFutureOwned(Wait::new(self))
    }

    /// Gives the output of `future`, or drops it and gives `None` once the token is cancelled.
    ///
    /// If the token is cancelled from the start, `future` is never polled. After that it is polled
    /// first, so its output wins a tie.
    #[inline]
    pub fn run_until_cancelled<F: IntoFuture>(
        &self,
        future: F,
    ) -> impl Future<Output = Option<F::Output>> {
        UntilCancelled::new(self, future.into_future())
    }

    /// As [`run_until_cancelled`](Self::run_until_cancelled), for a future that can be spawned.
    #[inline]
    pub fn run_until_cancelled_owned<F: IntoFuture>(
        self,
        future: F,
    ) -> impl Future<Output = Option<F::Output>> {
        UntilCancelled::new(self, future.into_future())
    }

    /// Makes a guard that cancels the token when it is dropped.
    pub fn drop_guard(self) -> DropGuard {
        DropGuard::new(self)
    }

    /// As [`drop_guard`](Self::drop_guard), for a guard that borrows the token.
    pub fn drop_guard_ref(&self) -> DropGuardRef<'_> {
        DropGuardRef::new(self)
    }
}

impl Default for CancellationToken {
    fn default() -> Self {
        Self::new()
    }
}

/// A token equals only its clones.
impl PartialEq for CancellationToken {
    fn eq(&self, other: &Self) -> bool {
        self.0.address() == other.0.address()
    }
}

impl Eq for CancellationToken {}

impl Hash for CancellationToken {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.address().hash(state);
    }
}

impl UnwindSafe for CancellationToken {}
impl RefUnwindSafe for CancellationToken {}

impl_debug!(CancellationToken, |this| { is_cancelled: this.is_cancelled() });
