//! A pool whose workers run tokio too.

use std::future::pending;
use std::thread;

use twoply::{Awaitable, Pool, task::yield_now};

use super::support::MOMENT;
use crate::threads::{Tally, join, occupy, wait_until};

fn pool_of(threads: usize) -> Pool {
    let builder = Pool::builder().worker_threads(threads);
    builder.with_tokio().build().unwrap()
}

#[test]
fn jobs_use_tokio_on_their_own_thread() {
    let pool = pool_of(2);
    let jobs = Vec::from_iter((0..200).map(|_| {
        pool.spawn_fiber(|| {
            tokio::time::sleep(MOMENT).wait();
            let task = tokio::spawn(async { thread::current().id() });
            task.wait().unwrap() == thread::current().id()
        })
    }));
    assert!(jobs.into_iter().all(|job| join(job).unwrap()));
}

#[test]
fn no_job_is_lost_while_workers_fall_asleep_and_wake() {
    let pool = pool_of(3);
    for number in 0..500 {
        assert_eq!(
            pool.spawn(move || async move { number }).wait().unwrap(),
            number
        );
    }
}

#[test]
fn a_worker_that_is_stuck_in_a_task_of_either_kind_keeps_no_job_from_the_others() {
    let pool = pool_of(3);
    let _in_ours = occupy(&pool);
    let ((_release, gate), stuck) = (std::sync::mpsc::channel::<()>(), Tally::default());
    let sticks = stuck.clone();
    pool.spawn(|| async {
        tokio::spawn(async move {
            // By now this worker is the latest to have run out of jobs.
            tokio::time::sleep(MOMENT).await;
            sticks.add();
            gate.recv()
        });
    });
    wait_until(|| stuck.get() == 1);
    for _ in 0..10 {
        join(pool.spawn_fiber(|| ())).unwrap();
    }
}

#[test]
fn tasks_of_both_kinds_that_never_stop_running_do_not_starve_the_queue() {
    let pool = pool_of(1);
    let spin = async || {
        loop {
            yield_now().await;
        }
    };
    pool.spawn(move || async move {
        tokio::spawn(spin());
        spin().await
    });
    assert_eq!(join(pool.spawn_fiber(|| 42)).unwrap(), 42);
}

#[test]
fn shutting_down_drops_the_tasks_of_both() {
    let (pool, started, dropped) = (pool_of(2), Tally::default(), Tally::default());
    let (starts, drops) = (started.clone(), dropped.clone());
    let jobs = pool.spawn_on_each(async move |_| {
        let (_ours, theirs) = (drops.guard(), drops.guard());
        tokio::spawn(async move {
            let _theirs = theirs;
            starts.add();
            pending::<()>().await
        });
        pending::<()>().await
    });
    wait_until(|| started.get() == 2);
    pool.shutdown();
    assert_eq!(dropped.get(), 4);
    assert!(
        jobs.into_iter()
            .all(|job| join(job).unwrap_err().is_cancelled())
    );
}

#[test]
fn a_worker_that_wakes_for_a_long_task_and_a_job_at_once_does_not_hold_the_job_up() {
    let pool = pool_of(2);
    // The first worker has fewer tasks, so it is the one that is called.
    let load = async |worker| (0..worker * 50).for_each(|_| drop(twoply::spawn(pending::<()>())));
    for job in pool.spawn_on_each(load) {
        join(job).unwrap();
    }
    for _ in 0..20 {
        let (begin, beginning) = futures::channel::oneshot::channel();
        let (beginning, done) = (futures::FutureExt::shared(beginning), Tally::default());
        let seen = done.clone();
        let long = pool.spawn_fiber_on_each(move |worker| {
            if worker == 0 {
                beginning.wait().unwrap();
                wait_until(|| seen.get() == 1);
            }
        });
        thread::sleep(MOMENT);
        begin.send(()).unwrap();
        pool.spawn_fiber(move || done.add());
        long.into_iter().for_each(|job| join(job).unwrap());
    }
}

#[test]
fn the_last_clone_may_be_dropped_in_a_blocking_closure_of_tokios() {
    let (pool, dropped) = (pool_of(2), Tally::default());
    let (hand_over, receiver) = std::sync::mpsc::channel::<Pool>();
    let (started, has_started) = std::sync::mpsc::channel();
    let guard = dropped.guard();
    let closure = move || {
        started.send(()).unwrap();
        drop((receiver.recv().unwrap(), guard));
    };
    pool.spawn_fiber(|| drop(tokio::task::spawn_blocking(closure)));
    has_started.recv().unwrap();
    hand_over.send(pool).unwrap();
    wait_until(|| dropped.get() == 1);
}
