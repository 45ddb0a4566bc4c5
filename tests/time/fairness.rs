//! Timers among tasks that are always ready. Each hog gives up in the end, so a fault is no hang.

use std::future::pending;

use twoply::task::yield_now;
use twoply::time::{Duration, Instant, sleep, timeout};
use twoply::{block_on, spawn};

use crate::common::Counter;
use crate::{MILLISECOND, SECOND};

async fn repeat_for_long(mut step: impl AsyncFnMut()) {
    let start = Instant::now();
    while start.elapsed() < SECOND * 5 {
        step().await;
    }
}

fn assert_a_timer_fires_beside(step: impl AsyncFnMut() + 'static) {
    block_on(async {
        let hog = spawn(repeat_for_long(step));
        sleep(MILLISECOND * 20).await;
        assert!(!hog.is_finished());
    });
}

#[test]
fn a_timer_fires_beside_a_task_that_always_yields() {
    assert_a_timer_fires_beside(async || yield_now().await);
}

#[test]
fn a_timer_fires_beside_a_loop_of_finished_sleeps() {
    assert_a_timer_fires_beside(async || sleep(Duration::ZERO).await);
}

#[test]
fn a_timer_fires_beside_a_loop_of_expired_timeouts() {
    assert_a_timer_fires_beside(async || {
        timeout(Duration::ZERO, pending::<()>()).await.unwrap_err();
    });
}

#[test]
fn a_timeout_fires_round_a_future_that_uses_up_the_budget() {
    let hog = repeat_for_long(async || sleep(Duration::ZERO).await);
    assert!(block_on(timeout(MILLISECOND, hog)).is_err());
}

#[test]
fn a_timer_that_is_due_waits_for_no_more_than_64_polls() {
    let polls = Counter::default();
    let counted = polls.clone();
    block_on(async {
        let mut timer = sleep(MILLISECOND * 20);
        let _ = futures::poll!(&mut timer);
        std::thread::sleep(MILLISECOND * 20);
        spawn(repeat_for_long(async move || {
            counted.add();
            yield_now().await;
        }));
        timer.await;
    });
    // One more is queued ahead of the task that is woken.
    assert!(polls.get() <= 65, "{} polls", polls.get());
}
