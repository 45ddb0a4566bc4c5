//! The fiber behind `reader_from`, which lends the bytes of one write at a time.
//!
//! It is a generator, so that a blocking read needs no executor, and a `wait` in the closure goes
//! wherever one in the reader's caller would. A poll has to stop that `wait`, so it moves the
//! generator into an awaitable until the next write.

use std::io::{self, ErrorKind, Write};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::future::FusedFuture;

use crate::Awaitable;
use crate::stackful::{Builder, FiberFuture, Lender, Loan, OwnContext};

type Writes = Loan<[u8], io::Result<()>>;

pub(super) enum Producer {
    /// The closure has not started, is in a write, or has panicked.
    Suspended(Writes),
    /// A poll has left the closure in a `wait`, or it has panicked in a poll.
    Waiting(FiberFuture<(Writes, Option<io::Result<()>>)>),
    Ended,
    Failed(io::Error),
}

impl Producer {
    #[inline]
    pub(super) fn new(
        builder: Builder,
        body: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'static,
    ) -> io::Result<Self> {
        let start = |lender| body(&mut Writer(lender, OwnContext::enter()));
        Loan::new(builder, start).map(Self::Suspended)
    }

    /// The bytes of the write that the closure is in. There are none unless it is in one.
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Suspended(writes) => writes.item().unwrap_or_default(),
            _ => &[],
        }
    }

    /// Runs the closure to its next write or its end. Fails if the caller's fiber is cancelled.
    #[inline]
    pub(super) fn advance(&mut self) -> io::Result<()> {
        match self {
            Self::Suspended(writes) if !writes.is_finished() => {
                if let Some(result) = writes.advance() {
                    *self = Self::after(result);
                }
                Ok(())
            }
            Self::Waiting(host) if !host.is_terminated() => {
                let (writes, result) = host.try_wait()?;
                *self = result.map_or(Self::Suspended(writes), Self::after);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// As [`advance`](Self::advance), but pending while the closure waits.
    #[inline]
    pub(super) fn poll_advance(&mut self, context: &mut Context<'_>) -> Poll<()> {
        *self = match mem::replace(self, Self::Ended) {
            Self::Suspended(mut writes) if !writes.is_finished() => {
                let host = Builder::new().awaitable(move || {
                    let result = writes.advance();
                    (writes, result)
                });
                host.map_or_else(Self::Failed, Self::Waiting)
            }
            other => other,
        };
        match self {
            Self::Waiting(host) if !host.is_terminated() => {
                Pin::new(host).poll(context).map(|(writes, result)| {
                    *self = result.map_or(Self::Suspended(writes), Self::after);
                })
            }
            _ => Poll::Ready(()),
        }
    }

    #[inline]
    fn after(result: io::Result<()>) -> Self {
        match result {
            Ok(()) => Self::Ended,
            // Readers try again after these, and would do so for ever.
            Err(error)
                if [ErrorKind::Interrupted, ErrorKind::WouldBlock].contains(&error.kind()) =>
            {
                Self::Failed(io::Error::other(error))
            }
            Err(error) => Self::Failed(error),
        }
    }

    /// Says why an advance brought no bytes. A failure is reported every time, never as the end.
    #[cold]
    #[inline]
    pub(super) fn outcome(&mut self) -> io::Result<()> {
        match self {
            Self::Ended => Ok(()),
            Self::Failed(error) => {
                let copy = io::Error::new(error.kind(), error.to_string());
                Err(mem::replace(error, copy))
            }
            Self::Suspended(_) | Self::Waiting(_) => Err(io::Error::other(
                "the closure of `reader_from` has panicked",
            )),
        }
    }
}

struct Writer(Lender<[u8]>, OwnContext);

impl Write for Writer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        // The reader would take no bytes for the end.
        if !bytes.is_empty() {
            self.1.leave_for(|| self.0.try_lend(bytes))?;
        }
        Ok(())
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
