//! A synchronous writer on a fiber, as a `Send` stream of chunks.
//!
//! The writer fills a chunk of its own with no lock, and passes it through a slot that holds one.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, Write};
use std::mem;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use futures_core::{FusedFuture, FusedStream, Stream};

use super::fiber::start;
use crate::remote::RemoteJoinHandle;
use crate::stackful::Site;
use crate::sys::primitives::{Mutex, lock};
use crate::task::{AbortOnDrop, yield_now};
use crate::wait::{Form, wait_as};

const CHUNK: usize = 32 * 1024;

/// Makes a `Send` stream of the bytes that `body` writes, such as for `axum::body::Body::from_stream`.
///
/// `body` runs as one given to [`fiber`](super::fiber()) does. It gets at most 64 KiB ahead of the
/// stream's consumer, and then its write waits. Small writes are gathered into chunks, so it needs
/// no `BufWriter`. What it has written is sent when it flushes, waits for anything, or returns.
///
/// # Errors
///
/// An error that `body` returns, or its panic, is the last item, after all that it wrote. The lack
/// of a stack is an error too, so a response that was cut short never looks whole.
///
/// # Cancelling
///
/// Dropping the stream, as a server does when its client goes, cancels the fiber. Its write then
/// fails with an error that holds [`Cancelled`](crate::Cancelled). Giving up on one `next` loses
/// no bytes.
///
/// # Examples
///
/// ```
/// use futures::TryStreamExt;
/// use twoply::compat::tokio::stream_from;
///
/// let chunks = tokio::runtime::Runtime::new()?.block_on(async {
///     let body = stream_from(|writer| Ok(serde_json::to_writer(writer, &[1, 2, 3])?));
///     body.try_collect::<Vec<_>>().await
/// })?;
/// assert_eq!(chunks.concat(), b"[1,2,3]");
/// # std::io::Result::Ok(())
/// ```
#[track_caller]
pub fn stream_from<F>(body: F) -> StreamFrom
where
    F: FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
{
    let slot = Arc::new(Mutex::new(Slot::default()));
    let (writers_slot, site) = (slot.clone(), Location::caller());
    let fiber = start(move || {
        let outbox = Rc::new(Outbox {
            chunk: RefCell::default(),
            slot: writers_slot,
        });
        let mut writer = Writer(outbox.clone(), site);
        // If the slot is full, the fiber is polled once it is free, and then suspends again.
        let on_suspend = move |cx: &Context<'_>| _ = outbox.poll_send(cx);
        (move || body(&mut writer), Some(on_suspend))
    });
    StreamFrom {
        slot,
        fiber,
        error: None,
    }
}

#[derive(Default)]
struct Slot {
    chunk: Vec<u8>,
    /// The consumer while the chunk is empty, and otherwise the writer.
    waiter: Option<Waker>,
}

/// Swaps `chunk` with the slot's, once exactly one of the two is empty.
fn poll_exchange(slot: &Mutex<Slot>, chunk: &mut Vec<u8>, cx: &Context<'_>) -> Poll<()> {
    // A waker's code does not run under the lock.
    let waker = cx.waker().clone();
    let mut slot = lock(slot);
    if slot.chunk.is_empty() == chunk.is_empty() {
        let _earlier = slot.waiter.replace(waker);
        drop(slot);
        return Poll::Pending;
    }
    mem::swap(&mut slot.chunk, chunk);
    let other_side = slot.waiter.take();
    drop(slot);
    other_side.into_iter().for_each(Waker::wake);
    Poll::Ready(())
}

struct Outbox {
    chunk: RefCell<Vec<u8>>,
    slot: Arc<Mutex<Slot>>,
}

impl Outbox {
    fn poll_send(&self, cx: &Context<'_>) -> Poll<()> {
        match &mut *self.chunk.borrow_mut() {
            chunk if chunk.is_empty() => Poll::Ready(()),
            chunk => poll_exchange(&self.slot, chunk, cx),
        }
    }
}

/// However the writer ends, this comes before its result, which wakes the consumer.
impl Drop for Outbox {
    fn drop(&mut self) {
        let rest = self.chunk.get_mut();
        match &mut lock(&self.slot).chunk {
            chunk if chunk.is_empty() => mem::swap(chunk, rest),
            chunk => chunk.append(rest),
        }
    }
}

/// Its waits are reported at the call of `stream_from`.
struct Writer(Rc<Outbox>, Site);

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.chunk.borrow().len() == CHUNK {
            self.flush()?;
            self.0.chunk.borrow_mut().reserve_exact(CHUNK);
        }
        let mut chunk = self.0.chunk.borrow_mut();
        let count = bytes.len().min(CHUNK - chunk.len());
        chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        // A consumer on another thread may always keep up. Without a yield, this fiber would then
        // keep its thread from the others, and never hear that it is cancelled.
        wait_as(yield_now(), Form::Try, self.1, Ok, Err)?;
        let send = poll_fn(|cx| self.0.poll_send(cx));
        Ok(wait_as(send, Form::Try, self.1, Ok, Err)?)
    }
}

/// The stream that [`stream_from`] makes. It is fused, and its chunks are never empty.
#[must_use = "dropping the stream cancels its fiber"]
pub struct StreamFrom {
    slot: Arc<Mutex<Slot>>,
    fiber: AbortOnDrop<RemoteJoinHandle<io::Result<()>>>,
    /// How the fiber failed, until the chunk before that has been taken.
    error: Option<io::Error>,
}

impl Stream for StreamFrom {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut chunk = Vec::new();
        while poll_exchange(&self.slot, &mut chunk, cx).is_pending() {
            if self.fiber.is_terminated() {
                return Poll::Ready(self.error.take().map(Err));
            }
            let outcome = ready!(Pin::new(&mut self.fiber).poll(cx));
            self.error = outcome.map_or_else(|error| Some(error.into()), Result::err);
        }
        Poll::Ready(Some(Ok(chunk.into())))
    }
}

impl FusedStream for StreamFrom {
    fn is_terminated(&self) -> bool {
        self.fiber.is_terminated() && self.error.is_none() && lock(&self.slot).chunk.is_empty()
    }
}

impl_debug!(StreamFrom, |this| (this.fiber.status()));
