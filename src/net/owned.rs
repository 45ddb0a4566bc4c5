//! Calls that own their buffer: on the ring where there is one, and on readiness otherwise.
//!
//! On readiness a call touches the socket only while it is polled, and the ring is made to agree:
//!
//! - A receive is on the ring only while it is the socket's one reader. Any other recalls it, and
//!   gets what it had taken.
//! - A send on the ring never waits, and a direct call has it submitted first.
//!
//! They are written out by hand because nested `async fn`s made them several times larger, and a
//! server with many connections finds each one cold in the cache.

use std::io::{self, ErrorKind};
use std::mem::take;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use super::socket::{MioSocket, Received, Socket};
use crate::rt::driver::{SocketOp, WaitEntry};
use crate::sys::poll::Direction;
use crate::sys::socket::{receive_appending, receive_from_appending};

/// Replaces the contents of a buffer, within its capacity.
///
/// If it is dropped, what the ring got for it is left for the socket's next reader.
pub(super) struct Receive<'a, S: MioSocket> {
    socket: &'a Socket<S>,
    operation: Option<SocketOp<'a, S>>,
    /// It is empty while the ring has it.
    buffer: Vec<u8>,
    entry: WaitEntry<'a, S>,
}

impl<'a, S: MioSocket> Receive<'a, S> {
    #[inline]
    pub(super) fn new(socket: &'a Socket<S>, mut buffer: Vec<u8>) -> Self {
        buffer.clear();
        Self {
            socket,
            operation: None,
            buffer,
            entry: socket.source.wait_entry(Direction::Read),
        }
    }

    #[inline]
    pub(super) fn poll(&mut self, context: &Context<'_>) -> Poll<(io::Result<Received>, Vec<u8>)> {
        let socket = self.socket;
        let is_new = self.operation.is_none() && !self.entry.has_waited();
        if is_new && self.buffer.capacity() != 0 && !socket.holds_unread() {
            self.operation = socket
                .source
                .start_receive(&mut self.buffer, S::IS_DATAGRAM);
        }
        if let Some(operation) = &mut self.operation {
            let completion = ready!(operation.poll(context));
            self.operation = None;
            if !completion.did_nothing() {
                let sender = S::IS_DATAGRAM.then(|| completion.sender()).flatten();
                let received = completion.result.map(|count| (count, sender));
                return Poll::Ready((received, completion.buffer));
            }
            self.buffer = completion.buffer;
        }
        self.poll_readiness(context)
    }

    fn poll_readiness(&mut self, context: &Context<'_>) -> Poll<(io::Result<Received>, Vec<u8>)> {
        let (socket, buffer) = (self.socket, &mut self.buffer);
        let received = if buffer.capacity() == 0 {
            let reason = "the buffer has no room to receive into; use `Vec::with_capacity`";
            Err(io::Error::new(ErrorKind::InvalidInput, reason))
        } else {
            ready!(self.entry.poll(context, |_| try_receive(socket, buffer)))
        };
        Poll::Ready((received, take(buffer)))
    }
}

impl<S: MioSocket> Drop for Receive<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(completion) = self.operation.as_mut().and_then(|it| it.cancel()) {
            self.socket.keep_for_next_reader(completion);
        }
    }
}

/// Fills an empty buffer without waiting.
#[inline]
fn try_receive<S: MioSocket>(socket: &Socket<S>, buffer: &mut Vec<u8>) -> io::Result<Received> {
    if socket.has_unread() {
        buffer.resize(buffer.capacity(), 0);
        let received = socket.read_unread(buffer, false);
        buffer.truncate(received.as_ref().map_or(0, |(count, _)| *count));
        received
    } else if S::IS_DATAGRAM {
        let socket = socket.get();
        let (count, sender) = socket.call(|it| receive_from_appending(it, buffer))?;
        Ok((count, sender.as_socket()))
    } else {
        let count = socket.get().call(|it| receive_appending(it, buffer))?;
        Ok((socket.note_read(count, buffer.capacity()), None))
    }
}

/// Sends from a buffer, which it gives back unchanged.
struct Transmit<'a, S: MioSocket> {
    socket: &'a Socket<S>,
    operation: Option<SocketOp<'a, S>>,
    sent: usize,
    /// It is empty while the ring has it.
    buffer: Vec<u8>,
    entry: WaitEntry<'a, S>,
}

impl<'a, S: MioSocket> Transmit<'a, S> {
    #[inline]
    fn new(socket: &'a Socket<S>, buffer: Vec<u8>) -> Self {
        Self {
            socket,
            operation: None,
            sent: 0,
            buffer,
            entry: socket.source.wait_entry(Direction::Write),
        }
    }

    /// Makes one send, to `target` or else to the peer.
    #[inline]
    fn poll_once(
        &mut self,
        context: &Context<'_>,
        target: Option<&SocketAddr>,
    ) -> Poll<(io::Result<usize>, Vec<u8>)> {
        let result = ready!(self.poll_send(context, target));
        Poll::Ready((result, take(&mut self.buffer)))
    }

    #[inline]
    fn poll_all(&mut self, context: &Context<'_>) -> Poll<(io::Result<()>, Vec<u8>)> {
        let result = loop {
            if self.operation.is_none() && self.sent >= self.buffer.len() {
                break Ok(());
            }
            match ready!(self.poll_send(context, None)) {
                Ok(0) => break Err(ErrorKind::WriteZero.into()),
                Ok(count) => self.sent += count,
                Err(error) => break Err(error),
            }
        };
        Poll::Ready((result, take(&mut self.buffer)))
    }

    #[inline]
    fn poll_send(
        &mut self,
        context: &Context<'_>,
        target: Option<&SocketAddr>,
    ) -> Poll<io::Result<usize>> {
        if self.operation.is_none() && !self.entry.has_waited() {
            self.operation = (self.socket.source).start_send(&mut self.buffer, self.sent, target);
        }
        if let Some(operation) = &mut self.operation {
            let completion = ready!(operation.poll(context));
            self.operation = None;
            let did_nothing = completion.did_nothing();
            self.buffer = completion.buffer;
            if !did_nothing {
                return Poll::Ready(completion.result);
            }
        }
        let bytes = &self.buffer[self.sent..];
        self.entry.poll(context, |_| match target {
            Some(target) => self
                .socket
                .after_sends()
                .call(|it| it.send_to(bytes, &(*target).into())),
            None => self.socket.try_write(bytes),
        })
    }
}

impl<S: MioSocket> Socket<S> {
    /// A receive for a caller that needs no sender.
    #[inline]
    pub(super) fn receive_owned(
        &self,
        buffer: Vec<u8>,
    ) -> impl Future<Output = (io::Result<usize>, Vec<u8>)> {
        let mut receive = Receive::new(self, buffer);
        std::future::poll_fn(move |context| {
            let (received, buffer) = ready!(receive.poll(context));
            Poll::Ready((received.map(|(count, _)| count), buffer))
        })
    }

    #[inline]
    pub(super) fn send_owned(
        &self,
        buffer: Vec<u8>,
        target: Option<SocketAddr>,
    ) -> impl Future<Output = (io::Result<usize>, Vec<u8>)> {
        let mut transmit = Transmit::new(self, buffer);
        std::future::poll_fn(move |context| transmit.poll_once(context, target.as_ref()))
    }

    #[inline]
    pub(super) fn send_all_owned(
        &self,
        buffer: Vec<u8>,
    ) -> impl Future<Output = (io::Result<()>, Vec<u8>)> {
        let mut transmit = Transmit::new(self, buffer);
        std::future::poll_fn(move |context| transmit.poll_all(context))
    }
}
