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
//! | keep a value to oneself across a suspension | [`Mutex`] |
//! | limit how many do something at once | [`Semaphore`] |
//! | signal an event | [`Notify`] |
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

mod channel;
mod error;
pub mod mpsc;
mod mutex;
mod notify;
pub mod oneshot;
mod permits;
mod semaphore;
mod wait_list;

pub use channel::{
    OwnedPermit, Permit, PollSender, Receiver, Sender, UnboundedReceiver, UnboundedSender,
    WeakSender, channel, unbounded,
};
pub use error::{
    AcquireError, PollSendError, SendError, TryAcquireError, TryLockError, TryRecvError,
    TrySendError,
};
pub use mutex::{Mutex, MutexGuard};
pub use notify::{Notified, Notify};
#[doc(inline)]
pub use oneshot::channel as oneshot;
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
