//! Stands for `ring` on systems without io_uring: there is never one.

use std::fs::File;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::reactor::Reactor;
use super::waiters::WakeQueue;

pub(super) enum Ring {}

impl Ring {
    pub(super) fn new() -> io::Result<Self> {
        let reason = "io_uring is not available on this target";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    pub(super) fn report_to(&self, _: &Reactor) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn is_busy(&self) -> bool {
        match *self {}
    }

    pub(super) fn is_reading_files(&self) -> bool {
        match *self {}
    }

    pub(super) fn disown_jobs(&self, _: &WakeQueue) {
        match *self {}
    }

    pub(super) fn submit(&self) {
        match *self {}
    }

    pub(super) fn look(&self, _: &WakeQueue) -> bool {
        match *self {}
    }

    pub(super) fn wait(&self, _: &Reactor, _: Option<(Instant, Duration)>, _: &WakeQueue) {
        match *self {}
    }
}

pub(crate) enum FileOp {}

pub(crate) fn read_at(
    _: std::rc::Rc<super::Driver>,
    _: &Arc<File>,
    buffer: Vec<u8>,
    _: usize,
    _: u64,
) -> Result<FileOp, Vec<u8>> {
    Err(buffer)
}

impl Future for FileOp {
    type Output = (io::Result<usize>, Vec<u8>);

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match *self {}
    }
}
