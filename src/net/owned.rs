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

use super::socket::{Kind, Received, Socket};
use crate::rt::driver::{Direction, Seat, os};
#[cfg(twoply_ring)]
use {
    super::socket::Salvage,
    crate::rt::driver::{Completion, SocketOp, Ticket},
    crate::rt::task::has_runnable_tasks,
};

/// Replaces the contents of a buffer, within its capacity.
///
/// If it is dropped, what the ring got for it is left for the socket's next reader.
pub(super) struct Receive<'a, S: Kind> {
    socket: &'a Socket<S>,
    #[cfg(twoply_ring)]
    operation: Option<SocketOp<'a, S>>,
    /// Empty while the ring has it.
    buffer: Vec<u8>,
    seat: Seat<'a, S>,
}

impl<'a, S: Kind> Receive<'a, S> {
    #[inline]
    pub(super) fn new(socket: &'a Socket<S>, mut buffer: Vec<u8>) -> Self {
        buffer.clear();
        Self {
            socket,
            #[cfg(twoply_ring)]
            operation: None,
            buffer,
            seat: socket.source.seat(Direction::Read),
        }
    }

    #[inline]
    pub(super) fn poll(&mut self, context: &Context<'_>) -> Poll<(io::Result<Received>, Vec<u8>)> {
        #[cfg(twoply_ring)]
        if let Some(completion) = ready!(self.poll_ring(context)) {
            if !did_nothing(&completion) {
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
            ready!(self.seat.poll(context, |_| try_receive(socket, buffer)))
        };
        Poll::Ready((received, take(buffer)))
    }

    /// Nothing if the receive is not for the ring.
    #[cfg(twoply_ring)]
    #[inline]
    fn poll_ring(&mut self, context: &Context<'_>) -> Poll<Option<Completion>> {
        let socket = self.socket;
        let operation = match &mut self.operation {
            Some(operation) => operation,
            None => {
                let source = &socket.source;
                let is_new = !self.seat.is_taken() && self.buffer.capacity() != 0;
                let is_alone = socket.receiving_on_ring.get().is_none()
                    && !source.has_waiters(Direction::Read);
                if !(is_new && is_alone && !socket.has_salvage() && source.driver().can_use_ring())
                {
                    return Poll::Ready(None);
                }
                // So that the next reader gets as far as recalling this one.
                source.assume_ready(Direction::Read);
                let operation = match S::IS_DATAGRAM {
                    true => SocketOp::receive_from(source, take(&mut self.buffer)),
                    false => SocketOp::receive(source, take(&mut self.buffer)),
                };
                socket.receiving_on_ring.set(operation.ticket());
                self.operation.insert(operation)
            }
        };
        let ticket = operation.ticket();
        let completion = ready!(operation.poll(context));
        socket.end_receive(ticket);
        self.operation = None;
        Poll::Ready(Some(completion))
    }
}

#[cfg(twoply_ring)]
impl<S: Kind> Socket<S> {
    /// If that receive was recalled, another may have its place.
    #[inline]
    fn end_receive(&self, ticket: Option<Ticket>) {
        if self.receiving_on_ring.get() == ticket {
            self.receiving_on_ring.set(None);
        }
    }

    #[inline]
    pub(super) fn recall_receive(&self) {
        if let Some(ticket) = self.receiving_on_ring.take() {
            self.keep_for_next_reader(self.source.driver().recall(ticket));
        }
    }

    #[cold]
    fn keep_for_next_reader(&self, completion: Option<Completion>) {
        if let Some(completion) = completion.filter(|completion| !did_nothing(completion)) {
            let sender = completion.sender();
            let bytes = completion.into_received().map(io::Cursor::new);
            self.salvage
                .replace(Some(Box::new(Salvage { bytes, sender })));
        }
    }
}

#[cfg(twoply_ring)]
impl<S: Kind> Drop for Receive<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(operation) = &mut self.operation {
            self.socket.end_receive(operation.ticket());
            self.socket.keep_for_next_reader(operation.settle());
        }
    }
}

/// Fills an empty buffer without waiting.
#[inline]
fn try_receive<S: Kind>(socket: &Socket<S>, buffer: &mut Vec<u8>) -> io::Result<Received> {
    if socket.has_salvage() {
        buffer.resize(buffer.capacity(), 0);
        let received = socket.read_salvage(buffer, false);
        buffer.truncate(received.as_ref().map_or(0, |(count, _)| *count));
        received
    } else if S::IS_DATAGRAM {
        let socket = socket.get();
        let (count, sender) = socket.call(|it| os::receive_from_appending(it, buffer))?;
        Ok((count, sender.as_socket()))
    } else {
        let count = socket.get().call(|it| os::receive_appending(it, buffer))?;
        Ok((socket.note_read(count, buffer.capacity()), None))
    }
}

/// Sends from a buffer, which it gives back unchanged.
struct Transmit<'a, S: Kind> {
    socket: &'a Socket<S>,
    #[cfg(twoply_ring)]
    operation: Option<SocketOp<'a, S>>,
    sent: usize,
    /// Empty while the ring has it.
    buffer: Vec<u8>,
    seat: Seat<'a, S>,
}

impl<'a, S: Kind> Transmit<'a, S> {
    #[inline]
    fn new(socket: &'a Socket<S>, buffer: Vec<u8>) -> Self {
        Self {
            socket,
            #[cfg(twoply_ring)]
            operation: None,
            sent: 0,
            buffer,
            seat: socket.source.seat(Direction::Write),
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
            if !self.is_on_ring() && self.sent >= self.buffer.len() {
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
    fn is_on_ring(&self) -> bool {
        #[cfg(twoply_ring)]
        return self.operation.is_some();
        #[cfg(not(twoply_ring))]
        false
    }

    #[inline]
    fn poll_send(
        &mut self,
        context: &Context<'_>,
        target: Option<&SocketAddr>,
    ) -> Poll<io::Result<usize>> {
        #[cfg(twoply_ring)]
        if let Some(completion) = ready!(self.poll_ring(context, target)) {
            let did_nothing = did_nothing(&completion);
            self.buffer = completion.buffer;
            if !did_nothing {
                return Poll::Ready(completion.result);
            }
        }
        let bytes = &self.buffer[self.sent..];
        self.seat.poll(context, |_| match target {
            Some(target) => self
                .socket
                .after_sends()
                .call(|it| it.send_to(bytes, &(*target).into())),
            None => self.socket.try_write(bytes),
        })
    }

    /// Nothing if the send is not for the ring.
    #[cfg(twoply_ring)]
    #[inline]
    fn poll_ring(
        &mut self,
        context: &Context<'_>,
        target: Option<&SocketAddr>,
    ) -> Poll<Option<Completion>> {
        let source = &self.socket.source;
        let operation = match &mut self.operation {
            Some(operation) => operation,
            None => {
                let driver = source.driver();
                // A batch of one costs more than a plain call.
                let has_company = || driver.has_open_batch() || has_runnable_tasks();
                if self.seat.is_taken() || !driver.can_use_ring() || !has_company() {
                    return Poll::Ready(None);
                }
                self.socket.has_queued_send.set(true);
                self.operation.insert(match target {
                    Some(target) => SocketOp::send_to(source, take(&mut self.buffer), *target),
                    None => SocketOp::send(source, take(&mut self.buffer), self.sent),
                })
            }
        };
        let completion = ready!(operation.poll(context));
        self.operation = None;
        Poll::Ready(Some(completion))
    }
}

/// Whether an operation ended without touching the socket.
#[cfg(twoply_ring)]
#[inline]
fn did_nothing(completion: &Completion) -> bool {
    let error = completion.result.as_ref().err();
    let code = error.and_then(io::Error::raw_os_error);
    matches!(code, Some(libc::ECANCELED | libc::EAGAIN | libc::EINTR))
}

impl<S: Kind> Socket<S> {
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
