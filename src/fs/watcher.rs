//! One thread that waits on behalf of streams, where the caller's own driver cannot.
//!
//! It starts at first use, and is apart from the blocking threads: a silent peer takes none of those.

use std::io;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};

use crate::pool::Pool;
use crate::remote::RemoteJoinHandle;
use crate::sys::fork::PerProcess;

/// A future that the watcher is running. Dropping this cancels it.
pub(super) struct Watching(RemoteJoinHandle<()>);

impl Watching {
    pub(super) fn start<F>(make_future: impl FnOnce() -> F + Send + 'static) -> io::Result<Self>
    where
        F: Future<Output = ()> + 'static,
    {
        static WATCHER: PerProcess<Mutex<Option<Pool>>> = PerProcess::new();
        let mut watcher = WATCHER.get().lock().unwrap_or_else(PoisonError::into_inner);
        let pool = match &*watcher {
            Some(pool) => pool,
            None => watcher.insert(Pool::try_new(1)?),
        };
        Ok(Self(pool.spawn(make_future)))
    }
}

/// However it ends, its caller looks again.
impl Future for Watching {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(context).map(drop)
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.0.abort();
    }
}
