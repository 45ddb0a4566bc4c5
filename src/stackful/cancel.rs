//! What happens when a suspension is refused: an error, an unwinding, a leak or an abort.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::any::Any;
use std::io::{self, Write};
use std::panic::{Location, resume_unwind};
use std::{error, fmt, process, ptr};

use super::link::{Kind, Link, LinkRef};

/// How many suspensions a cancelled fiber may attempt before it is leaked.
const PATIENCE: u32 = 10_000;
/// The same for one that may be unwinding. That cannot be leaked, so the process aborts.
const PATIENCE_WHILE_UNWINDING: u32 = 1_000_000;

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

impl fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the fiber was cancelled")
    }
}

impl error::Error for Cancelled {}

impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::other(cancelled)
    }
}

/// Whether the caller is a destructor in an unwinding.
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
        let unwinding = if !std::thread::panicking() {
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

    pub(super) fn while_unwinding() -> Self {
        Self {
            cancelled: None,
            unwinding: Unwinding::Yes,
        }
    }

    pub(crate) fn is_unwinding(&self) -> bool {
        self.unwinding != Unwinding::No
    }

    /// Withdraws the refusal, because the future was ready in the one poll that a destructor gets.
    pub(crate) fn waive(self) {
        if self.unwinding == Unwinding::Perhaps {
            // If the body has caught the unwinding, ready futures could keep it going for ever.
            self.count(true);
        }
    }

    /// Reports the refusal to a `try_` form.
    #[cold]
    #[inline(never)]
    pub(crate) fn into_error(self) -> Cancelled {
        self.count(self.is_unwinding());
        Cancelled
    }

    /// Reports the refusal to a plain form. Inlined, since each frame makes unwinding slower.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn unwind(self) -> ! {
        resume_unwind(self.into_payload())
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn into_payload(self) -> Box<dyn Any + Send> {
        if self.unwinding == Unwinding::Yes {
            abort(format_args!(
                "a destructor tried to suspend at {} while its stack was unwinding; use \
                 `try_wait`, `try_emit` or `try_suspend` in destructors",
                Location::caller()
            ));
        }
        if !cfg!(panic = "unwind")
            && let Some(link) = self.cancelled
        {
            abandon(link);
        }
        // Code that gets here again and again has caught the unwinding, or it would have aborted.
        self.count(false);
        note_unwinding();
        Box::new(Cancelled)
    }

    /// Bounds the time that a drop can take. A fiber that was leaked in the midst of unwinding would
    /// leave its thread panicking for good.
    fn count(&self, may_be_unwinding: bool) {
        let Some(link) = self.cancelled else { return };
        link.refusals.set(link.refusals.get() + 1);
        if !may_be_unwinding && link.refusals.get() > PATIENCE {
            abandon(link);
        }
        if link.refusals.get() > PATIENCE_WHILE_UNWINDING {
            abort(format_args!(
                "a destructor in a cancelled fiber has ignored `Cancelled` \
                 {PATIENCE_WHILE_UNWINDING} times; it must give up when it gets that error"
            ));
        }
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
fn abandon(link: LinkRef) -> ! {
    check_leak(&link);
    // A barrier or a guard stands for state that must be put back before anything else runs.
    let is_held = link.and_inner().any(|inner| inner.guards() > 0);
    if is_held || crate::chain::Position::current().is_barred() {
        abort(format_args!(
            "a cancelled fiber could not be ended, and cannot be leaked from inside a poll or a \
             `NoSuspend` guard; use the `try_` forms, and return when they fail"
        ));
    }
    link.abandoned.set(true);
    if let Some(innermost) = LinkRef::running().next() {
        innermost.mark_out_to(link, true);
    }
    #[cfg(unix)]
    if let super::link::Home::Shared(tenant) = &link.home {
        tenant.vacate();
    }
    // SAFETY: refusals look past no barrier but the one just ruled out (5). The flag makes the
    // owner keep the stacks (3), and scoped fibers further in borrow only from those (4).
    unsafe { link.leave(ptr::null_mut()) };
    unreachable!("an abandoned fiber was resumed")
}

/// Aborts if `link`, which is about to be leaked, borrows (4).
#[cold]
pub(super) fn check_leak(link: &Link) {
    if link.kind == Kind::Scoped {
        abort(format_args!(
            "a scoped fiber could not be ended, and cannot be leaked since it borrows; run it to \
             its end, or use `try_emit` and return when that fails"
        ));
    }
}

#[cold]
fn abort(message: fmt::Arguments<'_>) -> ! {
    // Not `eprintln!`, whose output a test harness would keep to itself.
    let _ = writeln!(io::stderr(), "twoply: {message}");
    process::abort()
}
