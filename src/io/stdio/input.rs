//! Standard input.
//!
//! A blocking thread reads it through std, whose buffer the rest of the program shares. What that
//! thread fetches belongs to the process and not to a handle, so no cancellation can lose it. On Unix
//! the thread is sent only once there are bytes, so a read that is given up takes none later.

use std::collections::VecDeque;
use std::io::{self, BufRead, ErrorKind, Read};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use futures_io::AsyncRead;

use crate::fs::watcher::Patience;
use crate::remote::event::{Event, Listener};
use crate::remote::on_blocking_thread;
use crate::rt::task::poll_budget;
use crate::sys::file::uninterrupted;
use crate::sys::fork::PerProcess;

/// A read of this size is too large for std to buffer, so it leaves nothing behind there.
const LARGE_READ: usize = 64 << 10;
const MOST_FOR_A_READ: usize = 1 << 20;

#[derive(Default)]
struct Shared {
    /// The outcome of a fetch, until readers have taken it all. No bytes is the end of the input.
    fetched: Option<io::Result<VecDeque<u8>>>,
    is_fetching: bool,
    /// The last fetch left bytes in std's buffer, of which the descriptor shows no sign.
    is_buffered: bool,
}

static FETCHED: Event = Event::new();

fn shared() -> MutexGuard<'static, Shared> {
    static SHARED: PerProcess<Mutex<Shared>> = PerProcess::new();
    SHARED.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// The process's standard input, made by [`stdin`].
///
/// It has no buffer of its own: for lines, put it in a [`BufReader`](futures_util::io::BufReader).
///
/// # Cancelling
///
/// A cancelled read loses nothing, even if the handle is dropped: the next read, by any handle on any
/// thread, gets the bytes. It holds up neither `block_on` nor the exit of the process.
pub struct Stdin {
    fetches: Listener,
    patience: Patience,
    #[cfg(unix)]
    watch: crate::fs::Watch,
}

/// A handle on standard input, for reading without blocking the thread.
///
/// ```no_run
/// use futures::io::BufReader;
/// use twoply::prelude::*;
///
/// let mut name = String::new();
/// BufReader::new(twoply::io::stdin()).read_line(&mut name).wait()?;
/// # std::io::Result::Ok(())
/// ```
pub fn stdin() -> Stdin {
    Stdin {
        fetches: Listener::new(&FETCHED),
        patience: Patience::default(),
        #[cfg(unix)]
        watch: Default::default(),
    }
}

super::standard_stream!(Stdin, io::stdin, io::Stdin);

impl Stdin {
    fn poll(&mut self, context: &mut Context<'_>, target: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            if shared().fetched.is_some() {
                ready!(poll_budget(context));
            }
            let mut state = shared();
            if let Some(fetched) = state.fetched.take() {
                let mut bytes = fetched?;
                let count = bytes.read(target);
                state.fetched = (!bytes.is_empty()).then_some(Ok(bytes));
                return Poll::Ready(count);
            }
            let (is_fetching, is_buffered) = (state.is_fetching, state.is_buffered);
            drop(state);
            if !is_fetching && (is_buffered || self.poll_readable(context)?.is_ready()) {
                start_fetch(target.len());
            }
            // Another handle's fetch may bring more than that handle takes.
            ready!(self.fetches.poll(context));
        }
    }

    #[cfg(unix)]
    fn poll_readable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if crate::sys::file::reads_time_out(Self::std()) {
            return Poll::Ready(Ok(()));
        }
        (self.watch).poll(Self::std(), crate::sys::poll::Direction::Read, context)
    }

    /// Only a read can tell.
    #[cfg(windows)]
    fn poll_readable(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if target.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let poll = self.poll(context, target);
        if poll.is_ready() {
            self.fetches.stop_waiting();
            #[cfg(unix)]
            self.watch.stop();
        }
        self.patience.note(poll)
    }
}

/// Has a blocking thread read `length` bytes at most, unless another handle has come first.
fn start_fetch(length: usize) {
    let mut state = shared();
    if state.fetched.is_some() || std::mem::replace(&mut state.is_fetching, true) {
        return;
    }
    drop(state);
    on_blocking_thread(Arc::new(move |permission: io::Result<()>| {
        let has_thread = permission.is_ok();
        let outcome = permission.and_then(|()| uninterrupted(|| fetch(length)));
        *shared() = Shared {
            is_fetching: false,
            is_buffered: matches!(outcome, Ok((_, true))),
            fetched: match outcome {
                // Somebody has made the stream non-blocking, and another reader came first.
                Err(error) if has_thread && error.kind() == ErrorKind::WouldBlock => None,
                outcome => Some(outcome.map(|(bytes, _)| bytes.into())),
            },
        };
        FETCHED.raise();
    }));
}

/// Blocks for some bytes, and says whether std's buffer has more.
fn fetch(length: usize) -> io::Result<(Vec<u8>, bool)> {
    let mut stream = io::stdin().lock();
    if length >= LARGE_READ {
        let mut bytes = vec![0; length.min(MOST_FOR_A_READ)];
        let count = stream.read(&mut bytes)?;
        bytes.truncate(count);
        return Ok((bytes, false));
    }
    let buffered = stream.fill_buf()?;
    let bytes = buffered[..length.min(buffered.len())].to_vec();
    let has_more = bytes.len() < buffered.len();
    stream.consume(bytes.len());
    Ok((bytes, has_more))
}
