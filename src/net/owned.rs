//! Calls that own their buffer: on the ring where there is one, and on readiness otherwise.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use super::socket::{Kind, Received, Socket};
use crate::driver::{Direction, os};

impl<S: Kind> Socket<S> {
    /// Replaces the contents of `buffer`, within its capacity.
    #[inline]
    pub(super) async fn receive_owned(
        &self,
        mut buffer: Vec<u8>,
    ) -> (io::Result<Received>, Vec<u8>) {
        buffer.clear();
        if buffer.capacity() == 0 {
            let reason = "the buffer has no room to receive into; use `Vec::with_capacity`";
            return (Err(io::Error::new(ErrorKind::InvalidInput, reason)), buffer);
        }
        #[cfg(target_os = "linux")]
        if self.may_receive_on_ring() {
            let completion = ring::Receive::start(self, buffer).await;
            buffer = completion.buffer;
            if !ring::did_nothing(&completion.result) {
                let sender = completion.sender;
                return (completion.result.map(|count| (count, sender)), buffer);
            }
        }
        let receive = |_: &S| self.try_receive_appending(&mut buffer);
        (self.source.run(Direction::Read, receive).await, buffer)
    }

    #[inline]
    fn try_receive_appending(&self, buffer: &mut Vec<u8>) -> io::Result<Received> {
        if self.has_salvage() {
            buffer.resize(buffer.capacity(), 0);
            let received = self.read_salvage(buffer, false);
            buffer.truncate(received.as_ref().map_or(0, |(count, _)| *count));
            received
        } else if S::IS_DATAGRAM {
            let socket = self.get();
            let (count, sender) = socket.call(|it| os::receive_from_appending(it, buffer))?;
            Ok((count, sender.as_socket()))
        } else {
            let count = self.get().call(|it| os::receive_appending(it, buffer))?;
            Ok((self.note_read(count, buffer.capacity()), None))
        }
    }

    /// Sends some of `buffer[start..]`; or all of it, as a datagram, to `target`.
    #[inline]
    pub(super) async fn send_owned(
        &self,
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))] mut buffer: Vec<u8>,
        start: usize,
        target: Option<SocketAddr>,
    ) -> (io::Result<usize>, Vec<u8>) {
        #[cfg(target_os = "linux")]
        if self.should_send_on_ring() {
            let completion = match target {
                Some(target) => crate::driver::SocketOp::send_to(&self.source, buffer, target),
                None => crate::driver::SocketOp::send(&self.source, buffer, start),
            }
            .await;
            buffer = completion.buffer;
            if !ring::did_nothing(&completion.result) {
                return (completion.result, buffer);
            }
        }
        let send = |socket: &S| match target {
            Some(target) => socket.call(|it| it.send_to(&buffer, &target.into())),
            None => self.try_write(&buffer[start..]),
        };
        (self.source.run(Direction::Write, send).await, buffer)
    }

    #[inline]
    pub(super) async fn send_all_owned(&self, mut buffer: Vec<u8>) -> (io::Result<()>, Vec<u8>) {
        let mut sent = 0;
        while sent < buffer.len() {
            let result;
            (result, buffer) = self.send_owned(buffer, sent, None).await;
            match result {
                Ok(0) => return (Err(ErrorKind::WriteZero.into()), buffer),
                Ok(count) => sent += count,
                Err(error) => return (Err(error), buffer),
            }
        }
        (Ok(()), buffer)
    }
}

#[cfg(target_os = "linux")]
mod ring {
    use std::io;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use crate::driver::{Completion, SocketOp};
    use crate::executor::has_runnable_tasks;
    use crate::net::socket::{Kind, Salvage, Socket};

    /// Whether an operation ended without touching the socket.
    #[inline]
    pub(super) fn did_nothing(result: &io::Result<usize>) -> bool {
        let code = result.as_ref().err().and_then(io::Error::raw_os_error);
        matches!(code, Some(libc::ECANCELED | libc::EAGAIN | libc::EINTR))
    }

    impl<S: Kind> Socket<S> {
        #[inline]
        pub(super) fn may_receive_on_ring(&self) -> bool {
            let is_free = !self.receiving_on_ring.get() && !self.has_salvage();
            is_free && self.source.driver().can_use_ring()
        }

        /// A batch of one costs more than a plain call.
        #[inline]
        pub(super) fn should_send_on_ring(&self) -> bool {
            let driver = self.source.driver();
            driver.can_use_ring() && (driver.has_open_batch() || has_runnable_tasks())
        }
    }

    /// A receive that, if it is dropped, leaves what it got for the socket's next reader.
    pub(super) struct Receive<'a, S: Kind> {
        socket: &'a Socket<S>,
        /// Absent once it has finished.
        operation: Option<SocketOp<'a, S>>,
    }

    impl<'a, S: Kind> Receive<'a, S> {
        #[inline]
        pub(super) fn start(socket: &'a Socket<S>, buffer: Vec<u8>) -> Self {
            let operation = Some(match S::IS_DATAGRAM {
                true => SocketOp::receive_from(&socket.source, buffer),
                false => SocketOp::receive(&socket.source, buffer),
            });
            socket.receiving_on_ring.set(true);
            Self { socket, operation }
        }

        #[inline]
        fn end(&mut self) {
            self.socket.receiving_on_ring.set(false);
            self.operation = None;
        }

        #[cold]
        fn salvage(&mut self) {
            let Some(completion) = self.operation.as_mut().and_then(SocketOp::settle) else {
                return;
            };
            self.end();
            if !did_nothing(&completion.result) {
                let salvage = Salvage {
                    bytes: (completion.result).map(|_| io::Cursor::new(completion.buffer)),
                    sender: completion.sender,
                };
                self.socket.salvage.replace(Some(Box::new(salvage)));
                self.socket.source.wake_readers();
            }
        }
    }

    impl<S: Kind> Future for Receive<'_, S> {
        type Output = Completion;

        #[inline]
        fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Completion> {
            let operation = self.operation.as_mut().expect("polled until it finishes");
            let completion = ready!(Pin::new(operation).poll(context));
            self.end();
            Poll::Ready(completion)
        }
    }

    impl<S: Kind> Drop for Receive<'_, S> {
        #[inline]
        fn drop(&mut self) {
            if self.operation.is_some() {
                self.salvage();
            }
        }
    }
}
