//! A job that is data and not a closure, so that a thread can serve several with one system call.

use std::panic::Location;
use std::sync::Arc;

use super::RemoteJoinHandle;
use super::job::JobCell;

/// A question of type `Q`, whose handle waits for a `T`. Its holder must claim it.
pub(crate) struct Request<Q, T>(Arc<JobCell<Q, T>>);

impl<Q: Send + 'static, T: Send + 'static> Request<Q, T> {
    pub(crate) fn new(question: Q) -> (Self, RemoteJoinHandle<T>) {
        // Only the holder of the request can serve it, so there is nothing to launch.
        let cell = JobCell::new(question, Location::caller(), drop);
        (Self(cell.clone()), RemoteJoinHandle::new(cell))
    }

    /// Takes the question, and with it the duty to answer. `None` if the handle has withdrawn it.
    pub(crate) fn claim(&self) -> Option<Q> {
        self.0.claim()
    }

    pub(crate) fn answer(self, answer: T) {
        self.0.progress.finish(Ok(answer));
    }
}
