use std::future::pending;
use std::sync::mpsc;
use std::thread;

use twoply::task::yield_now;
use twoply::{Awaitable, Pool, Status};

use crate::support::{PATIENCE, Tally, join, occupy, on_drop, wait_until};

#[test]
fn dropping_the_pool_drops_every_started_job_before_it_returns() {
    let (pool, drops) = (Pool::new(2), Tally::default());
    let [first, second, third] = [(); 3].map(|()| drops.guard());
    let jobs = [
        pool.spawn(|| async move {
            let _guard = first;
            pending::<()>().await
        }),
        pool.spawn_fiber(move || {
            let _guard = second;
            pending().wait()
        }),
        pool.spawn(|| async move {
            let _guard = third;
            loop {
                yield_now().await;
            }
        }),
    ];
    wait_until(|| jobs.iter().all(|job| job.status() != Status::Ready));
    drop(pool);
    assert_eq!(drops.get(), 3);
    for job in jobs {
        assert!(job.is_finished());
        assert!(job.wait().unwrap_err().is_cancelled());
    }
}

#[test]
fn queued_and_later_jobs_are_cancelled_without_waiting_for_a_worker() {
    let pool = Pool::new(1);
    thread::scope(|scope| {
        let _busy = occupy(&pool);
        let queued = pool.spawn(|| async {});
        scope.spawn(|| pool.shutdown());
        assert!(join(queued).unwrap_err().is_cancelled());
    });
    assert!(join(pool.spawn(|| async {})).unwrap_err().is_cancelled());
}

#[test]
fn a_clone_keeps_the_pool_running() {
    let clone = Pool::new(2).clone();
    assert_eq!(clone.threads(), 2);
    assert_eq!(join(clone.spawn(|| async { 1 })).unwrap(), 1);
}

#[test]
fn the_last_clone_may_be_dropped_on_a_worker() {
    let pool = Pool::new(2);
    let bystander = pool.spawn(pending::<()>);
    let (hand_over, receiver) = mpsc::channel::<Pool>();
    let last = pool.spawn_fiber(move || drop(receiver.recv().unwrap()));
    hand_over.send(pool).unwrap();
    join(last).unwrap();
    assert!(join(bystander).unwrap_err().is_cancelled());
}

#[test]
fn pools_in_a_ring_may_shut_each_other_down() {
    let pools = [(); 3].map(|()| Pool::new(1));
    let all_run = std::sync::Arc::new(std::sync::Barrier::new(pools.len()));
    let jobs = [0, 1, 2].map(|index| {
        let (next, all_run) = (pools[(index + 1) % 3].clone(), all_run.clone());
        pools[index].spawn_fiber(move || (all_run.wait(), next.shutdown()).1)
    });
    // If they hang, their drops would too, and hide the failure.
    let pools = std::mem::ManuallyDrop::new(pools);
    jobs.into_iter().for_each(|job| join(job).unwrap());
    drop(std::mem::ManuallyDrop::into_inner(pools));
}

#[test]
fn destructors_may_spawn_abort_shut_down_and_panic_during_shutdown() {
    let (pool, drops) = (Pool::new(2), Tally::default());
    let (report, late_jobs) = mpsc::channel();
    let jobs = Vec::from_iter((0..8).map(|_| {
        let (inner, report, drops) = (pool.clone(), report.clone(), drops.clone());
        let victim = pool.spawn(pending::<()>);
        pool.spawn(|| async move {
            let _busybody = on_drop(move || {
                let [local, queued, _own] = [(); 3].map(|()| drops.guard());
                twoply::spawn(async { drop(local) });
                report.send(inner.spawn(|| async { drop(queued) })).unwrap();
                victim.abort();
                inner.shutdown();
                panic!("on purpose");
            });
            pending::<()>().await;
        })
    }));
    wait_until(|| jobs.iter().all(|job| job.status() == Status::Suspended));
    pool.shutdown();
    assert_eq!(drops.get(), 8 * 3);
    for job in jobs {
        assert!(join(job).unwrap_err().is_panic());
        let late = late_jobs.recv_timeout(PATIENCE).unwrap();
        assert!(join(late).unwrap_err().is_cancelled());
    }
}

#[test]
fn a_long_queue_of_jobs_whose_destructors_spawn_is_cancelled_without_recursion() {
    let (pool, drops) = (Pool::new(1), Tally::default());
    thread::scope(|scope| {
        let _busy = occupy(&pool);
        for _ in 0..20_000 {
            let (inner, guard) = (pool.clone(), drops.guard());
            let spawner = on_drop(move || drop(inner.spawn(|| async { drop(guard) })));
            pool.spawn(|| async { drop(spawner) });
        }
        scope.spawn(|| pool.shutdown());
        wait_until(|| drops.get() == 20_000);
    });
}
