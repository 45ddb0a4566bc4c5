//! Finds out who still needs a paused clock held.
//!
//! A future that was polled once and then put aside looks the same as one that is awaited. So while
//! holds stand in the clock's way, each is ended now and then and its waiter is woken. One that is
//! still waiting polls again before the clock can move, and so takes a new hold.

use std::cell::{Cell, RefCell};
use std::sync::Weak;
use std::time::{Duration, Instant};

use super::Driver;
use crate::rt::park::{ClockHold, Work};

/// The real time between two rounds of asking.
const PERIOD: Duration = Duration::from_millis(10);

pub(crate) trait Holder {
    /// Wakes the waiter, and then ends its hold.
    fn ask_again(&self);
}

#[derive(Default)]
pub(super) struct Holders {
    list: RefCell<Vec<Weak<dyn Holder>>>,
    due: Cell<Option<Instant>>,
}

impl Holders {
    /// Asks them all, if it is time. Returns `sleep`, cut short to end when it is time.
    pub(super) fn ask_during(&self, sleep: Duration) -> Duration {
        if self.list.borrow().is_empty() {
            return sleep;
        }
        let now = Instant::now();
        let due = self.due.take().unwrap_or(now + PERIOD);
        if now < due {
            self.due.set(Some(due));
            return sleep.min(due - now);
        }
        let holders = self.list.take();
        (holders.iter().filter_map(Weak::upgrade)).for_each(|holder| holder.ask_again());
        Duration::ZERO
    }

    /// A forked child must not touch what its parent's threads may have had locked.
    pub(super) fn forget(&self) {
        std::mem::forget(self.list.take());
    }
}

impl Driver {
    /// Has `holder`, which has just taken a hold for a while, asked whether it still needs that.
    pub(crate) fn ask_later(&self, holder: Weak<dyn Holder>) {
        self.notice_fork();
        let mut list = self.holders.list.borrow_mut();
        if list.len() == list.capacity() {
            list.retain(|holder| holder.strong_count() != 0);
            let live = list.len();
            list.reserve(live);
        }
        list.push(holder);
    }

    /// The hold of one who was asked. The clock's patience does not start again.
    pub(crate) fn renew_clock_hold(&self) -> ClockHold {
        self.parker.hold_clock(Work::MayNotEnd)
    }
}
