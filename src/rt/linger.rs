//! Decides whether a thread that has run out of work waits for more awake.
//!
//! Waking a thread takes tens of microseconds, and several of CPU time. Two threads that hand work
//! back and forth save both by staying awake, but one that waits in vain only burns a core, perhaps
//! the very core that its peer needs. So a thread lingers only while both of these hold:
//!
//! - It is *in demand*: its last few waits were short, and other threads ended them.
//! - It is *in credit*: lingering has saved more CPU time than it has cost.
//!
//! Neither of two threads can gain until both linger. So each is given a little credit at the same
//! moments, which bounds the loss where lingering never pays.

use std::time::{Duration, Instant};

use crate::sys::fork::PerProcess;

/// Long enough for a peer that was asleep to answer.
const LONGEST: Duration = Duration::from_micros(50);
const BETWEEN_YIELDS: Duration = Duration::from_micros(3);

// Credit is in nanoseconds.
/// The CPU time of a sleep and of the call that ends it.
const SAVING: i64 = 8_000;
/// Credit or debt. It outlasts a few of another program's time slices.
const MOST_CREDIT: i64 = 10_000_000;
const GRANT: i64 = 100_000;
const GRANT_PERIOD_MS: u64 = 32;

/// A wait for two sleeping threads to wake each other counts as short.
const SHORT_WAIT: Duration = Duration::from_micros(200);
const DEMAND_TO_LINGER: u8 = 4;
const MOST_DEMAND: u8 = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct Linger {
    demand: u8,
    credit: i64,
    last_grant: u64,
    /// When the wait in progress began. A thread that nobody hands work to reads no clock.
    since: Option<Instant>,
}

#[derive(PartialEq)]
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
        if self.demand == 0 {
            return Lingered::NotAtAll;
        }
        let since = *self.since.insert(Instant::now());
        let patience = self.patience(since, || EPOCH.get().0);
        let deadline = deadline.map_or(since + patience, |it| it.min(since + patience));
        let (mut now, mut last_yield, mut has_paid) = (since, since, false);
        while now < deadline && !has_paid {
            // The peer may be queued on this core. While both are runnable, the system parts them.
            if now - last_yield > BETWEEN_YIELDS {
                std::thread::yield_now();
                last_yield = now;
            }
            std::hint::spin_loop();
            has_paid = is_over();
            now = Instant::now();
        }
        self.settle(now - since, has_paid);
        match has_paid {
            true => Lingered::UntilOver,
            false => Lingered::InVain(now),
        }
    }

    /// Ends a wait. `was_handed_work` says that another thread ended it.
    #[inline]
    pub(crate) fn end(&mut self, was_handed_work: bool) {
        let waited = self.since.take().map(|since| since.elapsed());
        self.note(waited.unwrap_or_default(), was_handed_work);
    }

    fn patience(&mut self, now: Instant, epoch: impl FnOnce() -> Option<Instant>) -> Duration {
        if self.demand < DEMAND_TO_LINGER {
            return Duration::ZERO;
        }
        if self.credit < GRANT
            && let Some(epoch) = epoch()
        {
            let period = (now - epoch).as_millis() as u64 / GRANT_PERIOD_MS + 1;
            let periods = period.saturating_sub(std::mem::replace(&mut self.last_grant, period));
            self.credit = GRANT.min(self.credit + GRANT * periods as i64);
        }
        LONGEST.min(Duration::from_nanos(self.credit.max(0) as u64))
    }

    fn settle(&mut self, spent: Duration, has_paid: bool) {
        if has_paid {
            self.credit += SAVING;
            self.since = None;
        }
        self.credit = (self.credit - spent.as_nanos() as i64).clamp(-MOST_CREDIT, MOST_CREDIT);
    }

    fn note(&mut self, waited: Duration, was_handed_work: bool) {
        self.demand = match was_handed_work {
            _ if waited > SHORT_WAIT => 0,
            true => MOST_DEMAND.min(self.demand + 1),
            false => self.demand.saturating_sub(1),
        };
    }
}

/// What grants are timed from. `None` if the process has one core, or a quota of less than two.
struct Epoch(Option<Instant>);

static EPOCH: PerProcess<Epoch> = PerProcess::new();

impl Default for Epoch {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self((cores > 1 && !cfg!(twoply_loom)).then(Instant::now))
    }
}

#[cfg(all(test, not(twoply_loom)))]
mod tests {
    use super::*;

    const MICROSECOND: Duration = Duration::from_micros(1);

    /// The time spent lingering over a simulated second of waits, whose lengths repeat `pattern`.
    fn time_awake(pattern: &[u32]) -> Duration {
        let (mut linger, start) = (Linger::default(), Instant::now());
        let (mut now, mut awake) = (start, Duration::ZERO);
        for wait in pattern.iter().cycle().map(|length| MICROSECOND * *length) {
            let patience = linger.patience(now, || Some(start));
            linger.settle(wait.min(patience), wait < patience);
            linger.note(wait, true);
            (now, awake) = (now + wait, awake + wait.min(patience));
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
    }

    #[test]
    fn lingering_that_does_not_pay_takes_under_a_hundredth_of_the_time() {
        for wait in [20, 45, 100] {
            assert!(time_awake(&[wait]) < Duration::from_millis(10));
        }
    }
}
