//! Waits until a stream is ready, in a way that can be given up at no cost.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::fs::job::poll_slot;
use crate::fs::watcher::{Patience, Watching};
use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::{Direction, probe};
use crate::time::sleep;

/// How often a device is asked, if the poller refuses it or there is no descriptor to spare.
const PAUSE: Duration = Duration::from_millis(10);

/// The thread's driver does the waiting where one of our executors runs it, and else the watcher.
#[derive(Default)]
pub(crate) struct Watch {
    source: Option<Source<OwnedFd>>,
    watching: Option<Watching>,
    patience: Patience,
    pub(super) is_waiting: bool,
}

/// The poller takes a descriptor only once, so each watch has a duplicate.
fn source_for(file: BorrowedFd<'_>) -> io::Result<Source<OwnedFd>> {
    Source::new(thread_driver(), file.try_clone_to_owned()?)
}

fn poll_source(
    source: &Source<OwnedFd>,
    direction: Direction,
    context: &Context<'_>,
) -> Poll<io::Result<()>> {
    source.poll_run(direction, context, |file| probe(file, direction))
}

impl Watch {
    pub(crate) fn stop(&mut self) {
        (self.watching, self.patience, self.is_waiting) = Default::default();
    }

    pub(crate) fn poll(
        &mut self,
        file: &impl AsFd,
        direction: Direction,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = self.poll_ready(file.as_fd(), direction, context);
        self.is_waiting = true;
        if poll.is_ready() {
            self.stop();
        }
        self.patience.note(poll)
    }

    fn poll_ready(
        &mut self,
        file: BorrowedFd<'_>,
        direction: Direction,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            match probe(&file, direction) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return Poll::Ready(result),
            }
            if self.watching.is_none() && thread_driver().is_driven() {
                self.source = self.source.take().or_else(|| source_for(file).ok());
                if let Some(source) = &self.source
                    && ready!(poll_source(source, direction, context)).is_ok()
                {
                    return Poll::Ready(Ok(()));
                }
            }
            if self.watching.is_none() {
                let file = file.try_clone_to_owned();
                self.watching = Some(Watching::start(async move || {
                    if let Ok(source) = file.and_then(|it| Source::new(thread_driver(), it))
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
