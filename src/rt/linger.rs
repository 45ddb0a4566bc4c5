//! Decides whether a thread that has run out of work waits for more awake.
//!
//! Waking a thread takes tens of microseconds, and several of CPU time. Two threads that hand work
//! back and forth save both by staying awake, but one that waits in vain only burns a core, perhaps
//! the very core that its peer needs. So a thread lingers only while both of these hold:
//!
//! - It is *in demand*: its last few waits came close together, and other threads ended them.
//! - It is *in credit*: lingering has saved more CPU time than it has cost.
//!
//! Neither of two threads can gain until both linger. So each is given a little credit at the same
//! moments, which bounds the loss where lingering never pays.

use std::time::{Duration, Instant};

use crate::sys::fork::PerProcess;
use crate::sys::thread::count_runnable;

/// Long enough for a peer that was asleep to answer.
const LONGEST: Duration = Duration::from_micros(50);
const BETWEEN_YIELDS: Duration = Duration::from_micros(3);
/// A yield that takes longer than this has let another thread run.
const BARE_YIELD: Duration = Duration::from_micros(2);

// Credit is in nanoseconds.
/// The CPU time of a sleep and of the call that ends it.
const SAVING: i64 = 8_000;
/// Credit or debt. It outlasts a few of another program's time slices.
const MOST_CREDIT: i64 = 10_000_000;
const GRANT: i64 = 100_000;
const GRANT_PERIOD_MS: u64 = 32;

/// From the start of one wait to that of the next. Two sleeping threads wake each other in less.
const SHORT_CYCLE: Duration = Duration::from_micros(200);
const DEMAND_TO_LINGER: u8 = 4;
const MOST_DEMAND: u8 = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct Linger {
    demand: u8,
    credit: i64,
    last_grant: u64,
    /// The latest wait was ended by a thread that ran in this one's place.
    shares_core: bool,
    /// Found out when it is needed, and forgotten at each grant.
    may_yield: Option<bool>,
    /// When the latest wait began. A thread that nobody hands work to reads no clock.
    since: Option<Instant>,
}

pub(crate) enum Lingered {
    NotAtAll,
    /// Until this time.
    InVain(Instant),
    UntilOver,
}

impl Linger {
    /// Begins a wait. If that pays, it stays awake until `is_over` or `deadline`. However the wait
    /// ends, call [`end`](Self::end).
    #[inline]
    pub(crate) fn begin(
        &mut self,
        deadline: Option<Instant>,
        mut is_over: impl FnMut() -> bool,
    ) -> Lingered {
        if self.demand == 0 || cfg!(twoply_loom) {
            return Lingered::NotAtAll;
        }
        let machine = MACHINE.get();
        let since = Instant::now();
        let patience = self.patience(since, machine.epoch);
        if patience.is_zero() {
            return Lingered::NotAtAll;
        }
        let deadline = deadline.map_or(since + patience, |it| it.min(since + patience));
        let (mut now, mut lent, mut has_paid) = (since, Duration::ZERO, false);
        // On one core, or under a quota of less than two, it only yields, and only once. That also
        // keeps a worker from being displaced by the thread that it wakes, which would call another.
        let has_one_core = machine.cores == 1;
        let mut next_yield = if self.shares_core || has_one_core {
            now
        } else {
            now + BETWEEN_YIELDS
        };
        while now < deadline && !has_paid {
            // The peer may be queued on this core. While both stay runnable, the system parts them.
            let yields = now >= next_yield
                && *self
                    .may_yield
                    .get_or_insert_with(|| has_one_core || machine.has_cores_for_all());
            match yields {
                true => std::thread::yield_now(),
                false => std::hint::spin_loop(),
            }
            has_paid = is_over();
            let before = std::mem::replace(&mut now, Instant::now());
            // A short turn of another thread's costs this one nothing. A whole time slice delays it.
            self.shares_core = yields && (BARE_YIELD..LONGEST).contains(&(now - before));
            if self.shares_core {
                lent += now - before - BARE_YIELD;
            }
            if has_one_core {
                break;
            }
            if yields {
                next_yield = now + BETWEEN_YIELDS;
            }
        }
        self.settle(now - since - lent, has_paid);
        match has_paid {
            true => Lingered::UntilOver,
            false => Lingered::InVain(now),
        }
    }

    /// Ends a wait. `was_handed_work` says that another thread ended it.
    #[inline]
    pub(crate) fn end(&mut self, was_handed_work: bool) {
        self.demand = match was_handed_work {
            true => MOST_DEMAND.min(self.demand + 1),
            false => self.demand.saturating_sub(1),
        };
    }

    fn patience(&mut self, now: Instant, epoch: Instant) -> Duration {
        if self
            .since
            .replace(now)
            .is_some_and(|last| now - last > SHORT_CYCLE)
        {
            self.demand = 0;
        }
        if self.demand < DEMAND_TO_LINGER {
            return Duration::ZERO;
        }
        if self.credit < GRANT {
            let period = (now - epoch).as_millis() as u64 / GRANT_PERIOD_MS + 1;
            let periods = period.saturating_sub(std::mem::replace(&mut self.last_grant, period));
            self.credit = GRANT.min(self.credit + GRANT * periods as i64);
            self.may_yield.take_if(|_| periods > 0);
        }
        LONGEST.min(Duration::from_nanos(self.credit.max(0) as u64))
    }

    fn settle(&mut self, spent: Duration, has_paid: bool) {
        if has_paid {
            self.credit += SAVING;
        }
        self.credit = (self.credit - spent.as_nanos() as i64).clamp(-MOST_CREDIT, MOST_CREDIT);
    }
}

struct Machine {
    cores: usize,
    /// What grants are timed from.
    epoch: Instant,
}

static MACHINE: PerProcess<Machine> = PerProcess::new();

impl Default for Machine {
    fn default() -> Self {
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            epoch: Instant::now(),
        }
    }
}

impl Machine {
    /// If not, a yield is likely to hand a whole time slice to a stranger. The rows of
    /// `benches/peers` that end in `busy` pay for this.
    fn has_cores_for_all(&self) -> bool {
        count_runnable().is_none_or(|threads| threads <= self.cores)
    }
}

#[cfg(all(test, not(twoply_loom)))]
mod tests {
    use super::*;

    const MICROSECOND: Duration = Duration::from_micros(1);

    /// The time spent lingering over a simulated second of waits, whose lengths repeat `pattern`.
    fn time_awake(pattern: &[u32]) -> Duration {
        time_awake_between(Duration::ZERO, pattern)
    }

    /// The same for a thread that does `work` after each wait.
    fn time_awake_between(work: Duration, pattern: &[u32]) -> Duration {
        let (mut linger, start) = (Linger::default(), Instant::now());
        let (mut now, mut awake) = (start, Duration::ZERO);
        for wait in pattern.iter().cycle().map(|length| MICROSECOND * *length) {
            let patience = linger.patience(now, start);
            linger.settle(wait.min(patience), wait < patience);
            linger.end(true);
            (now, awake) = (now + wait + work, awake + wait.min(patience));
            if now - start > Duration::from_secs(1) {
                break;
            }
        }
        awake
    }

    #[test]
    fn a_thread_stays_awake_while_work_comes_quickly() {
        assert!(time_awake(&[2]) > Duration::from_millis(999));
    }

    #[test]
    fn a_thread_that_is_woken_now_and_then_never_lingers() {
        assert_eq!(time_awake(&[1000]), Duration::ZERO);
        assert_eq!(time_awake(&[30, 30, 1000]), Duration::ZERO);
        assert_eq!(
            time_awake_between(MICROSECOND * 1000, &[30]),
            Duration::ZERO
        );
    }

    #[test]
    fn lingering_that_does_not_pay_takes_under_a_hundredth_of_the_time() {
        for wait in [20, 45, 100] {
            assert!(time_awake(&[wait]) < Duration::from_millis(10));
        }
    }
}
