//! The pool's sleep, wake and shutdown, and the handle's abort. A lost wake shows as a deadlock.

use std::future::pending;

use loom::future::block_on;
use loom::sync::{Arc, mpsc};
use loom::thread;
use twoply::Pool;

fn model(preemptions: usize, scenario: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 10_000;
    model.check(scenario);
}

#[test]
fn a_job_wakes_a_worker_that_is_falling_asleep() {
    model(2, || {
        let pool = Pool::new(1);
        for number in 0..2 {
            let job = pool.spawn(move || async move { number });
            assert_eq!(block_on(job).unwrap(), number);
        }
    });
}

#[test]
fn a_job_behind_a_blocked_one_reaches_the_other_worker() {
    // Three threads that block and wake so often give too many runs for a second preemption.
    model(1, || {
        let pool = Pool::new(2);
        let (sender, receiver) = mpsc::channel();
        let blocked = pool.spawn(|| async move { receiver.recv().unwrap() });
        pool.spawn(|| async move { sender.send(7).unwrap() });
        assert_eq!(block_on(blocked).unwrap(), 7);
    });
}

#[test]
fn shutdown_ends_workers_wherever_they_are() {
    model(2, || drop(Pool::new(2)));
}

#[test]
fn shutdown_cancels_jobs_that_are_queued_moving_or_started() {
    model(2, || {
        let (pool, token) = (Pool::new(1), Arc::new(()));
        let jobs = [token.clone(), token.clone()].map(|token| {
            pool.spawn(|| async move {
                let _token = token;
                pending::<()>().await;
            })
        });
        pool.shutdown();
        assert!(jobs.iter().all(|job| job.is_finished()));
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn a_job_that_races_with_shutdown_is_not_left_in_the_queue() {
    model(2, || {
        let pool = Pool::new(1);
        let clone = pool.clone();
        let closer = thread::spawn(move || clone.shutdown());
        let job = pool.spawn(pending::<()>);
        closer.join().unwrap();
        assert!(block_on(job).unwrap_err().is_cancelled());
    });
}

#[test]
fn the_last_clone_is_dropped_on_either_side() {
    model(2, || {
        let pool = Pool::new(1);
        let clone = pool.clone();
        let job = pool.spawn(|| async move { drop(clone) });
        drop(pool);
        block_on(job).unwrap();
    });
}

#[test]
fn an_abort_is_heard_at_any_point_of_a_start() {
    model(2, || {
        let pool = Pool::new(1);
        let job = pool.spawn(pending::<()>);
        job.abort();
        assert!(block_on(job).unwrap_err().is_cancelled());
    });
}
