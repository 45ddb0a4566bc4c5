//! Operations on sockets, and when one is worth giving to the ring.

use std::cell::Cell;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::task::{Context, Poll};

use super::Ring;
use super::job::{Completion, Message, Request};
use super::operation::JobId;
use crate::rt::driver::Source;
use crate::rt::task::with_entered;
use crate::sys::poll::Direction;

/// What the ring is doing for one socket.
#[derive(Default)]
pub(in crate::rt::driver) struct SocketJobs {
    count: Cell<u32>,
    /// The ring has one receive for a socket at a time, so one outcome at most is left unread.
    receive: Cell<Option<JobId>>,
    /// The ring may hold a send that the kernel has yet to see.
    has_queued_send: Cell<bool>,
}

impl<T: AsFd> Source<T> {
    /// Has the ring take `buffer` and append to it, within its capacity, if the socket has no other
    /// reader. Nothing may be left unread by an earlier receive.
    #[inline]
    pub(crate) fn start_receive(
        &self,
        buffer: &mut Vec<u8>,
        is_datagram: bool,
    ) -> Option<SocketOp<'_, T>> {
        let readers = &self.readiness.waiters[Direction::Read as usize];
        let is_alone = self.jobs.receive.get().is_none() && readers.borrow().len() == 0;
        if !is_alone || !self.driver.can_use_ring() {
            return None;
        }
        // This lets the next reader get as far as recalling this one.
        self.assume_ready(Direction::Read);
        let operation = self.start_job(buffer, |socket| match is_datagram {
            true => Request::ReceiveFrom(socket, Message::new(None)),
            false => Request::Receive(socket),
        });
        self.jobs.receive.set(operation.id);
        Some(operation)
    }

    /// Has the ring take `buffer` and send some of it from `start` on, or all of it to `target`,
    /// if other operations are likely to share the system call.
    #[inline]
    pub(crate) fn start_send(
        &self,
        buffer: &mut Vec<u8>,
        start: usize,
        target: Option<&SocketAddr>,
    ) -> Option<SocketOp<'_, T>> {
        let has_runnable_tasks = || with_entered(|it| it.is_some_and(|it| it.has_runnable()));
        // A batch of one costs more than a plain call.
        let is_batch =
            || self.driver.ring.get().is_some_and(Ring::has_queued) || has_runnable_tasks();
        if !self.driver.can_use_ring() || !is_batch() {
            return None;
        }
        self.jobs.has_queued_send.set(true);
        let start = start.min(buffer.len());
        Some(self.start_job(buffer, |socket| match target {
            Some(&target) => Request::SendTo(socket, Message::new(Some(target.into()))),
            None => Request::Send { socket, start },
        }))
    }

    #[inline]
    fn start_job(
        &self,
        buffer: &mut Vec<u8>,
        request: impl FnOnce(RawFd) -> Request,
    ) -> SocketOp<'_, T> {
        let request = request(self.get().as_fd().as_raw_fd());
        let id = Some(self.driver.start_job(request, std::mem::take(buffer)));
        self.jobs.count.set(self.jobs.count.get() + 1);
        SocketOp { source: self, id }
    }

    /// Has the kernel act on every send that has been started.
    #[inline]
    pub(crate) fn submit_sends(&self) {
        if self.jobs.has_queued_send.take()
            && let Some(ring) = self.driver.ring.get()
        {
            ring.submit_all(&self.driver.woken);
        }
    }

    /// Gives `keep` the outcome of the ring's receive, whose future is told that it was cancelled.
    #[inline]
    pub(crate) fn recall_receive(&self, keep: impl FnOnce(Completion)) {
        if self.jobs.receive.get().is_some()
            && let Some(completion) = self.take_receive()
        {
            keep(completion);
        }
    }

    #[cold]
    fn take_receive(&self) -> Option<Completion> {
        let (ring, key) = self.driver.find_job(self.jobs.receive.take()?)?;
        Some(ring.recall(key, &self.driver.woken))
    }

    /// A queued operation names its socket by a number, which closing would give to another.
    pub(in crate::rt::driver) fn cancel_forgotten_jobs(&self) {
        if self.jobs.count.take() != 0
            && let Some(ring) = self.driver.ring.get()
        {
            let socket = Some(self.get().as_fd().as_raw_fd());
            for key in ring.keys(|job| job.socket() == socket) {
                ring.cancel_and_finish(key, &self.driver.woken);
            }
        }
    }
}

/// An operation on a socket. Once it has been dropped or cancelled, the kernel does no more for it.
pub(crate) struct SocketOp<'a, T: AsFd> {
    source: &'a Source<T>,
    id: Option<JobId>,
}

impl<T: AsFd> SocketOp<'_, T> {
    #[inline]
    pub(crate) fn poll(&mut self, context: &Context<'_>) -> Poll<Completion> {
        let id = self.id;
        let poll = self.source.driver.poll_job(&mut self.id, context);
        if poll.is_ready() {
            self.note_end(id);
        }
        poll
    }

    /// Cancels the operation and says how it ended, unless a poll has said so already.
    #[cold]
    pub(crate) fn cancel(&mut self) -> Option<Completion> {
        let (driver, id) = (&self.source.driver, self.id.take()?);
        self.note_end(Some(id));
        let (ring, key) = driver.find_job(id)?;
        Some(ring.cancel_and_finish(key, &driver.woken))
    }

    #[inline]
    fn note_end(&self, id: Option<JobId>) {
        let SocketJobs { count, receive, .. } = &self.source.jobs;
        count.set(count.get() - 1);
        // If this receive was recalled, another may have its place.
        if receive.get() == id {
            receive.set(None);
        }
    }
}

impl<T: AsFd> Drop for SocketOp<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.id.is_some() {
            self.cancel();
        }
    }
}
