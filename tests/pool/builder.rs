//! A pool's settings, and a job on each worker.

use std::cell::Cell;
use std::io::ErrorKind;
use std::thread;

use twoply::Pool;

use crate::support::{Tally, join, occupy, wait_until};

thread_local!(static WORKER: Cell<Option<usize>> = const { Cell::new(None) });

fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}

#[test]
fn each_worker_has_its_name_and_has_run_its_hook_when_the_pool_is_built() {
    let started = Tally::default();
    let starts = started.clone();
    let builder = Pool::builder()
        .worker_threads(3)
        .thread_name_fn(|worker| format!("parser-{worker}"))
        .on_thread_start(move |worker| {
            WORKER.set(Some(worker));
            starts.add();
        });
    let pool = builder.build().unwrap();
    assert_eq!(started.get(), 3);
    let jobs = pool.spawn_on_each(async |worker| (worker, WORKER.get(), thread_name()));
    let expected = (0..3).map(|worker| (worker, Some(worker), format!("parser-{worker}")));
    assert!(jobs.into_iter().map(|job| join(job).unwrap()).eq(expected));
}

#[test]
fn one_name_and_a_stack_size_serve_every_worker() {
    #[inline(never)]
    fn go_deep(levels: usize) -> u8 {
        let page = std::hint::black_box([1; 4096]);
        match levels {
            0 => page[0],
            _ => go_deep(levels - 1) & std::hint::black_box(&page)[1],
        }
    }
    let builder = Pool::builder().worker_threads(2).thread_name("deep");
    let pool = builder.thread_stack_size(64 << 20).build().unwrap();
    for job in pool.spawn_on_each(async |_| (thread_name(), go_deep(1024))) {
        assert_eq!(join(job).unwrap(), ("deep".to_owned(), 1));
    }
}

#[test]
fn the_hook_at_the_end_runs_after_the_workers_tasks_are_dropped() {
    let (dropped, stopped_after) = (Tally::default(), Tally::default());
    let (drops, stops) = (dropped.clone(), stopped_after.clone());
    let on_stop = move |_| _ = (drops.get() == 1).then(|| stops.add());
    let builder = Pool::builder().worker_threads(1).on_thread_stop(on_stop);
    let (pool, guard) = (builder.build().unwrap(), dropped.guard());
    let job = pool.spawn(async move || (std::future::pending::<()>().await, guard));
    wait_until(|| job.status() == twoply::Status::Suspended);
    drop(pool);
    assert_eq!(stopped_after.get(), 1);
}

#[test]
fn a_panic_in_the_hook_fails_the_build_and_ends_the_other_workers() {
    let stopped = Tally::default();
    let stops = stopped.clone();
    let builder = Pool::builder()
        .worker_threads(3)
        .on_thread_start(|worker| assert!(worker != 1, "on purpose"))
        .on_thread_stop(move |_| _ = stops.add());
    let error = builder.build().unwrap_err().to_string();
    assert!(error.contains("worker 1") && error.contains("on purpose"));
    assert_eq!(stopped.get(), 2);
}

#[test]
fn senseless_settings_are_errors() {
    for builder in [
        Pool::builder().worker_threads(0),
        Pool::builder().thread_name("a\0b"),
    ] {
        assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn a_job_for_a_busy_worker_waits_for_that_worker() {
    let pool = Pool::new(2);
    let busy = occupy(&pool);
    let jobs = pool.spawn_fiber_on_each(|_| thread_name());
    wait_until(|| jobs.iter().any(|job| job.is_finished()));
    join(pool.spawn_fiber(|| ())).unwrap();
    assert!(!jobs.iter().all(|job| job.is_finished()));
    drop(busy);
    let names = Vec::from_iter(jobs.into_iter().map(|job| join(job).unwrap()));
    assert_eq!(names, ["twoply-pool-0", "twoply-pool-1"]);
}

#[test]
fn jobs_for_each_worker_of_a_pool_that_is_shut_down_are_cancelled() {
    let pool = Pool::new(2);
    pool.shutdown();
    let jobs = pool.spawn_on_each(async |_| ());
    let cancelled = jobs
        .into_iter()
        .map(|job| join(job).unwrap_err().is_cancelled());
    assert_eq!(Vec::from_iter(cancelled), [true, true]);
}
