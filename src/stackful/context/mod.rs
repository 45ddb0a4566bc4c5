//! The state that the thread keeps for whatever is running, and that each host has its own copy of.
//!
//! The host's resumer does the exchange, on both sides of the switch. So it covers every way out of
//! the host, and the fibers nested in it, and generators pay nothing. Usually there is nothing to
//! exchange, which [`is_blank`] tells in a few loads (`tasks/fiber-yield`).
//!
//! `errno` is never blank, so `wait` keeps that itself.

mod hooks;
mod own;
#[cfg_attr(not(feature = "tracing"), path = "no_spans.rs")]
mod spans;

use std::any::Any;
use std::cell::Cell;

use crate::chain::{likely, while_polling};
use crate::sys::cxx::Exceptions;
use crate::sys::errno;
use crate::sys::panics::drop_payload;
use crate::sys::rounding::Rounding;
pub use hooks::carry;
pub(crate) use own::OwnContext;

/// The panic of a function given to [`carry`], if there was one.
pub(super) type Failure = Option<Box<dyn Any + Send>>;

/// Adds `later` to `failure`. The first panic is the cause, and a second only its consequence.
pub(super) fn keep_first(failure: &mut Failure, later: Failure) {
    match failure {
        None => *failure = later,
        Some(_) => later.into_iter().for_each(drop_payload),
    }
}

/// Whether the thread has none of this state.
#[inline(always)]
pub(super) fn is_blank() -> bool {
    likely(Exceptions::are_absent())
        && likely(Rounding::is_default())
        && likely(spans::are_off())
        && likely(hooks::are_absent())
}

/// As [`is_blank`], for a host that skipped its arrival and has returned. It has no exception left
/// by then, and its spans need no exit.
#[inline(always)]
pub(super) fn is_blank_after_return() -> bool {
    Rounding::is_default() && hooks::are_absent()
}

/// The state of the side that is not running: a suspended host's, or a running host's resumer's.
#[derive(Default)]
pub(super) struct Absent {
    exceptions: Exceptions,
    rounding: Rounding,
    spans: spans::Spans,
    values: hooks::Values,
}

/// What a host keeps while it is suspended.
#[derive(Default)]
pub(super) struct Carried {
    /// Its state, unless that is blank.
    own: Cell<Option<Box<Absent>>>,
    /// It is a stream that has emitted where nothing needed carrying, and has not waited since. Its
    /// items then cost what a generator's do (`generators/fiber-stream`).
    pub(super) is_dormant: Cell<bool>,
}

impl Carried {
    /// Whether the host can be resumed with no call of [`Carried::arrive`].
    fn can_skip_arrival(&self) -> bool {
        self.is_empty() && is_blank()
    }

    pub(super) fn is_empty(&self) -> bool {
        let absent = self.own.take();
        let is_empty = absent.is_none();
        self.own.set(absent);
        is_empty
    }

    /// Whether a stream can be resumed with no arrival, and no departure if it emits.
    #[inline(always)]
    pub(super) fn is_dormant(&self) -> bool {
        self.is_dormant.get() && spans::are_off()
    }

    /// Called when a stream has emitted and departed.
    pub(super) fn note_item(&self) {
        let is_dormant = self.can_skip_arrival() && !Exceptions::are_possible();
        self.is_dormant.set(is_dormant);
    }

    /// Puts the host's state on the thread, and returns its resumer's. It never panics.
    pub(super) fn arrive(&self) -> (Resumer, Failure) {
        let can_skip = self.is_dormant() || self.can_skip_arrival();
        self.is_dormant.set(false);
        if can_skip {
            return (None, None);
        }
        // A thread is never blank at its first resumption.
        errno::locate();
        let mut absent = self.own.take().map_or_else(Absent::default, |boxed| *boxed);
        let failure = while_polling(|| {
            let failure = absent.values.swap_in();
            absent.spans.arrive();
            failure
        });
        absent.exceptions.swap();
        absent.rounding.swap();
        (Some(absent), failure)
    }

    /// Takes the host's state off the thread, and puts back its resumer's. It never panics.
    pub(super) fn depart(&self, resumer: Resumer, has_ended: bool) -> Failure {
        let mut absent = resumer.or_else(|| (!is_blank()).then(Absent::default))?;
        absent.rounding.swap();
        absent.exceptions.swap();
        let failure = while_polling(|| {
            absent.spans.depart(has_ended);
            absent.values.swap_out(has_ended)
        });
        let is_blank = absent.exceptions == Exceptions::default()
            && absent.rounding == Rounding::default()
            && absent.spans.is_empty()
            && absent.values.is_empty();
        if !has_ended && !is_blank {
            self.own.set(Some(Box::new(absent)));
        }
        failure
    }
}

/// What [`Carried::arrive`] took off the thread, unless that was blank.
pub(super) type Resumer = Option<Absent>;
