use std::rc::Rc;
use std::thread;
use std::time::Duration;

use twoply::task::yield_now;
use twoply::{Awaitable, Pool, block_on, spawn};

use crate::common::assert_panics;
use crate::support::{Tally, join};

#[test]
fn a_started_job_stays_on_its_thread_and_spawns_beside_itself() {
    let pool = Pool::new(3);
    let jobs = Vec::from_iter((0..200).map(|index| {
        pool.spawn(move || async move {
            let home = Rc::new(thread::current().id());
            for _ in 0..5 {
                let beside = spawn(async { thread::current().id() }).await.unwrap();
                assert_eq!([beside, thread::current().id()], [*home; 2]);
            }
            index
        })
    }));
    assert!(jobs.into_iter().map(|job| join(job).unwrap()).eq(0..200));
}

#[test]
fn jobs_spawn_and_wait_for_jobs_even_on_one_worker() {
    fn fibonacci(pool: &Pool, index: u32) -> u32 {
        if index < 2 {
            return index;
        }
        let parts = [index - 1, index - 2].map(|index| {
            let inner = pool.clone();
            pool.spawn_fiber(move || fibonacci(&inner, index))
        });
        parts.map(|part| part.wait().unwrap()).iter().sum()
    }
    for threads in [1, 2] {
        assert_eq!(fibonacci(&Pool::new(threads), 10), 55);
    }
}

#[test]
fn every_job_from_many_threads_runs_once() {
    let (pool, runs) = (Pool::new(3), Tally::default());
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for burst in 0..100 {
                    let jobs = Vec::from_iter((0..burst % 40).map(|_| {
                        let runs = runs.clone();
                        pool.spawn(|| async move { runs.add() })
                    }));
                    jobs.into_iter().for_each(|job| _ = job.wait().unwrap());
                }
            });
        }
    });
    assert_eq!(
        runs.get(),
        3 * (0..100).map(|burst| burst % 40).sum::<usize>()
    );
}

#[test]
fn waiting_for_a_slow_job_is_no_deadlock() {
    let pool = Pool::new(1);
    let slow = || thread::sleep(Duration::from_millis(30));
    block_on(async { pool.spawn_fiber(slow).await }).unwrap();
}

#[test]
fn timers_fire_on_a_worker_that_never_runs_out_of_jobs() {
    fn respawn(pool: Pool) {
        pool.clone().spawn(|| async { respawn(pool) });
    }
    let pool = Pool::new(1);
    let _stop = crate::support::on_drop(|| pool.shutdown());
    respawn(pool.clone());
    let sleeper = pool.spawn(|| async {
        twoply::time::sleep(Duration::from_millis(2)).await;
        yield_now().await;
    });
    join(sleeper).unwrap();
}

#[test]
fn an_impossible_number_of_threads_is_refused() {
    assert_panics("at least one thread", || Pool::new(0));
    let error = Pool::try_new(usize::MAX).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
}

#[cfg(target_os = "linux")]
#[test]
fn idle_workers_sleep() {
    fn time_on_cpu() -> Duration {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: the pointer is to a live local.
        let code = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        assert_eq!(code, 0);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
    let pool = Pool::new(1);
    let _waiting = pool.spawn(std::future::pending::<()>);
    let measure = || join(pool.spawn(|| async { time_on_cpu() })).unwrap();
    // The first job of each kind pays for setting up, above all under an emulator.
    let before = measure().max(measure());
    thread::sleep(Duration::from_millis(400));
    assert!(measure() - before < Duration::from_millis(20));
}
