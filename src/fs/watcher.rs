//! One thread that waits on behalf of streams and child processes, where the caller's own driver cannot.
//!
//! It starts at first use, and is apart from the blocking threads: a silent peer takes none of those.

use std::io;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use crate::pool::Pool;
use crate::remote::RemoteJoinHandle;
use crate::rt::context::hold_clock;
use crate::rt::driver::clock;
use crate::sys::fork::PerProcess;
use crate::time::sleep;

/// How long a paused clock waits for a stream's peer. The caller may have given up unnoticed.
const CLOCK_PATIENCE: Duration = Duration::from_secs(1);

/// Has the watcher run a future, which goes on if the handle is dropped.
pub(crate) fn start<F: Future<Output = ()> + 'static>(
    make_future: impl FnOnce() -> F + Send + 'static,
) -> io::Result<RemoteJoinHandle<()>> {
    static WATCHER: PerProcess<Mutex<Option<Pool>>> = PerProcess::new();
    let mut watcher = WATCHER.get().lock().unwrap_or_else(PoisonError::into_inner);
    let pool = match &*watcher {
        Some(pool) => pool,
        None => watcher.insert(Pool::try_new(1).map_err(explain)?),
    };
    let mut handle = pool.spawn(make_future);
    // These wait for a peer, so their callers decide how long a paused clock does.
    handle.holds_clock = false;
    Ok(handle)
}

fn explain(error: io::Error) -> io::Error {
    let cause =
        format!("cannot start the thread that waits for pipes, locks and children: {error}");
    io::Error::new(error.kind(), cause)
}

/// A future that the watcher is running. Dropping this cancels it.
pub(crate) struct Watching(RemoteJoinHandle<()>);

impl Watching {
    pub(crate) fn start<F>(make_future: impl FnOnce() -> F + Send + 'static) -> io::Result<Self>
    where
        F: Future<Output = ()> + 'static,
    {
        start(make_future).map(Self)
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

/// Keeps a paused clock from jumping for the first part of each wait for a stream.
#[derive(Default)]
pub(crate) struct Patience(Option<Watching>);

impl Patience {
    /// Takes note of a poll of the stream, and passes it on.
    #[inline]
    pub(crate) fn note<T>(&mut self, poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if poll.is_ready() {
            self.0 = None;
        } else if self.0.is_none() && clock::is_paused() {
            let hold = hold_clock();
            self.0 = Some(Watching::start(async move || {
                sleep(CLOCK_PATIENCE).await;
                drop(hold);
            })?);
        }
        poll
    }
}
