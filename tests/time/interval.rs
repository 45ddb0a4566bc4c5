use futures::StreamExt;
use twoply::time::{self, Duration, MissedTickBehavior, interval, interval_at, sleep, timeout};

use crate::common::assert_panics;
use crate::{MILLISECOND, SECOND, virtual_time_of};

/// When four ticks come, in units, after the tick due at 10 units is taken at `taken_at`.
fn ticks_after_a_late_one(
    behavior: MissedTickBehavior,
    unit: Duration,
    taken_at: u32,
) -> Vec<u128> {
    let mut times = Vec::new();
    virtual_time_of(async {
        let start = time::now();
        let mut ticks = interval_at(start + unit * 10, unit * 10);
        ticks.set_missed_tick_behavior(behavior);
        sleep(unit * taken_at).await;
        assert_eq!(ticks.tick().await, start + unit * 10);
        for _ in 0..4 {
            ticks.tick().await;
            times.push((time::now() - start).as_nanos() / unit.as_nanos());
        }
    });
    time::resume();
    times
}

#[test]
fn missed_ticks_follow_the_chosen_behavior_at_any_scale() {
    use MissedTickBehavior::{Burst, Delay, Skip};
    for unit in [SECOND, Duration::from_micros(10)] {
        assert_eq!(ticks_after_a_late_one(Burst, unit, 35), [35, 35, 40, 50]);
        assert_eq!(ticks_after_a_late_one(Delay, unit, 35), [45, 55, 65, 75]);
        assert_eq!(ticks_after_a_late_one(Skip, unit, 35), [40, 50, 60, 70]);
    }
}

#[test]
fn jitter_does_not_shift_the_schedule() {
    let times = ticks_after_a_late_one(MissedTickBehavior::Delay, MILLISECOND, 12);
    assert_eq!(times, [20, 30, 40, 50]);
}

#[test]
fn an_interval_is_a_stream_that_starts_at_once() {
    virtual_time_of(async {
        let start = time::now();
        let ticks: Vec<_> = interval(SECOND).take(3).collect().await;
        assert_eq!(ticks, [start, start + SECOND, start + SECOND * 2]);
    });
}

#[test]
fn an_interval_fits_select_without_fusing() {
    let took = virtual_time_of(async {
        let mut fast = interval_at(time::now() + SECOND, SECOND);
        let mut slow = interval_at(time::now() + SECOND * 9, SECOND);
        futures::select! {
            _ = fast.next() => {}
            _ = slow.next() => panic!("the later tick came first"),
        }
    });
    assert_eq!(took, SECOND);
}

#[test]
fn a_cancelled_wait_loses_no_tick() {
    virtual_time_of(async {
        let mut ticks = interval(SECOND * 10);
        let first = ticks.tick().await;
        assert!(timeout(SECOND, ticks.tick()).await.is_err());
        assert_eq!(ticks.tick().await, first + SECOND * 10);
    });
}

#[test]
fn each_reset_moves_the_next_tick() {
    virtual_time_of(async {
        let start = time::now();
        let mut ticks = interval(SECOND * 10);
        ticks.reset();
        assert_eq!(ticks.tick().await, start + SECOND * 10);
        ticks.reset_after(SECOND);
        assert_eq!(ticks.tick().await, start + SECOND * 11);
        ticks.reset_immediately();
        assert_eq!(ticks.tick().await, start + SECOND * 11);
        assert_eq!(ticks.tick().await, start + SECOND * 21);
    });
}

#[test]
fn the_longest_period_ticks_once() {
    virtual_time_of(async {
        let mut ticks = interval(Duration::MAX);
        ticks.tick().await;
        assert!(timeout(crate::YEAR * 400, ticks.tick()).await.is_err());
    });
}

#[test]
fn a_period_of_zero_is_refused() {
    assert_panics("must not be zero", || interval(Duration::ZERO));
}
