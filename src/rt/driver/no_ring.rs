//! Stands for `ring` where there is no io_uring. Nothing starts, so its other types have no values.

use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::Driver;
use super::reactor::Reactor;
use super::source::Source;
use super::subscription::Pollable;
use super::waiters::WakeQueue;

/// Methods of a type that has no values, and so cannot be called.
macro_rules! uncallable {
    ($($visibility:vis fn $name:ident($($argument:ty),*) $(-> $output:ty)?;)+) => {$(
        $visibility fn $name(&self, $(_: $argument),*) $(-> $output)? {
            match self.never {}
        }
    )+};
}

pub(super) struct Ring {
    never: Infallible,
}

impl Ring {
    pub(super) fn new() -> io::Result<Self> {
        let reason = "io_uring is not available on this target";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    uncallable! {
        pub(super) fn report_to(&Reactor) -> io::Result<()>;
        pub(super) fn is_busy() -> bool;
        pub(super) fn is_reading_files() -> bool;
        pub(super) fn disown_jobs(&WakeQueue);
        pub(super) fn finish_abandoned(&WakeQueue);
        pub(super) fn submit();
        pub(super) fn look(&WakeQueue) -> bool;
        pub(super) fn wait(&Reactor, Option<(Instant, Duration)>, &WakeQueue);
    }
}

pub(crate) type FileOp = std::future::Pending<(io::Result<usize>, Vec<u8>)>;

pub(crate) fn read_at(_: Rc<Driver>, _: &Arc<File>, _: usize, _: u64) -> Option<FileOp> {
    None
}

pub(super) type SocketJobs = ();

impl<T: Pollable> Source<T> {
    pub(crate) fn start_receive(&self, _: &mut Vec<u8>, _: bool) -> Option<SocketOp<'_, T>> {
        None
    }

    pub(crate) fn start_send(
        &self,
        _: &mut Vec<u8>,
        _: usize,
        _: Option<&SocketAddr>,
    ) -> Option<SocketOp<'_, T>> {
        None
    }

    pub(crate) fn submit_sends(&self) {}

    pub(crate) fn recall_receive(&self, _: impl FnOnce(Completion)) {}

    pub(super) fn cancel_forgotten_jobs(&self) {
        let () = self.jobs;
    }
}

pub(crate) struct SocketOp<'a, T> {
    never: Infallible,
    source: PhantomData<&'a T>,
}

impl<T> SocketOp<'_, T> {
    uncallable! {
        pub(crate) fn poll(&Context<'_>) -> Poll<Completion>;
        pub(crate) fn cancel() -> Option<Completion>;
    }
}

pub(crate) struct Completion {
    never: Infallible,
    pub(crate) result: io::Result<usize>,
    pub(crate) buffer: Vec<u8>,
}

impl Completion {
    uncallable! {
        pub(crate) fn did_nothing() -> bool;
        pub(crate) fn sender() -> Option<SocketAddr>;
    }

    pub(crate) fn into_received(self) -> io::Result<Vec<u8>> {
        match self.never {}
    }
}
