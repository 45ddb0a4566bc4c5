use std::future::pending;
use std::time::Instant as StdInstant;

use twoply::time::{self, Duration, Instant, interval_at, sleep, sleep_until, timeout_at};

use crate::{SECOND, YEAR, virtual_time_of};

#[test]
fn an_instant_follows_the_virtual_clock_and_std_s_does_not() {
    virtual_time_of(async {
        let (start, real) = (Instant::now(), StdInstant::now());
        sleep(YEAR).await;
        assert_eq!(start.elapsed(), YEAR);
        assert_eq!((start + YEAR * 2).elapsed(), Duration::ZERO);
        assert!(real.elapsed() < YEAR);
    });
}

#[test]
fn the_two_kinds_of_instant_convert_compare_and_subtract() {
    let early = StdInstant::now();
    let mut late = Instant::from(early);
    late += SECOND * 3;
    late -= SECOND;
    assert_eq!(late.into_std(), early + SECOND * 2);
    assert_eq!(late - SECOND * 2, early);
    assert_eq!(early + SECOND * 2, late);
    assert_eq!((early < late, late < early), (true, false));
    assert_eq!((late - early, early - late), (SECOND * 2, Duration::ZERO));
    assert_eq!(late.duration_since(early), SECOND * 2);
    assert_eq!(late.checked_duration_since(late + SECOND), None);
    assert_eq!(late.checked_sub(SECOND), Some((early + SECOND).into()));
    assert_eq!(late.checked_add(Duration::MAX), None);
}

#[test]
fn every_deadline_may_be_an_instant_of_std_s() {
    let took = virtual_time_of(async {
        let start = time::now().into_std();
        let mut nap = sleep_until(start);
        nap.reset(start + SECOND);
        nap.await;
        let limited = timeout_at(start + SECOND * 2, pending::<()>());
        limited.await.unwrap_err();
        let mut ticks = interval_at(start, SECOND);
        ticks.reset_at(start + SECOND * 3);
        assert_eq!(ticks.deadline(), start + SECOND * 3);
        ticks.tick().await;
    });
    assert_eq!(took, SECOND * 3);
}
