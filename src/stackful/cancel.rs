//! What happens when a suspension is refused: an error, an unwinding, a leak or an abort.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::any::Any;
use std::io;
use std::panic::{Location, resume_unwind};
use std::time::Duration;

use super::link::{FiberKind, Link, LinkRef, State};
use super::switch::Message;
use super::{leaks, thread};
use crate::sys::abort;

/// How many errors a cancelled fiber gets before it is unwound, and how many unwindings it may
/// catch before it is leaked.
const PATIENCE: u32 = 10_000;
/// How many errors one that may be unwinding gets. That cannot be leaked, so the process aborts.
const PATIENCE_WHILE_UNWINDING: u32 = 1_000_000;
/// How long clean-up may block the thread: in each wait of a destructor that is known to be one,
/// and otherwise in all the waits of a fiber together.
pub(crate) const CLEANUP_LIMIT: Duration = Duration::from_secs(10);

/// The fiber has been dropped, or is unwinding, so it cannot be suspended.
///
/// The `try_` forms of `wait`, `emit` and `suspend` return this. The plain forms unwind with it as
/// the payload, which a `catch_unwind` in a fiber should pass on with
/// [`resume_unwind`](std::panic::resume_unwind).
///
/// It converts to an [`io::Error`] of kind [`Other`](io::ErrorKind::Other), which nothing in the
/// standard library retries or takes for the end of the input:
///
/// ```
/// let error = std::io::Error::from(twoply::Cancelled);
/// assert!(error.get_ref().is_some_and(|inner| inner.is::<twoply::Cancelled>()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cancelled;

impl_error!(Cancelled, "the fiber was cancelled");

impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::other(cancelled)
    }
}

/// Why a wait in place was given up.
#[derive(Clone, Copy)]
pub(crate) enum Stall {
    /// Nothing that it may block for could end it.
    Endless,
    TooLong,
}

/// What a cancelled fiber has used up. It is all zeroes until then.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    errors: u32,
    unwindings: u16,
    /// Time spent in clean-up waits.
    milliseconds: u16,
}

impl Tally {
    /// For a fiber that never started, and so has no call to hear of its cancellation from.
    pub(super) const INFORMED: Self = Self {
        errors: 1,
        unwindings: 0,
        milliseconds: 0,
    };
}

/// Whether the caller is a destructor in an unwinding, or in `process::exit`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unwinding {
    No,
    Yes,
    /// It was unwound, but its resumer is panicking too, which hides whether it caught that.
    Perhaps,
}

/// A suspension that may not happen. It is dealt with at once, by the code that attempted it.
pub(crate) struct Refusal {
    /// The innermost cancelled fiber of those that would have been suspended.
    cancelled: Option<LinkRef>,
    unwinding: Unwinding,
}

impl Refusal {
    /// Why the running fibers out to `outermost` may not be suspended, if they may not.
    pub(super) fn of(outermost: LinkRef) -> Option<Self> {
        let mut outwards = LinkRef::running().skip_while(|link| *link != outermost);
        // The panic flag is the thread's. It speaks of these fibers only if it went up after they
        // were resumed.
        let unwinding = if outermost
            .and_inner()
            .any(|link| thread::is_exiting_on(&link))
        {
            Unwinding::Yes
        } else if !std::thread::panicking() {
            Unwinding::No
        } else if !outwards.any(|link| link.resumed_while_panicking.get()) {
            Unwinding::Yes
        } else if outermost.and_inner().any(|link| link.unwound.get())
            // Otherwise it caught the cancellation of an earlier resumer, and has lived on.
            && LinkRef::running().any(|link| link.is_cancelled())
        {
            Unwinding::Perhaps
        } else {
            Unwinding::No
        };
        let cancelled = outermost.and_inner().find(|link| link.is_cancelled());
        (cancelled.is_some() || unwinding != Unwinding::No).then_some(Self {
            cancelled,
            unwinding,
        })
    }

    /// For the suspension that `link` was in when it was cancelled.
    #[inline(always)]
    pub(super) fn on_cancellation(link: LinkRef) -> Self {
        Self {
            cancelled: Some(link),
            unwinding: Unwinding::No,
        }
    }

    pub(super) fn in_destructor() -> Self {
        Self {
            cancelled: None,
            unwinding: Unwinding::Yes,
        }
    }

    pub(crate) fn is_unwinding(&self) -> bool {
        self.unwinding != Unwinding::No
    }

    fn tally(&self) -> Tally {
        (self.cancelled).map_or(Tally::default(), |link| link.tally.get())
    }

    fn update_tally(&self, change: impl FnOnce(&mut Tally)) -> Tally {
        let mut tally = self.tally();
        change(&mut tally);
        if let Some(link) = self.cancelled {
            link.tally.set(tally);
        }
        tally
    }

    /// Whether the cancelled fiber has been unwound before.
    pub(crate) fn has_unwound(&self) -> bool {
        self.tally().unwindings > 0
    }

    /// If the caller counts as clean-up, how much of [`CLEANUP_LIMIT`] it has used.
    ///
    /// A body that has been given `Cancelled` as an error runs its destructors with no unwinding,
    /// and nothing tells those from a body that carries on. So all that follows counts, to a limit.
    pub(crate) fn cleanup_time(&self) -> Option<Duration> {
        let tally = self.tally();
        let spent = Duration::from_millis(tally.milliseconds.into());
        let has_heard = tally.errors > 0 || tally.unwindings > 0;
        match self.unwinding {
            Unwinding::Yes => Some(Duration::ZERO),
            // Even with no time left, a future that is ready must not start a second unwinding.
            Unwinding::Perhaps => Some(spent),
            Unwinding::No => (has_heard && spent < CLEANUP_LIMIT).then_some(spent),
        }
    }

    /// Notes a clean-up wait that took `time`.
    pub(crate) fn charge(&self, time: Duration) {
        let milliseconds = u16::try_from(time.as_millis()).unwrap_or(u16::MAX);
        // Ready futures must not keep a body going for ever, so every wait costs something.
        let milliseconds = match self.unwinding {
            Unwinding::Yes => return,
            Unwinding::Perhaps => {
                self.count_error();
                milliseconds
            }
            Unwinding::No => milliseconds.max(1),
        };
        self.update_tally(|it| it.milliseconds = it.milliseconds.saturating_add(milliseconds));
    }

    /// Reports the refusal to a `try_` form, or unwinds a body that has ignored too many.
    #[cold]
    #[inline(never)]
    pub(crate) fn into_error(self) -> Cancelled {
        if self.count_error() > PATIENCE && !self.is_unwinding() {
            self.unwind();
        }
        Cancelled
    }

    fn count_error(&self) -> u32 {
        let Tally { errors, .. } = self.update_tally(|tally| tally.errors += 1);
        // A fiber that was leaked in the midst of unwinding would leave its thread panicking for good.
        if errors > PATIENCE_WHILE_UNWINDING && self.is_unwinding() {
            abort(format_args!(
                "a destructor in a cancelled fiber has ignored `Cancelled` \
                 {PATIENCE_WHILE_UNWINDING} times; it must give up when it gets that error"
            ));
        }
        errors
    }

    /// Reports the refusal to a plain form. Inlined, since each frame makes unwinding slower.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn unwind(self) -> ! {
        resume_unwind(self.into_payload())
    }

    /// Aborts if the caller is a destructor that `stall` leaves with no way out.
    #[track_caller]
    pub(crate) fn check_stall(&self, stall: Stall) {
        if self.unwinding != Unwinding::Yes {
            return;
        }
        let problem = match stall {
            Stall::Endless => "can never end".to_owned(),
            Stall::TooLong => format!("has blocked its thread for {CLEANUP_LIMIT:?}"),
        };
        abort(format_args!(
            "the `wait` at {} is in a destructor that cannot be suspended, and {problem}; no other \
             task of this thread runs meanwhile, so use `try_wait` for what depends on one",
            Location::caller()
        ));
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn into_payload(self) -> Box<dyn Any + Send> {
        if self.unwinding == Unwinding::Yes {
            abort(format_args!(
                "a destructor tried to suspend at {} while its stack was unwinding or the process \
                 was exiting; use `try_emit` or `try_suspend` in destructors",
                Location::caller()
            ));
        }
        if let Some(link) = self.cancelled {
            if !cfg!(panic = "unwind") || link.and_inner().any(|it| it.forbids_unwinding.get()) {
                let cause = "it was cancelled where it cannot unwind; use the `try_` forms there, \
                             and return when they fail";
                abandon(link, cause);
            }
            // Code that gets here again and again has caught the unwinding, or it would have aborted.
            if u32::from(self.update_tally(|tally| tally.unwindings += 1).unwindings) > PATIENCE {
                let cause = "it keeps catching its cancellation; pass a `Cancelled` payload on \
                             with `resume_unwind`";
                abandon(link, cause);
            }
        }
        note_unwinding();
        Box::new(Cancelled)
    }
}

fn note_unwinding() {
    if let Some(link) = LinkRef::running().next() {
        link.unwound.set(true);
    }
}

/// Carries on in the resumer with an unwinding that ended a fiber.
#[cold]
pub(super) fn rethrow(payload: Box<dyn Any + Send>) -> ! {
    if payload.is::<Cancelled>() {
        note_unwinding();
    }
    resume_unwind(payload)
}

/// Leaves the chain out to `link`, which is cancelled and will not end, suspended for good.
fn abandon(link: LinkRef, cause: &str) -> ! {
    check_leak(&link);
    // A barrier or a guard stands for state that must be put back before anything else runs.
    let is_held = link.and_inner().any(|inner| inner.guards.get() > 0);
    if is_held || crate::chain::Position::current().is_barred() {
        abort(format_args!(
            "a cancelled fiber could not be ended, and cannot be leaked from inside a poll or a \
             `NoSuspend` guard; use the `try_` forms, and return when they fail"
        ));
    }
    leaks::record(&link, link.and_inner().count(), cause);
    link.state.set(State::Abandoned);
    link.mark_inner(State::MidChain);
    #[cfg(unix)]
    if let super::link::Storage::Shared(sharer) = &link.storage {
        sharer.vacate();
    }
    // SAFETY: refusals look past no barrier but the one just ruled out (5: no barrier). The state
    // makes the owner keep the stacks (3: kept until ended), and scoped fibers further in borrow
    // only from those (4: scoped borrows).
    unsafe { link.switch(Message::uninit()) };
    unreachable!("an abandoned fiber was resumed")
}

/// Aborts if `link`, which is about to be leaked, borrows (4: scoped borrows).
#[cold]
pub(super) fn check_leak(link: &Link) {
    if matches!(link.kind, FiberKind::Scoped | FiberKind::ScopedHost) {
        abort(format_args!(
            "a scoped fiber could not be ended, and cannot be leaked since it borrows; run it to \
             its end, or use `try_emit` or `try_wait` and return when that fails"
        ));
    }
}
