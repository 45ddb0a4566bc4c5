//! Keeps a paused clock from jumping past a task that it awaits on another thread.

use std::rc::Rc;

use crate::rt::driver::Driver;
use crate::rt::park::ClockHold;

/// Threads are told apart by the address of their driver.
#[derive(Default)]
pub(super) struct JoinersClock {
    hold: Option<(usize, ClockHold)>,
    /// Where the task runs, once it has suspended. It may need that thread's clock to move.
    home: Option<usize>,
}

impl JoinersClock {
    /// Called by the joiner as it waits.
    pub(super) fn hold(&mut self) {
        // Loom's models have no clock to hold.
        let driver = Driver::existing().filter(|_| !cfg!(twoply_loom));
        let here = driver.as_ref().map(address);
        if self.holder() == here {
            return;
        }
        let driver = driver.filter(|_| here != self.home);
        self.hold = here.zip(driver.map(|it| it.hold_clock_for_a_while()));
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
