//! Waiting for any mix of events on a socket, and running a caller's own system calls.
//!
//! These ask the kernel how things stand, and never touch the hints that reads and writes go by. So
//! a wait for an error, or a closure that answers `WouldBlock` wrongly, costs no other call its wake.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::task::{Poll, ready};

use super::socket::{MioSocket, Socket};
use crate::io::{Interest, Ready};
use crate::rt::task::poll_budget;
use crate::sys::poll::Direction::{self, Read, Write};
use crate::sys::socket::condition;

/// The directions whose events tell of `interest`. An error is told to both.
fn directions(interest: Interest) -> impl Iterator<Item = Direction> {
    let reads = interest.is_readable() || interest.is_priority() || !interest.is_writable();
    let writes = interest.is_writable();
    reads
        .then_some(Read)
        .into_iter()
        .chain(writes.then_some(Write))
}

fn flag(flag: Ready, is_set: bool) -> Ready {
    if is_set { flag } else { Ready::EMPTY }
}

impl<S: MioSocket> Socket<S> {
    fn readiness(&self, interest: Interest) -> io::Result<Ready> {
        let (reads, is_urgent) = (interest.is_readable(), interest.is_priority());
        let mut ready = flag(Ready::READABLE, reads && self.has_unread());
        for direction in directions(interest) {
            let now = condition(self.get(), direction)?;
            ready |= flag(Ready::ERROR, now.has_error && interest.is_error());
            ready |= match direction {
                Read => {
                    flag(Ready::READABLE, now.is_ready && reads)
                        | flag(Ready::PRIORITY, now.is_urgent && is_urgent)
                        | flag(Ready::READ_CLOSED, now.is_closed && (reads || is_urgent))
                }
                Write => {
                    flag(Ready::WRITABLE, now.is_ready) | flag(Ready::WRITE_CLOSED, now.is_closed)
                }
            };
        }
        Ok(ready)
    }

    /// Calls `operation` whenever the socket is ready, until it does not answer `WouldBlock`.
    pub(super) async fn when_ready<R>(
        &self,
        interest: Interest,
        mut operation: impl FnMut(Ready) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut entries = [Read, Write].map(|direction| self.source.wait_entry(direction));
        poll_fn(|context| {
            while let ready = self.readiness(interest)?
                && !ready.is_empty()
            {
                ready!(poll_budget(context));
                match operation(ready) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    result => return Poll::Ready(result),
                }
            }
            // On Windows this renews the subscription. Errors need no renewal.
            if interest != Interest::ERROR {
                let _ = self
                    .get()
                    .call(|_| Err::<(), _>(ErrorKind::WouldBlock.into()));
            }
            for direction in directions(interest) {
                entries[direction as usize].wake_at_next_event(context)?;
            }
            Poll::Pending
        })
        .await
    }

    pub(super) fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.get()
            .call(|_| match self.readiness(interest)?.is_empty() {
                true => Err(ErrorKind::WouldBlock.into()),
                false => self.call_in_order(interest, operation),
            })
    }

    /// A caller's own call goes straight to the kernel, so the ring must be out of its way.
    pub(super) fn call_in_order<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        if interest.is_readable() {
            self.refuse_to_skip_unread()?;
        }
        self.after_sends();
        operation()
    }
}

/// `ready`, `try_io` and `async_io`, for a type whose `socket()` gives a `Socket`.
macro_rules! readiness {
    () => {
        /// Waits until any part of `interest` is so, and says which.
        ///
        /// # Cancelling
        ///
        /// Has no effect on the socket.
        pub async fn ready(
            &self,
            interest: crate::io::Interest,
        ) -> std::io::Result<crate::io::Ready> {
            self.socket().when_ready(interest, Ok).await
        }

        /// Runs a system call of your own on the socket, such as `sendmsg`, each time that it is
        /// [ready](Self::ready), until that fails with neither `WouldBlock` nor `Interrupted`.
        ///
        /// # Errors
        ///
        /// That of `operation`. If io_uring has taken data for an owned-buffer receive that did not
        /// end, reading past it is refused with `ResourceBusy`: get it with an ordinary call first.
        ///
        /// # Cancelling
        ///
        /// Every call so far has failed in one of those two ways.
        pub async fn async_io<R>(
            &self,
            interest: crate::io::Interest,
            mut operation: impl FnMut() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            let socket = self.socket();
            let call = |_| socket.call_in_order(interest, &mut operation);
            socket.when_ready(interest, call).await
        }

        /// One attempt of [`async_io`](Self::async_io). If the socket is not ready, this fails with
        /// `WouldBlock` and does not call `operation`.
        pub fn try_io<R>(
            &self,
            interest: crate::io::Interest,
            operation: impl FnOnce() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            self.socket().try_io(interest, operation)
        }
    };
}

/// The wait for one direction, and its poll, under the names given.
macro_rules! one_direction {
    ($direction:ident, $wait:ident, $poll:ident, $summary:literal) => {
        #[doc = $summary]
        ///
        /// # Cancelling
        ///
        /// Has no effect on the socket.
        pub async fn $wait(&self) -> std::io::Result<()> {
            self.socket()
                .ready(crate::sys::poll::Direction::$direction)
                .await
        }

        #[doc = concat!("One poll of [`", stringify!($wait), "`](Self::", stringify!($wait), ").")]
        pub fn $poll(
            &self,
            context: &mut std::task::Context<'_>,
        ) -> std::task::Poll<std::io::Result<()>> {
            let (socket, direction) = (self.socket(), crate::sys::poll::Direction::$direction);
            socket
                .source
                .poll_run(direction, context, |_| socket.probe(direction))
        }
    };
}

/// The three forms of a call, from the one that does not wait.
macro_rules! forms {
    ($(
        $(#[$attribute:meta])*
        $direction:ident: fn $name:ident, $poll:ident, $try:ident
            (&$this:ident $(, $argument:ident: $type:ty)?) -> $output:ty $body:block
    )+) => {$(
        $(#[$attribute])*
        pub async fn $name(&self $(, $argument: $type)?) -> std::io::Result<$output> {
            let direction = crate::sys::poll::Direction::$direction;
            self.socket().source.run(direction, |_| self.$try($($argument)?)).await
        }

        #[doc = concat!("One poll of [`", stringify!($name), "`](Self::", stringify!($name), ").")]
        pub fn $poll(
            &self,
            context: &mut std::task::Context<'_>
            $(, $argument: $type)?
        ) -> std::task::Poll<std::io::Result<$output>> {
            let direction = crate::sys::poll::Direction::$direction;
            self.socket().source.poll_run(direction, context, |_| self.$try($($argument)?))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), but fails with")]
        /// `WouldBlock` instead of waiting.
        pub fn $try(&$this $(, $argument: $type)?) -> std::io::Result<$output> $body
    )+};
}
