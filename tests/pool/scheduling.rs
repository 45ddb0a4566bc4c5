//! Which jobs start, when, and where.

use std::sync::mpsc;

use futures::FutureExt;
use futures::channel::oneshot;
use twoply::task::yield_now;
use twoply::{Awaitable, Pool, RemoteJoinHandle, Status, sync};

use crate::support::{PATIENCE, Tally, join, occupy, wait_until};

/// Fewer under the checkers that make every fiber costly.
const JOBS: usize = if cfg!(any(twoply_tsan, twoply_valgrind)) {
    1000
} else {
    10_000
};

/// Queues many fibers at once, and returns the most that were ever half-done.
fn most_half_done(jobs: usize, body: fn()) -> usize {
    let pool = Pool::new(2);
    let (started, ended) = (Tally::default(), Tally::default());
    let busy = [occupy(&pool), occupy(&pool)];
    let jobs = Vec::from_iter((0..jobs).map(|_| {
        let (started, ended) = (started.clone(), ended.clone());
        pool.spawn_fiber(move || {
            let half_done = started.add().saturating_sub(ended.get());
            body();
            ended.add();
            half_done
        })
    }));
    drop(busy);
    jobs.into_iter()
        .map(|job| join(job).unwrap())
        .max()
        .unwrap()
}

#[test]
fn jobs_that_keep_yielding_are_not_all_half_done() {
    let most = most_half_done(JOBS, || (0..20).for_each(|_| yield_now().wait()));
    assert!(most < 200, "{most} at once");
}

#[test]
fn jobs_that_outlast_a_workers_patience_are_not_all_half_done() {
    let most = most_half_done(600, || (0..400).for_each(|_| yield_now().wait()));
    assert!(most < 200, "{most} at once");
}

#[test]
fn jobs_whose_input_is_always_ready_are_not_all_half_done() {
    let most = most_half_done(JOBS, || {
        let (_, mut input) = sync::unbounded::<()>();
        (0..300).for_each(|_| _ = input.recv().wait());
    });
    assert!(most < 200, "{most} at once");
}

#[test]
fn jobs_that_are_fed_by_a_task_of_their_own_are_not_all_half_done() {
    let most = most_half_done(JOBS, || {
        let (sender, mut input) = sync::channel(1);
        twoply::spawn(async move {
            for chunk in 0..5 {
                sender.send(chunk).await.unwrap();
            }
        });
        while input.recv().wait().is_some() {}
    });
    assert!(most < 200, "{most} at once");
}

#[test]
fn jobs_that_wait_all_run_at_once() {
    let pool = Pool::new(2);
    let (open, gate) = oneshot::channel();
    let gate = gate.shared();
    let jobs = Vec::from_iter((0..JOBS).map(|_| {
        let gate = gate.clone();
        pool.spawn(|| gate)
    }));
    wait_until(|| jobs.iter().all(|job| job.status() == Status::Suspended));
    open.send(()).unwrap();
    assert!(jobs.into_iter().all(|job| join(job).unwrap().is_ok()));
}

fn yield_for_ever(pool: &Pool) -> RemoteJoinHandle<()> {
    pool.spawn(|| async {
        loop {
            yield_now().await;
        }
    })
}

#[test]
fn a_job_starts_behind_many_that_never_stop_yielding() {
    let pool = Pool::new(1);
    let hogs = Vec::from_iter((0..40).map(|_| yield_for_ever(&pool)));
    join(pool.spawn(|| async {})).unwrap();
    assert!(hogs.iter().all(|hog| hog.status() != Status::Ready));
}

#[test]
fn short_jobs_flow_freely_past_a_task_that_never_stops_yielding() {
    let (pool, turns) = (Pool::new(1), Tally::default());
    let busy = occupy(&pool);
    let counted = turns.clone();
    pool.spawn(|| async move {
        loop {
            counted.add();
            yield_now().await;
        }
    });
    let jobs = Vec::from_iter((0..1000).map(|_| {
        let turns = turns.clone();
        pool.spawn(|| async move { turns.get() })
    }));
    drop(busy);
    let turns_taken = jobs
        .into_iter()
        .map(|job| join(job).unwrap())
        .max()
        .unwrap();
    assert!((500..3000).contains(&turns_taken), "{turns_taken} turns");
}

#[test]
fn jobs_behind_a_long_poll_are_stolen_even_from_a_busy_pool() {
    fn keep_queue_full(pool: Pool) {
        pool.clone().spawn(|| async { keep_queue_full(pool) });
    }
    for refills in [0, 200] {
        let (pool, done) = (Pool::new(2), Tally::default());
        let _stop = crate::support::on_drop(|| pool.shutdown());
        let [first_busy, second_busy] = [occupy(&pool), occupy(&pool)];
        // The first worker to be let go takes this job, and with it a batch of those behind it.
        let (_release, gate) = mpsc::channel::<()>();
        let stuck = pool.spawn(|| async move { gate.recv() });
        for _ in 0..20 {
            let done = done.clone();
            pool.spawn(|| async move { done.add() });
        }
        drop(first_busy);
        wait_until(|| stuck.status() == Status::Running);
        (0..refills).for_each(|_| keep_queue_full(pool.clone()));
        drop(second_busy);
        wait_until(|| done.get() == 20);
    }
}

#[test]
fn a_job_goes_to_the_idle_worker_when_a_woken_task_blocks_the_other() {
    let pool = Pool::new(2);
    for _ in 0..20 {
        let (wake, woken) = oneshot::channel();
        let (release, gate) = mpsc::channel();
        let blocker = pool.spawn(|| async move {
            woken.await.unwrap();
            gate.recv_timeout(PATIENCE)
        });
        wait_until(|| blocker.status() == Status::Suspended);
        wake.send(()).unwrap();
        pool.spawn(|| async move { release.send(()) });
        join(blocker).unwrap().unwrap();
    }
}

#[test]
fn a_burst_of_jobs_wakes_every_worker() {
    let pool = Pool::new(4);
    for _ in 0..20 {
        let arrived = Tally::default();
        let jobs = [(); 4].map(|()| {
            let arrived = arrived.clone();
            pool.spawn(|| async move {
                arrived.add();
                wait_until(|| arrived.get() == 4);
            })
        });
        jobs.into_iter().for_each(|job| join(job).unwrap());
    }
}

#[test]
fn a_worker_that_sleeps_on_sockets_still_takes_jobs() {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    use futures::{AsyncReadExt, AsyncWriteExt};

    let pool = Pool::new(2);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connections = [(); 40].map(|()| {
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (server, _) = listener.accept().unwrap();
        let job = pool.spawn_fiber(|| {
            let (mut server, mut byte) = (twoply::net::TcpStream::from_std(server)?, [0]);
            server.read_exact(&mut byte).wait()?;
            server.write_all(&byte).wait()
        });
        wait_until(|| job.status() == Status::Suspended);
        (client, job)
    });
    for (mut client, job) in connections {
        let mut echo = [0];
        client.write_all(b"x").unwrap();
        join(job).unwrap().unwrap();
        client.read_exact(&mut echo).unwrap();
        assert_eq!(&echo, b"x");
    }
}

#[test]
fn a_burst_of_jobs_that_wait_all_start_while_another_worker_is_stuck() {
    let (pool, (started, starts)) = (Pool::new(2), mpsc::channel());
    let (release, released) = mpsc::channel::<()>();
    let is_stuck = started.clone();
    pool.spawn(async move || {
        is_stuck.send(()).unwrap();
        released.recv()
    });
    starts.recv().unwrap();
    for _ in 0..500 {
        let started = started.clone();
        pool.spawn(async move || {
            started.send(()).unwrap();
            std::future::pending::<()>().await;
        });
    }
    let patience = std::time::Duration::from_secs(60);
    let has_all = (0..500).all(|_| starts.recv_timeout(patience).is_ok());
    drop(release);
    assert!(has_all);
}

#[test]
fn jobs_that_wait_for_long_spread_over_the_workers() {
    let (pool, (started, starts)) = (Pool::new(3), mpsc::channel());
    let mut shares = std::collections::HashMap::<_, usize>::new();
    // A worker that the system keeps off its core misses its turns, so this leaves much room.
    for _ in 0..300 {
        let started = started.clone();
        pool.spawn(async move || {
            started.send(std::thread::current().id()).unwrap();
            std::future::pending::<()>().await;
        });
        *shares.entry(starts.recv().unwrap()).or_default() += 1;
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(
        shares.values().filter(|jobs| **jobs > 50).count(),
        3,
        "{shares:?}"
    );
}
