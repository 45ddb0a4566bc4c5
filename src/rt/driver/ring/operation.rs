//! Starting and polling any operation of the ring, and the future of a file read.

use std::fs::File;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::Ring;
use super::job::{Completion, Request};
use crate::rt::driver::Driver;
use crate::sys::fork::Process;

/// Names an operation, until its future has had the outcome.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct JobId {
    key: u32,
    process: Process,
}

impl Driver {
    #[inline]
    pub(super) fn start_job(&self, request: Request, buffer: Vec<u8>) -> JobId {
        let ring = self.ring.get().expect("operations start only on a ring");
        let key = ring.start(request, buffer, &self.woken);
        JobId {
            key: u32::try_from(key).expect("too many I/O operations are under way"),
            process: self.process.get(),
        }
    }

    /// An operation's ring and key, unless they are the parent's.
    #[inline]
    pub(super) fn find_job(&self, id: JobId) -> Option<(&Ring, usize)> {
        let ring = self.ring.get().filter(|_| id.process.is_current())?;
        Some((ring, id.key as usize))
    }

    /// Whether an operation may be started now.
    #[inline]
    pub(super) fn can_use_ring(&self) -> bool {
        self.is_driven() && self.uses_ring()
    }

    /// Takes `id` once the operation is complete.
    #[inline]
    pub(super) fn poll_job(
        &self,
        id: &mut Option<JobId>,
        context: &Context<'_>,
    ) -> Poll<Completion> {
        let held = id.expect("an I/O operation was polled after it finished");
        let poll = match self.find_job(held) {
            Some((ring, key)) => ring.poll(key, context.waker()),
            None => Poll::Ready(Completion::left_to_parent()),
        };
        match poll {
            Poll::Ready(_) => *id = None,
            Poll::Pending => self.begin_wait("I/O operation"),
        }
        poll
    }
}

/// Starts to read up to `len` bytes from `offset`, unless there is no ring or no executor to drive it.
pub(crate) fn read_at(
    driver: Rc<Driver>,
    file: &Arc<File>,
    len: usize,
    offset: u64,
) -> Option<FileOp> {
    driver.can_use_ring().then(|| {
        let file = file.clone();
        let request = Request::Read { file, len, offset };
        let id = Some(driver.start_job(request, Vec::with_capacity(len)));
        FileOp { driver, id }
    })
}

/// A read of a file. Dropping it cancels the read, which may already have moved the position.
pub(crate) struct FileOp {
    driver: Rc<Driver>,
    id: Option<JobId>,
}

impl Future for FileOp {
    type Output = (io::Result<usize>, Vec<u8>);

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { driver, id } = &mut *self;
        let poll = driver.poll_job(id, context);
        if poll.is_pending() {
            crate::wait_notes::note_job();
        }
        poll.map(|completion| (completion.result, completion.buffer))
    }
}

impl Drop for FileOp {
    fn drop(&mut self) {
        if let Some((ring, key)) = self.id.and_then(|it| self.driver.find_job(it)) {
            ring.abandon(key, &self.driver.woken);
            // No executor is held up, and perhaps none will come to see the read end.
            if !self.driver.is_driven() {
                ring.finish_abandoned(&self.driver.woken);
            }
        }
    }
}
