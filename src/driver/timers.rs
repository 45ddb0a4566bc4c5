//! The thread's timers: the wheel, in terms of instants and waiters.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::wheel::{Key, Wheel};
use super::{Driver, clock};
use crate::task::Waiter;

/// The tick of every deadline too far away to count, 584 years or more. It never comes.
const NEVER: u64 = u64::MAX;

/// Empty until the first timer. No waiter is made, woken or dropped while it is borrowed.
#[derive(Default)]
pub(super) struct Timers(RefCell<Option<Schedule>>);

struct Schedule {
    /// Tick zero.
    epoch: Instant,
    wheel: Wheel<Waiter>,
}

impl Schedule {
    #[cold]
    fn new() -> Self {
        Self {
            epoch: clock::now(),
            wheel: Wheel::new(),
        }
    }

    #[inline]
    fn tick(&self, instant: Instant) -> u64 {
        let elapsed = instant.saturating_duration_since(self.epoch);
        u64::try_from(elapsed.as_nanos()).unwrap_or(NEVER)
    }

    fn instant(&self, tick: u64) -> Option<Instant> {
        (tick != NEVER).then(|| self.epoch + Duration::from_nanos(tick))
    }
}

impl Timers {
    #[inline]
    fn edit<T>(&self, action: impl FnOnce(&mut Schedule) -> T) -> T {
        action(self.0.borrow_mut().get_or_insert_with(Schedule::new))
    }

    #[inline]
    fn inspect<T>(&self, query: impl FnOnce(&Schedule) -> Option<T>) -> Option<T> {
        self.0.borrow().as_ref().and_then(query)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        let schedule = self.0.borrow();
        schedule.as_ref().is_none_or(|it| it.wheel.is_empty())
    }

    /// When to look at the timers next: at the first deadline, or sooner.
    #[inline]
    pub(super) fn next_look(&self) -> Option<Instant> {
        self.inspect(|it| it.instant(it.wheel.lower_bound()?))
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.inspect(|it| it.instant(it.wheel.earliest()?))
    }

    /// Wakes the timers that are due at `now`, in order, and says whether there were any.
    pub(super) fn fire(&self, now: Instant) -> bool {
        let Some(now) = self.inspect(|it| Some(it.tick(now))) else {
            return false;
        };
        let mut fired = false;
        while let Some(waiter) = self.edit(|it| it.wheel.pop_due(now)) {
            waiter.wake();
            fired = true;
        }
        fired
    }

    /// Gives back the memory of a burst of timers that is over.
    pub(super) fn trim(&self) {
        self.0.borrow_mut().take_if(|it| it.wheel.is_oversized());
    }
}

/// A place among the thread's timers, given up on drop.
pub(crate) struct Timer {
    driver: Rc<Driver>,
    key: Key,
}

impl Timer {
    /// Wakes `waker` once the clock has shown `deadline`.
    #[inline]
    pub(crate) fn start(driver: Rc<Driver>, deadline: Instant, waker: &Waker) -> Self {
        let waiter = Waiter::new(waker);
        let timers = &driver.timers;
        let key = timers.edit(|it| it.wheel.insert(it.tick(deadline), waiter));
        Self { driver, key }
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.driver
    }

    /// Makes `waker` the one to wake, and sets the timer for `deadline` again if it has fired.
    #[inline]
    pub(crate) fn renew(&self, deadline: Instant, waker: &Waker) {
        let timers = &self.driver.timers;
        if timers.inspect(|it| Some(it.wheel.get(self.key)?.will_wake(waker))) != Some(true) {
            let waiter = Waiter::new(waker);
            drop(timers.edit(|it| it.wheel.replace(self.key, it.tick(deadline), waiter)));
        }
    }

    /// Moves the timer, unless it has fired.
    #[inline]
    pub(crate) fn reschedule(&self, deadline: Instant) {
        let timers = &self.driver.timers;
        timers.edit(|it| it.wheel.reschedule(self.key, it.tick(deadline)));
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        drop(self.driver.timers.edit(|it| it.wheel.remove(self.key)));
    }
}
