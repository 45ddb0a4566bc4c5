//! The futures of the ring's operations.

use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::Ring;
use super::job::{Completion, Envelope, Job, Request};
use crate::rt::driver::{Driver, Source};
use crate::sys::fork::Process;

/// Names an operation, until its future has had the outcome.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ticket {
    key: u32,
    process: Process,
}

impl Driver {
    #[inline]
    fn start_job(&self, request: Request, buffer: Vec<u8>) -> Ticket {
        let ring = self.ring.get().expect("operations start only on a ring");
        let key = ring.start(request, buffer, &self.woken);
        Ticket {
            key: u32::try_from(key).expect("too many I/O operations are under way"),
            process: self.process.get(),
        }
    }

    /// An operation's ring and key, unless they are the parent's.
    #[inline]
    fn find_job(&self, ticket: Ticket) -> Option<(&Ring, usize)> {
        let ring = self.ring.get().filter(|_| ticket.process.is_current())?;
        Some((ring, ticket.key as usize))
    }

    /// Whether an operation may be started now.
    #[inline]
    pub(crate) fn can_use_ring(&self) -> bool {
        self.is_driven() && self.uses_ring()
    }

    /// Whether operations wait to be submitted, so that one more would cost no system call.
    #[inline]
    pub(crate) fn has_open_batch(&self) -> bool {
        self.ring.get().is_some_and(Ring::has_queued)
    }

    /// Has the kernel act on all that is queued.
    pub(crate) fn submit_batch(&self) {
        if let Some(ring) = self.ring.get() {
            ring.submit_all(&self.woken);
        }
    }

    /// Takes the outcome of a receive from its future, which is told that it was cancelled.
    pub(crate) fn recall(&self, ticket: Ticket) -> Option<Completion> {
        let (ring, key) = self.find_job(ticket)?;
        Some(ring.recall(key, &self.woken))
    }

    /// Takes `ticket` once the operation is complete.
    #[inline]
    fn poll_job(&self, ticket: &mut Option<Ticket>, context: &Context<'_>) -> Poll<Completion> {
        let held = ticket.expect("an I/O operation was polled after it finished");
        let poll = match self.find_job(held) {
            Some((ring, key)) => ring.poll(key, context.waker()),
            None => Poll::Ready(Completion::left_to_parent()),
        };
        match poll {
            Poll::Ready(_) => *ticket = None,
            Poll::Pending => self.begin_wait("I/O operation"),
        }
        poll
    }
}

/// Starts to append up to `len` bytes to `buffer`, from `offset` or, given `u64::MAX`, from the
/// file's own position. Gives the buffer back if there is no ring, or no executor to drive it.
pub(crate) fn read_at(
    driver: Rc<Driver>,
    file: &Arc<File>,
    mut buffer: Vec<u8>,
    len: usize,
    offset: u64,
) -> Result<FileOp, Vec<u8>> {
    if !driver.can_use_ring() {
        return Err(buffer);
    }
    buffer.reserve(len);
    let file = file.clone();
    let request = Request::Read { file, len, offset };
    let ticket = Some(driver.start_job(request, buffer));
    Ok(FileOp { driver, ticket })
}

/// A read of a file. Dropping it cancels the read, which may already have moved the position.
pub(crate) struct FileOp {
    driver: Rc<Driver>,
    ticket: Option<Ticket>,
}

impl Future for FileOp {
    type Output = (io::Result<usize>, Vec<u8>);

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { driver, ticket } = &mut *self;
        let poll = driver.poll_job(ticket, context);
        if poll.is_pending() {
            crate::wait_notes::note_job();
        }
        poll.map(|completion| (completion.result, completion.buffer))
    }
}

impl Drop for FileOp {
    fn drop(&mut self) {
        if let Some((ring, key)) = self.ticket.and_then(|it| self.driver.find_job(it)) {
            ring.abandon(key, &self.driver.woken);
        }
    }
}

/// An operation on a socket. Once it has been dropped or settled, the kernel does no more for it.
///
/// Start one only if `Driver::can_use_ring` says so.
pub(crate) struct SocketOp<'a, T: AsFd> {
    source: &'a Source<T>,
    ticket: Option<Ticket>,
}

impl<'a, T: AsFd> SocketOp<'a, T> {
    /// Appends to `buffer`, within its capacity.
    #[inline]
    pub(crate) fn receive(source: &'a Source<T>, buffer: Vec<u8>) -> Self {
        Self::start(source, buffer, Request::Receive)
    }

    /// Appends a datagram to `buffer`, within its capacity.
    pub(crate) fn receive_from(source: &'a Source<T>, buffer: Vec<u8>) -> Self {
        let envelope = Envelope::new(None);
        Self::start(source, buffer, |it| Request::ReceiveFrom(it, envelope))
    }

    /// Sends some of `buffer[start..]`.
    #[inline]
    pub(crate) fn send(source: &'a Source<T>, buffer: Vec<u8>, start: usize) -> Self {
        let start = start.min(buffer.len());
        Self::start(source, buffer, |socket| Request::Send { socket, start })
    }

    pub(crate) fn send_to(source: &'a Source<T>, buffer: Vec<u8>, target: SocketAddr) -> Self {
        let envelope = Envelope::new(Some(target.into()));
        Self::start(source, buffer, |it| Request::SendTo(it, envelope))
    }

    #[inline]
    fn start(
        source: &'a Source<T>,
        buffer: Vec<u8>,
        request: impl FnOnce(RawFd) -> Request,
    ) -> Self {
        let driver = source.driver();
        let request = request(source.get().as_fd().as_raw_fd());
        let ticket = Some(driver.start_job(request, buffer));
        source.ring_jobs.set(source.ring_jobs.get() + 1);
        Self { source, ticket }
    }

    #[inline]
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        self.ticket
    }

    #[inline]
    pub(crate) fn poll(&mut self, context: &Context<'_>) -> Poll<Completion> {
        let poll = self.source.driver().poll_job(&mut self.ticket, context);
        if poll.is_ready() {
            self.count_off();
        }
        poll
    }

    /// Cancels the operation and says how it ended, unless a poll has said so already.
    #[inline]
    pub(crate) fn settle(&mut self) -> Option<Completion> {
        let (driver, ticket) = (self.source.driver(), self.ticket.take()?);
        let job = driver.find_job(ticket);
        let completion = job.map(|(ring, key)| ring.settle(key, &driver.woken));
        self.count_off();
        completion
    }

    #[inline]
    fn count_off(&self) {
        self.source.ring_jobs.set(self.source.ring_jobs.get() - 1);
    }
}

impl<T: AsFd> Drop for SocketOp<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.settle();
        }
    }
}

impl<T: AsFd> Source<T> {
    /// A queued operation names its socket by a number, which closing would give to another.
    pub(in crate::rt::driver) fn settle_forgotten_jobs(&self) {
        if self.ring_jobs.take() != 0
            && let Some(ring) = self.driver().ring.get()
        {
            let socket = Some(self.get().as_fd().as_raw_fd());
            for key in ring.keys(|job: &Job| job.socket() == socket) {
                ring.settle(key, &self.driver().woken);
            }
        }
    }
}
