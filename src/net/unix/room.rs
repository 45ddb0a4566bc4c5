//! Waiting for room in the queue of an unconnected peer. No event tells of that, so timers do.

use std::cell::RefCell;
use std::io;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use crate::time::{Sleep, sleep};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
/// A poll cannot tell how long its caller has been waiting, so its pause does not grow.
const POLLERS_PAUSE: Duration = Duration::from_millis(2);

/// Repeats a call for as long as it finds the queue full.
pub(super) async fn when_there_is_room<T>(
    mut call: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => sleep(pause).await,
            result => return result,
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// A timer for each caller that polls, and so has no future to keep one in.
#[derive(Default)]
pub(super) struct Retries(RefCell<Vec<(Waker, Sleep)>>);

impl Retries {
    pub(super) fn wake_soon(&self, context: &mut Context<'_>) {
        let mut timers = self.0.take();
        timers.retain(|(waker, _)| !waker.will_wake(context.waker()));
        // A timer that is due may not have fired yet.
        for (waker, _) in timers.extract_if(.., |(_, timer)| timer.is_elapsed()) {
            waker.wake();
        }
        let mut timer = sleep(POLLERS_PAUSE);
        match Pin::new(&mut timer).poll(context).is_ready() {
            true => context.waker().wake_by_ref(),
            false => timers.push((context.waker().clone(), timer)),
        }
        self.0.borrow_mut().append(&mut timers);
    }
}
