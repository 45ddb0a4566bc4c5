//! The thread's timers: the wheel, in terms of instants and waiters.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::waiters::wake;
use super::wheel::{Key, Wheel};
use super::{Driver, clock};
use crate::rt::task::Waiter;

/// The tick of every deadline too far away to count, 584 years or more. It never comes.
const NEVER: u64 = u64::MAX;

/// Waking a thread costs about this much, so timers that come closer together are gathered up.
const REST_PER_TIMER: Duration = Duration::from_micros(10);
const LONGEST_REST: Duration = Duration::from_micros(250);

/// Empty until the first timer. No waiter is made, woken or dropped while it is borrowed.
#[derive(Default)]
pub(super) struct Timers(RefCell<Option<Schedule>>);

struct Schedule {
    /// Tick zero.
    epoch: Instant,
    /// No timer that the wheel has yet to sort is due before this.
    sort_by: Instant,
    /// After a crowd of timers, the thread does not wake for the next before this.
    rest_until: Instant,
    wheel: Wheel<(Instant, Waiter)>,
}

fn ticks_between(epoch: Instant, instant: Instant) -> u64 {
    let elapsed = instant.saturating_duration_since(epoch);
    u64::try_from(elapsed.as_nanos()).unwrap_or(NEVER)
}

impl Schedule {
    #[cold]
    fn new() -> Self {
        let epoch = clock::now();
        Self {
            epoch,
            sort_by: epoch,
            rest_until: epoch,
            wheel: Wheel::new(),
        }
    }

    fn instant(&self, tick: u64) -> Option<Instant> {
        (tick != NEVER).then(|| self.epoch + Duration::from_nanos(tick))
    }

    /// Comes before a timer is given to the wheel.
    #[inline]
    fn expect(&mut self, deadline: Instant) {
        if self.wheel.is_sorted() || deadline < self.sort_by {
            self.sort_by = deadline;
        }
    }

    fn sort(&mut self) {
        let epoch = self.epoch;
        self.wheel
            .sort(|(deadline, _)| ticks_between(epoch, *deadline));
    }

    #[inline]
    fn restart(&mut self, key: Key, deadline: Instant, waiter: Waiter) {
        self.expect(deadline);
        self.wheel.restart(key, (deadline, waiter));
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
        self.inspect(|it| {
            let sorted = it.wheel.lower_bound().and_then(|tick| it.instant(tick));
            let unsorted = (!it.wheel.is_sorted()).then_some(it.sort_by);
            sorted.into_iter().chain(unsorted).min()
        })
    }

    /// When to wake a sleeping thread for the timers.
    pub(super) fn next_wake(&self) -> Option<Instant> {
        let next_look = self.next_look()?;
        self.inspect(|it| Some(next_look.max(it.rest_until)))
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let mut schedule = self.0.borrow_mut();
        let schedule = schedule.as_mut()?;
        schedule.sort();
        schedule.instant(schedule.wheel.earliest()?)
    }

    /// Wakes the timers that are due at `now`, in order, and says whether there were any.
    pub(super) fn fire(&self, now: Instant) -> bool {
        let tick = self.edit(|it| {
            if it.sort_by <= now {
                it.sort();
            }
            ticks_between(it.epoch, now)
        });
        let mut fired = 0;
        while let Some((_, waiter)) = self.edit(|it| it.wheel.pop_due(tick)) {
            wake(waiter);
            fired += 1;
        }
        if fired > 1 {
            let rest = LONGEST_REST.min(REST_PER_TIMER * (fired - 1));
            self.edit(|it| it.rest_until = it.rest_until.max(now + rest));
        }
        fired > 0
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
        driver.note_waiter();
        let timers = &driver.timers;
        let key = timers.edit(|it| {
            it.expect(deadline);
            it.wheel.insert((deadline, waiter))
        });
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
        let is_current = |(_, waiter): &mut (_, Waiter)| waiter.will_wake(waker);
        if timers.edit(|it| it.wheel.get_mut(self.key).is_some_and(is_current)) {
            return;
        }
        let waiter = Waiter::new(waker);
        self.driver.note_waiter();
        let _displaced = timers.edit(|it| match it.wheel.get_mut(self.key) {
            Some((_, earlier)) => Some(std::mem::replace(earlier, waiter)),
            None => {
                it.restart(self.key, deadline, waiter);
                None
            }
        });
    }

    /// Moves the timer, unless it has fired.
    #[inline]
    pub(crate) fn reschedule(&self, deadline: Instant) {
        self.driver.parker.recall_host();
        self.driver.timers.edit(|it| {
            if let Some((_, waiter)) = it.wheel.stop(self.key) {
                it.restart(self.key, deadline, waiter);
            }
        });
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        drop(self.driver.timers.edit(|it| it.wheel.remove(self.key)));
    }
}
