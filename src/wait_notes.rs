//! How a future tells a wait in place what it is pending on. `wait::in_place` says why.

use std::cell::Cell;
use std::time::Instant;

/// What has announced itself during one poll.
#[derive(Clone, Copy, Default)]
pub(crate) struct Notes {
    pub(crate) has_job: bool,
    pub(crate) sleeps: usize,
    pub(crate) first_deadline: Option<Instant>,
}

thread_local! {
    /// `Some` during [`collect`].
    pub(crate) static NOTES: Cell<Option<Notes>> = const { Cell::new(None) };
}

/// Runs `poll`, and gives what announced itself meanwhile.
pub(crate) fn collect<R>(poll: impl FnOnce() -> R) -> (R, Notes) {
    struct Outer(Option<Notes>);

    impl Drop for Outer {
        fn drop(&mut self) {
            NOTES.set(self.0);
        }
    }

    let _outer = Outer(NOTES.replace(Some(Notes::default())));
    (poll(), NOTES.get().unwrap_or_default())
}

/// Says that the future being polled is pending on work that ends with no help from this thread's tasks.
#[inline]
pub(crate) fn note_job() {
    if let Some(mut notes) = NOTES.get() {
        notes.has_job = true;
        NOTES.set(Some(notes));
    }
}

/// Says that the future being polled is pending on a sleep. The timer of a timeout does not count.
#[inline]
pub(crate) fn note_sleep(deadline: Instant) {
    if let Some(mut notes) = NOTES.get() {
        notes.sleeps += 1;
        notes.first_deadline = Some(notes.first_deadline.map_or(deadline, |it| it.min(deadline)));
        NOTES.set(Some(notes));
    }
}
