//! A paused clock, and tasks that run on other threads.

use std::future::pending;
use std::thread;

use futures::channel::oneshot;
use futures::{FutureExt, join};
use twoply::task::yield_now;
use twoply::time::{self, Duration, Instant, sleep, timeout};
use twoply::{Awaitable, Executor, Handle, Pool, block_on, spawn};

use crate::{MILLISECOND, SECOND, YEAR, virtual_time_of};

#[test]
fn the_clock_waits_for_a_pool_job_that_computes_sleeps_or_panics() {
    let pool = Pool::new(1);
    let took = virtual_time_of(async {
        let computes = pool.spawn(|| async { thread::sleep(MILLISECOND * 10) });
        timeout(YEAR, computes).await.unwrap().unwrap();
        let sleeps = pool.spawn_fiber(|| sleep(MILLISECOND * 10).wait());
        timeout(YEAR, sleeps).await.unwrap().unwrap();
        let panics = pool.spawn(|| sleep(MILLISECOND).map(|()| -> () { panic!("on purpose") }));
        timeout(YEAR, panics).await.unwrap().unwrap_err();
        sleep(YEAR).await;
    });
    assert_eq!(took, YEAR);
}

#[test]
fn the_clock_waits_for_another_thread_s_executor_even_if_paused_later() {
    let (give, take) = std::sync::mpsc::channel();
    let (stop, stopped) = oneshot::channel::<()>();
    let other = thread::spawn(move || {
        let executor = Executor::new();
        give.send(executor.handle()).unwrap();
        executor.block_on(stopped).unwrap_err();
    });
    let job = take.recv().unwrap().spawn(|| sleep(MILLISECOND * 20));
    block_on(async {
        let joiner = spawn(job);
        yield_now().await;
        time::pause();
        timeout(YEAR, joiner).await.unwrap().unwrap().unwrap();
    });
    drop(stop);
    other.join().unwrap();
}

#[test]
fn a_job_on_the_paused_thread_itself_runs_on_virtual_time() {
    let took = virtual_time_of(async {
        Handle::current().spawn(|| sleep(YEAR)).await.unwrap();
        let started = Handle::current().spawn(|| sleep(YEAR));
        sleep(SECOND).await;
        started.await.unwrap();
    });
    assert_eq!(took, YEAR * 2);
}

#[test]
fn a_job_that_nobody_awaits_does_not_hold_the_clock() {
    let pool = Pool::new(1);
    let took = virtual_time_of(async {
        let _kept = pool.spawn(pending::<()>);
        assert!(pool.spawn(pending::<()>).now_or_never().is_none());
        sleep(YEAR).await;
    });
    assert_eq!(took, YEAR);
}

#[test]
fn a_job_holds_the_clock_only_while_it_is_awaited() {
    let pool = Pool::new(1);
    let (go, gone) = oneshot::channel();
    let took = virtual_time_of(async {
        let mut job = pool.spawn(|| gone.then(|_| sleep(MILLISECOND * 50)));
        assert!(futures::poll!(&mut job).is_pending());
        sleep(YEAR).await;
        go.send(()).unwrap();
        timeout(YEAR, job).await.unwrap().unwrap();
    });
    assert_eq!(took, YEAR);
}

#[test]
fn a_job_that_needs_the_paused_thread_s_timers_is_not_a_deadlock() {
    let pool = Pool::new(1);
    let (go, gone) = oneshot::channel();
    let real = std::time::Instant::now();
    virtual_time_of(async {
        let start = Instant::now();
        let signal = async {
            for _ in 0..10 {
                sleep(MILLISECOND * 10).await;
            }
            go.send(()).unwrap();
        };
        join!(pool.spawn(|| gone), signal).0.unwrap().unwrap();
        assert_eq!(start.elapsed(), MILLISECOND * 100);
    });
    assert!(real.elapsed() >= Duration::from_millis(5100));
}
