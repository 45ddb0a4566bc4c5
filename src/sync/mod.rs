//! Channels and locks for the tasks and fibers of one thread.
//!
//! Each waiting call is a future: a task awaits it, and a fiber calls
//! [`wait`](crate::Awaitable::wait) on it. Waiters are served in the order they arrived, and one
//! that gives up takes no message, permit or notification with it.
//!
//! | to | use |
//! |---|---|
//! | pass many values to one receiver | [`channel`], or [`unbounded`] for no back-pressure |
//! | pass one value | [`oneshot()`] |
//! | pass every value to every receiver | [`broadcast`] |
//! | share the latest value | [`watch`] |
//! | keep a value across a suspension | [`Mutex`], or [`RwLock`] for many readers |
//! | limit how many do something at once | [`Semaphore`] |
//! | signal an event | [`Notify`] |
//! | ask tasks to stop | [`CancellationToken`] |
//!
//! Nothing here is `Send`, which is why nothing here needs an atomic operation. Share a lock with
//! an [`Rc`](std::rc::Rc). Between threads, use `futures::channel`.
//!
//! ```
//! use twoply::{Awaitable, sync};
//!
//! twoply::block_on(async {
//!     let (sender, mut receiver) = sync::channel(1);
//!     twoply::spawn_fiber(move || {
//!         for word in ["two", "ply"] {
//!             sender.send(word).wait().unwrap();
//!         }
//!     });
//!     assert_eq!(receiver.recv().await, Some("two"));
//!     assert_eq!(receiver.recv().await, Some("ply"));
//!     assert_eq!(receiver.recv().await, None);
//! });
//! ```

pub mod broadcast;
mod cancellation;
mod channel;
mod count;
mod error;
mod lock;
mod macros;
pub mod mpsc;
mod notify;
pub mod oneshot;
mod permits;
mod semaphore;
pub mod watch;

pub use cancellation::{
    CancellationToken, DropGuard, DropGuardRef, WaitForCancellationFuture,
    WaitForCancellationFutureOwned,
};
pub use channel::{
    OwnedPermit, Permit, PermitIterator, PollSender, Receiver, SendTimeoutError, Sender,
    UnboundedReceiver, UnboundedSender, WeakSender, WeakUnboundedSender, channel, unbounded,
};
pub use error::{
    AcquireError, PollSendError, SendError, TryAcquireError, TryLockError, TryRecvError,
    TrySendError,
};
pub use lock::{
    MappedMutexGuard, Mutex, MutexGuard, OwnedMappedMutexGuard, OwnedMutexGuard,
    OwnedRwLockMappedWriteGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard,
};
pub use notify::{Notified, Notify, OwnedNotified};
#[doc(inline)]
pub use oneshot::channel as oneshot;
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
