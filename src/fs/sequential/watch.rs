//! Waits until a stream is ready, in a way that can be given up at no cost.

use std::fs::File;
use std::io::{self, ErrorKind, PipeWriter};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::fs::handle::Handle;
use crate::fs::job::{Job, poll_slot};
use crate::rt::context::{hold_clock, thread_driver};
use crate::rt::driver::Source;
use crate::rt::park::ClockHold;
use crate::sys::file as sys;
use crate::sys::poll::{Direction, probe};

/// The thread's driver does the waiting where one of our executors runs it, and else a blocking thread.
#[derive(Default)]
pub(super) struct Watch {
    /// The poller takes a descriptor only once, so the watch for writing has a duplicate.
    source: Option<Source<Arc<File>>>,
    job: Option<Job<()>>,
    /// Closing it ends the job.
    stop: Option<PipeWriter>,
    /// There for as long as the wait lasts.
    hold: Option<ClockHold>,
}

impl Watch {
    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        self.hold.is_some()
    }

    pub(super) fn stop(&mut self) {
        (self.job, self.stop, self.hold) = (None, None, None);
    }

    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        direction: Direction,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        self.hold.get_or_insert_with(hold_clock);
        let result = ready!(self.poll_ready(handle, direction, context));
        self.stop();
        Poll::Ready(result)
    }

    fn poll_ready(
        &mut self,
        handle: &Handle,
        direction: Direction,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            match probe(handle.file(), direction) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return Poll::Ready(result),
            }
            if self.job.is_none() && thread_driver().is_driven() {
                let source = match &self.source {
                    Some(source) => source,
                    None => (self.source).insert(Source::new(
                        thread_driver(),
                        match direction {
                            Direction::Read => handle.file().clone(),
                            Direction::Write => Arc::new(handle.file().try_clone()?),
                        },
                    )?),
                };
                // An error means that the poller refuses this kind of device.
                if ready!(source.poll_run(direction, context, |file| probe(file, direction)))
                    .is_ok()
                {
                    return Poll::Ready(Ok(()));
                }
            }
            if self.job.is_none() {
                let (stopped, stop) = io::pipe()?;
                let job = handle.run(move |file| {
                    sys::wait_until_ready(file, direction, stopped);
                    Ok(())
                });
                (self.job, self.stop) = (Some(job.skip_if_dropped()), Some(stop));
            }
            ready!(poll_slot(&mut self.job, context)).transpose()?;
        }
    }
}
