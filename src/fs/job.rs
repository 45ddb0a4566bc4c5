//! A file operation on the blocking threads.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::{RemoteJoinHandle, spawn_blocking};

/// Runs whether it is polled or not, and to its end if it is dropped.
pub(super) struct Job<T>(RemoteJoinHandle<io::Result<T>>);

impl<T: Send + 'static> Job<T> {
    pub(super) fn start(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        Self(spawn_blocking(work))
    }
}

impl<T: Send + 'static> Future for Job<T> {
    type Output = io::Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<T>> {
        let joined = ready!(Pin::new(&mut self.0).poll(context));
        Poll::Ready(joined.unwrap_or_else(|error| Err(io::Error::other(error))))
    }
}
