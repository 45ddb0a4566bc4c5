//! A join handle that takes its task with it.

use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::FusedFuture;

use super::JoinHandle;
use crate::remote::RemoteJoinHandle;

/// A [`JoinHandle`] or a [`RemoteJoinHandle`] that aborts its task when it is dropped.
///
/// It awaits to the same result, and has the handle's methods. The drop does not wait for the task
/// to end: to do that, call `abort` and await the handle.
///
/// ```
/// use twoply::{block_on, spawn, task::yield_now};
///
/// block_on(async {
///     let heartbeat = spawn(std::future::pending::<()>()).abort_on_drop();
///     let watcher = heartbeat.abort_handle();
///     drop(heartbeat);
///     yield_now().await;
///     assert!(watcher.is_finished());
/// });
/// ```
#[must_use = "dropping this aborts the task"]
pub struct AbortOnDrop<H> {
    /// Only `detach` empties it.
    handle: Option<H>,
    abort: fn(&H),
}

impl<T> JoinHandle<T> {
    /// Makes the handle abort its task when it is dropped.
    pub fn abort_on_drop(self) -> AbortOnDrop<Self> {
        AbortOnDrop {
            handle: Some(self),
            abort: Self::abort,
        }
    }
}

impl<T> RemoteJoinHandle<T> {
    /// Makes the handle [abort](Self::abort) its job when it is dropped.
    pub fn abort_on_drop(self) -> AbortOnDrop<Self> {
        AbortOnDrop {
            handle: Some(self),
            abort: |handle| {
                if !handle.is_finished() {
                    handle.abort();
                }
            },
        }
    }
}

const PRESENT: &str = "the handle stays until it is detached";

impl<H> AbortOnDrop<H> {
    /// Gives back the plain handle, whose task runs on when it is dropped.
    pub fn detach(mut self) -> H {
        self.handle.take().expect(PRESENT)
    }
}

impl<H> Deref for AbortOnDrop<H> {
    type Target = H;

    fn deref(&self) -> &H {
        self.handle.as_ref().expect(PRESENT)
    }
}

impl<H> DerefMut for AbortOnDrop<H> {
    fn deref_mut(&mut self) -> &mut H {
        self.handle.as_mut().expect(PRESENT)
    }
}

impl<H: Future + Unpin> Future for AbortOnDrop<H> {
    type Output = H::Output;

    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<H::Output> {
        Pin::new(&mut **self).poll(cx)
    }
}

impl<H: FusedFuture + Unpin> FusedFuture for AbortOnDrop<H> {
    fn is_terminated(&self) -> bool {
        H::is_terminated(self)
    }
}

impl<H> Drop for AbortOnDrop<H> {
    fn drop(&mut self) {
        self.handle.iter().for_each(self.abort);
    }
}

impl_debug!(AbortOnDrop<H> where [H: std::fmt::Debug], |this| (**this));
