//! Timers among tasks that are always ready. Each hog gives up in the end, so a fault is no hang.

use std::future::pending;

use twoply::task::yield_now;
use twoply::time::{Duration, Instant, sleep, timeout};
use twoply::{Awaitable, Executor, Pool, block_on, spawn};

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

/// Counts the polls, each of them long, that begin once a timer is due, after `quick` short ones.
async fn slow_polls_before_a_timer(quick: usize, slow: Duration) -> usize {
    let far_off = spawn(sleep(SECOND * 1000));
    for _ in 0..quick {
        yield_now().await;
    }
    let (polls, timer) = (Counter::default(), sleep(MILLISECOND));
    let (counted, deadline) = (polls.clone(), timer.deadline());
    let hog = spawn(repeat_for_long(async move || {
        if Instant::now() >= deadline {
            counted.add();
        }
        std::thread::sleep(slow);
        yield_now().await;
    }));
    timer.await;
    hog.abort();
    far_off.abort();
    polls.get()
}

#[test]
fn a_timer_that_is_due_waits_for_no_more_than_two_slow_polls() {
    assert!(block_on(slow_polls_before_a_timer(0, MILLISECOND)) <= 2);

    let job = Pool::new(1)
        .spawn(|| slow_polls_before_a_timer(0, MILLISECOND))
        .wait();
    assert!(job.unwrap() <= 2);

    let executor = Executor::new();
    let mut task = executor.spawn(slow_polls_before_a_timer(0, MILLISECOND));
    while !task.is_finished() {
        executor.tick();
    }
    assert!(task.try_join().unwrap().unwrap() <= 2);
}

/// The system may be slow to run the thread that keeps time here, so most trials of one round must pass, not all.
#[test]
fn slow_polls_that_follow_many_quick_ones_do_not_hold_a_timer_up() {
    let trials = async || {
        let mut polls = [0; 9];
        for _round in 0..3 {
            for (trial, polls) in polls.iter_mut().enumerate() {
                *polls = slow_polls_before_a_timer(20_000 + trial * 7, MILLISECOND * 10).await;
            }
            polls.sort_unstable();
            if polls[polls.len() / 2] <= 3 {
                return;
            }
        }
        panic!("{polls:?}");
    };
    block_on(trials());
    Pool::new(1).spawn(trials).wait().unwrap();
}

#[test]
fn a_wake_from_another_thread_waits_for_no_more_than_two_slow_polls() {
    let (polls, (sender, receiver)) = (Counter::default(), futures::channel::oneshot::channel());
    let (counted, mut sender) = (polls.clone(), Some(sender));
    block_on(async {
        spawn(repeat_for_long(async move || {
            match sender.take() {
                Some(sender) => std::thread::spawn(|| sender.send(()))
                    .join()
                    .unwrap()
                    .unwrap(),
                None => counted.add(),
            }
            yield_now().await;
        }));
        receiver.await.unwrap();
    });
    assert!(polls.get() <= 2, "{} polls", polls.get());
}
