//! Keeps a paused clock from jumping past a task that it awaits on another thread.

use std::mem;
use std::rc::Rc;
use std::sync::Weak;

use crate::rt::driver::{Driver, Holder, clock};
use crate::rt::park::ClockHold;

/// Threads are told apart by the address of their driver.
#[derive(Default)]
pub(super) struct JoinersClock {
    hold: Option<(usize, ClockHold)>,
    /// Where the task runs, once it has suspended. It may need that thread's clock to move.
    home: Option<usize>,
    /// The last hold was ended to find out whether the joiner still waits.
    was_asked: bool,
    /// The driver knows whom to ask about the hold. That is worth its cost only on a paused clock.
    can_be_asked: bool,
}

impl JoinersClock {
    /// Called by the joiner as it waits.
    pub(super) fn hold(&mut self, job: impl FnOnce() -> Weak<dyn Holder>) {
        // Loom's models have no clock to hold, and one with a host cannot be paused.
        let driver = Driver::existing().filter(|it| !cfg!(twoply_loom) && !it.has_host());
        let here = driver.as_ref().map(address);
        if self.holder() == here && (self.can_be_asked || !clock::is_paused()) {
            return;
        }
        self.hold = driver.filter(|_| here != self.home).map(|driver| {
            self.can_be_asked = clock::is_paused();
            if self.can_be_asked {
                driver.ask_later(job());
            }
            let hold = match mem::take(&mut self.was_asked) {
                true => driver.renew_clock_hold(),
                false => driver.hold_clock_for_a_while(),
            };
            (address(&driver), hold)
        });
    }

    /// Gives up the hold, for the caller to drop once it has woken the joiner.
    pub(super) fn ask(&mut self) -> Option<ClockHold> {
        self.was_asked |= self.hold.is_some();
        self.hold.take().map(|(_, hold)| hold)
    }

    /// Called by the task as it first suspends.
    pub(super) fn make_home_here(&mut self) {
        self.home = Driver::existing().as_ref().map(address);
        if self.holder() == self.home {
            self.hold = None;
        }
    }

    fn holder(&self) -> Option<usize> {
        self.hold.as_ref().map(|(holder, _)| *holder)
    }
}

fn address(driver: &Rc<Driver>) -> usize {
    Rc::as_ptr(driver).addr()
}
