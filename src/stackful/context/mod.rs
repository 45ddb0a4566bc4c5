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

use std::cell::Cell;

use crate::chain::while_polling;
use crate::sys::cxx::Exceptions;
use crate::sys::errno;
use crate::sys::rounding::Rounding;
pub use hooks::carry;
pub(crate) use own::OwnContext;

/// Whether the thread has none of this state.
#[inline(always)]
fn is_blank() -> bool {
    Exceptions::are_absent() && Rounding::is_default() && spans::are_off() && hooks::are_absent()
}

/// The state of the side that is not running: a suspended host's, or a running host's resumer's.
#[derive(Default)]
struct Absent {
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
    is_dormant: Cell<bool>,
}

impl Carried {
    /// Whether the host can be resumed with no call of [`Carried::arrive`].
    #[inline(always)]
    pub(super) fn can_skip_arrival(&self) -> bool {
        let absent = self.own.take();
        let is_empty = absent.is_none();
        std::mem::forget(self.own.replace(absent));
        is_empty && is_blank()
    }

    /// Whether a stream can be resumed with no arrival, and no departure if it emits.
    #[inline(always)]
    pub(super) fn is_dormant(&self) -> bool {
        self.is_dormant.get() && spans::are_off()
    }

    /// Called when a stream has emitted and departed.
    pub(super) fn note_item(&self) {
        self.is_dormant
            .set(self.can_skip_arrival() && !Exceptions::are_possible());
    }

    #[inline(always)]
    pub(super) fn end_dormancy(&self) {
        self.is_dormant.set(false);
    }

    /// Puts the host's state on the thread, and returns its resumer's. It never panics.
    pub(super) fn arrive(&self) -> Resumer {
        let can_skip = self.is_dormant() || self.can_skip_arrival();
        self.end_dormancy();
        if can_skip {
            return Resumer(None);
        }
        // A thread is never blank at its first resumption.
        errno::locate();
        let mut absent = self.own.take().map_or_else(Absent::default, |boxed| *boxed);
        while_polling(|| {
            absent.values.swap_in();
            absent.spans.arrive();
        });
        absent.exceptions.swap();
        absent.rounding.swap();
        Resumer(Some(absent))
    }

    /// Takes the host's state off the thread, and puts back its resumer's. It never panics.
    pub(super) fn depart(&self, resumer: Resumer, has_ended: bool) {
        match resumer.0 {
            Some(absent) => self.exchange(absent, has_ended),
            None => self.depart_without_arrival(has_ended),
        }
    }

    /// As [`Carried::depart`], after a resumption that skipped its arrival.
    #[inline(always)]
    pub(super) fn depart_without_arrival(&self, has_ended: bool) {
        if !is_blank() {
            self.exchange_with_blank(has_ended);
        }
    }

    /// It cannot unwind, so its callers need no landing pad.
    #[cold]
    #[inline(never)]
    extern "C" fn exchange_with_blank(&self, has_ended: bool) {
        self.exchange(Absent::default(), has_ended);
    }

    fn exchange(&self, mut absent: Absent, has_ended: bool) {
        absent.rounding.swap();
        absent.exceptions.swap();
        while_polling(|| {
            absent.spans.depart(has_ended);
            absent.values.swap_out(has_ended);
        });
        let is_blank = absent.exceptions == Exceptions::default()
            && absent.rounding == Rounding::default()
            && absent.spans.is_empty()
            && absent.values.is_empty();
        if !has_ended && !is_blank {
            self.own.set(Some(Box::new(absent)));
        }
    }
}

/// What [`Carried::arrive`] took off the thread.
#[must_use]
pub(super) struct Resumer(Option<Absent>);
