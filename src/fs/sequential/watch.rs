//! Waits until a stream is ready, in a way that can be given up at no cost.

use std::fs::File;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::fs::handle::Handle;
use crate::fs::job::poll_slot;
use crate::fs::watcher::Watching;
use crate::rt::context::{hold_clock, thread_driver};
use crate::rt::driver::{Source, clock};
use crate::sys::poll::{Direction, probe};
use crate::time::sleep;

/// How often a device is asked, if the poller refuses it.
const PAUSE: Duration = Duration::from_millis(10);
/// How long a paused clock waits for a stream's peer. The caller may have given up unnoticed.
const CLOCK_PATIENCE: Duration = Duration::from_secs(1);

/// The thread's driver does the waiting where one of our executors runs it, and else the watcher.
#[derive(Default)]
pub(super) struct Watch {
    source: Option<Source<File>>,
    watching: Option<Watching>,
    clock_hold: Option<Watching>,
    pub(super) is_waiting: bool,
}

/// The poller takes a descriptor only once, so each watch has a duplicate.
fn source_for(file: &File) -> io::Result<Source<File>> {
    Source::new(thread_driver(), file.try_clone()?)
}

fn poll_source(
    source: &Source<File>,
    direction: Direction,
    context: &Context<'_>,
) -> Poll<io::Result<()>> {
    source.poll_run(direction, context, |file| probe(file, direction))
}

impl Watch {
    pub(super) fn stop(&mut self) {
        (self.watching, self.clock_hold, self.is_waiting) = (None, None, false);
    }

    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        direction: Direction,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = self.poll_ready(handle, direction, context);
        if poll.is_ready() {
            self.stop();
        } else if !std::mem::replace(&mut self.is_waiting, true) && clock::is_paused() {
            let hold = hold_clock();
            self.clock_hold = Some(Watching::start(async move || {
                sleep(CLOCK_PATIENCE).await;
                drop(hold);
            })?);
        }
        poll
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
            if self.watching.is_none() && thread_driver().is_driven() {
                let source = match &self.source {
                    Some(source) => source,
                    None => self.source.insert(source_for(handle.file())?),
                };
                if ready!(poll_source(source, direction, context)).is_ok() {
                    return Poll::Ready(Ok(()));
                }
            }
            if self.watching.is_none() {
                let file = handle.file().try_clone()?;
                self.watching = Some(Watching::start(async move || {
                    if let Ok(source) = Source::new(thread_driver(), file)
                        && poll_fn(|it| poll_source(&source, direction, it))
                            .await
                            .is_ok()
                    {
                        return;
                    }
                    sleep(PAUSE).await;
                })?);
            }
            ready!(poll_slot(&mut self.watching, context));
        }
    }
}
