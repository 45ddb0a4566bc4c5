//! A request to stop, which spreads down a tree.

mod drop_guard;
mod future;
mod tree;

use std::fmt;
use std::future::poll_fn;
use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Poll;

pub use drop_guard::{DropGuard, DropGuardRef};
pub use future::{WaitForCancellationFuture, WaitForCancellationFutureOwned};

use tree::Node;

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
pub struct CancellationToken(Rc<Node>);

impl CancellationToken {
    /// Makes a token that has no parent and is not cancelled.
    #[inline]
    pub fn new() -> Self {
        Self::counted(Node::new(None))
    }

    /// Makes a token that is cancelled when this one is, or has been.
    #[inline]
    pub fn child_token(&self) -> Self {
        Self::counted(Node::new(Some(&self.0)))
    }

    #[inline]
    fn counted(node: Rc<Node>) -> Self {
        node.handles.add();
        Self(node)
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
        WaitForCancellationFuture::new(self)
    }

    /// As [`cancelled`](Self::cancelled), for a future that can move into another task.
    #[inline]
    pub fn cancelled_owned(self) -> WaitForCancellationFutureOwned {
        WaitForCancellationFutureOwned::new(self)
    }

    /// Gives the output of `future`, or drops it and gives `None` once the token is cancelled.
    ///
    /// If the token is cancelled from the start, `future` is never polled. After that it is polled
    /// first, so its output wins a tie.
    pub async fn run_until_cancelled<F: IntoFuture>(&self, future: F) -> Option<F::Output> {
        let mut cancelled = self.cancelled();
        if self.is_cancelled() {
            cancelled.await;
            return None;
        }
        let mut future = pin!(future.into_future());
        poll_fn(|cx| match future.as_mut().poll(cx) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => Pin::new(&mut cancelled).poll(cx).map(|()| None),
        })
        .await
    }

    /// As [`run_until_cancelled`](Self::run_until_cancelled), for a future that can be spawned.
    pub async fn run_until_cancelled_owned<F: IntoFuture>(self, future: F) -> Option<F::Output> {
        self.run_until_cancelled(future).await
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

impl Clone for CancellationToken {
    #[inline]
    fn clone(&self) -> Self {
        Self::counted(self.0.clone())
    }
}

impl Drop for CancellationToken {
    #[inline]
    fn drop(&mut self) {
        if self.0.handles.remove() {
            self.0.unlink();
        }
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
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for CancellationToken {}

impl Hash for CancellationToken {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl UnwindSafe for CancellationToken {}
impl RefUnwindSafe for CancellationToken {}

impl fmt::Debug for CancellationToken {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CancellationToken")
            .field("is_cancelled", &self.is_cancelled())
            .finish()
    }
}
