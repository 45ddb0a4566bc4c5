//! The pauses between attempts at something of which no event tells.

use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use super::job::poll_slot;
use super::watcher::Watching;

const FIRST: Duration = Duration::from_micros(100);
pub(super) const LONGEST: Duration = Duration::from_millis(10);

/// The next pause's length, and the one under way. They work under any executor and a paused clock.
pub(super) struct Pauses(Duration, Option<Watching>);

impl Pauses {
    pub(super) fn new() -> Self {
        Self(FIRST, None)
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.1.is_none() {
            let pause = self.0;
            self.0 = LONGEST.min(pause * 2);
            self.1 = Some(Watching::start(move || crate::time::sleep(pause))?);
        }
        poll_slot(&mut self.1, context).map(|_| Ok(()))
    }
}
