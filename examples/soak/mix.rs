//! The operations. Each workload checks its own results, and all of a batch run at once.

use std::collections::BTreeMap;
use std::fmt;
use std::future::pending;
use std::hint::black_box;
use std::rc::Rc;
use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, SinkExt, StreamExt};
use twoply::sync::{self, Mutex};
use twoply::task::{JoinSet, yield_now};
use twoply::time::{sleep, timeout};
use twoply::{Awaitable, Pool, fs, spawn, spawn_blocking, spawn_fiber, stackful};

use crate::clients;

pub struct Mix {
    pool: Pool,
    done: BTreeMap<&'static str, u64>,
}

impl Mix {
    pub fn new() -> Self {
        let (pool, done) = (Pool::new(2), BTreeMap::new());
        Self { pool, done }
    }

    pub fn total(&self) -> u64 {
        self.done.values().sum()
    }

    pub async fn run_batch(&mut self) {
        let pool = || self.pool.clone();
        let workloads: [(_, _, &dyn Fn(u64) -> LocalBoxFuture<'static, ()>); 12] = [
            ("tasks spawned and joined", 20_000, &|n| {
                join_tasks(n).boxed_local()
            }),
            ("fibers spawned and joined", 10_000, &|n| {
                join_fibers(n).boxed_local()
            }),
            ("tasks aborted", 10_000, &|n| abort_tasks(n).boxed_local()),
            ("waiting fibers aborted", 2000, &|n| {
                abort_fibers(n).boxed_local()
            }),
            ("channel messages", 20_000, &|n| {
                send_messages(n).boxed_local()
            }),
            ("contended locks", 15_000, &|n| take_locks(n).boxed_local()),
            ("timers cancelled", 15_000, &|n| {
                cancel_timers(n).boxed_local()
            }),
            ("timers fired", 3000, &|n| fire_timers(n).boxed_local()),
            ("messages from other threads", 4000, &|n| {
                cross_threads(pool(), n).boxed_local()
            }),
            ("pool jobs aborted", 500, &|n| {
                abort_jobs(pool(), n).boxed_local()
            }),
            ("blocking calls", 20, &|n| block(n).boxed_local()),
            ("files read", 100, &|n| read_files(n).boxed_local()),
        ];
        let running = workloads.map(|(name, count, start)| (name, count, spawn(start(count))));
        for (name, count, task) in running {
            task.await.expect(name);
            *self.done.entry(name).or_default() += count;
        }
    }

    pub async fn run_clients(&mut self) {
        let count = clients::stall_and_reset().await;
        *self
            .done
            .entry("clients that finish, stall or reset")
            .or_default() += count;
    }
}

impl fmt::Display for Mix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, count) in &self.done {
            writeln!(formatter, "{count:>12} {name}")?;
        }
        write!(formatter, "{:>12} operations ", self.total())
    }
}

/// How many tasks each workload has at once. Every count above that is split is a multiple of it.
const WIDTH: u64 = 100;

async fn join_tasks(count: u64) {
    for _ in 0..count / WIDTH {
        let tasks: Vec<_> = (0..WIDTH)
            .map(|index| spawn(async move { Box::new(index) }))
            .collect();
        for (index, task) in (0..).zip(tasks) {
            assert_eq!(*task.await.unwrap(), index);
        }
    }
}

async fn join_fibers(count: u64) {
    for _ in 0..count / WIDTH {
        let mut fibers = JoinSet::new();
        for index in 0..WIDTH {
            fibers.spawn_fiber(move || {
                let numbers = stackful::generator(move |mut y| {
                    yield_now().wait();
                    y.emit(index);
                });
                numbers.sum::<u64>()
            });
        }
        let mut sum = 0;
        while let Some(number) = fibers.join_next().await {
            sum += number.unwrap();
        }
        assert_eq!(sum, (0..WIDTH).sum::<u64>());
    }
}

/// Aborts tasks that are queued, and tasks that wait in a lock's queue.
async fn abort_tasks(count: u64) {
    let lock = Rc::new(Mutex::new(()));
    let _held = lock.lock().await;
    for round in 0..count / WIDTH {
        let contend = |lock: Rc<Mutex<()>>| spawn(async move { drop(lock.lock().await) });
        let tasks: Vec<_> = (0..WIDTH).map(|_| contend(lock.clone())).collect();
        if round % 2 == 0 {
            yield_now().await;
        }
        tasks.iter().rev().for_each(|task| task.abort());
        for task in tasks {
            assert!(task.await.unwrap_err().is_cancelled());
        }
        assert_eq!(Rc::strong_count(&lock), 1);
    }
}

/// A quarter of them unwind, and the rest return an error.
async fn abort_fibers(count: u64) {
    let witness = Rc::new(());
    for _ in 0..count / WIDTH {
        let start = |index, witness: Rc<()>| {
            spawn_fiber(move || {
                let _held = black_box((witness, vec![0u8; 200]));
                match index % 4 {
                    0 => pending::<()>().wait(),
                    _ => assert!(sleep(Duration::from_secs(3600)).try_wait().is_err()),
                }
            })
        };
        let fibers: Vec<_> = (0..WIDTH)
            .map(|index| start(index, witness.clone()))
            .collect();
        yield_now().await;
        fibers.iter().for_each(|fiber| fiber.abort());
        for fiber in fibers {
            assert!(fiber.await.unwrap_err().is_cancelled());
        }
        assert_eq!(Rc::strong_count(&witness), 1);
    }
}

async fn send_messages(count: u64) {
    let (sender, mut receiver) = sync::channel(8);
    spawn_fiber(move || (0..count).for_each(|index| sender.send(index).wait().unwrap()));
    for index in 0..count {
        assert_eq!(receiver.recv().await, Some(index));
    }
    assert_eq!(receiver.recv().await, None);
}

async fn take_locks(count: u64) {
    let (total, mut tasks) = (Rc::new(Mutex::new(0)), JoinSet::new());
    for _ in 0..WIDTH {
        let total = total.clone();
        tasks.spawn(async move {
            for _ in 0..count / WIDTH {
                let mut total = total.lock().await;
                yield_now().await;
                *total += 1;
            }
        });
    }
    while tasks.join_next().await.is_some() {}
    assert_eq!(*total.lock().await, count);
}

async fn cancel_timers(count: u64) {
    for index in 0..count {
        let limit = Duration::from_secs(600 + index * 37 % 100_000);
        timeout(limit, yield_now()).await.unwrap();
    }
}

async fn fire_timers(count: u64) {
    let mut tasks = JoinSet::new();
    for index in 0..WIDTH {
        tasks.spawn(async move {
            for _ in 0..count / WIDTH {
                let limit = Duration::from_micros(index);
                timeout(limit, pending::<()>()).await.unwrap_err();
            }
        });
    }
    while let Some(outcome) = tasks.join_next().await {
        outcome.unwrap();
    }
}

/// The channel is short, so that each side keeps waking the other.
async fn cross_threads(pool: Pool, count: u64) {
    let (mut sender, mut receiver) = mpsc::channel(16);
    let job =
        pool.spawn_fiber(move || (0..count).for_each(|index| sender.feed(index).wait().unwrap()));
    for index in 0..count {
        assert_eq!(receiver.next().await, Some(index));
    }
    job.await.unwrap();
}

/// Each abort races with its job's start on another thread.
async fn abort_jobs(pool: Pool, count: u64) {
    for _ in 0..count / WIDTH {
        let start = |_| {
            let (alive, ended) = oneshot::channel::<()>();
            let job = pool.spawn_fiber(move || (pending::<()>().try_wait(), drop(alive)));
            (job, ended)
        };
        let jobs: Vec<_> = (0..WIDTH).map(start).collect();
        yield_now().await;
        jobs.iter().for_each(|(job, _)| job.abort());
        for (job, ended) in jobs {
            assert!(job.await.unwrap_err().is_cancelled());
            ended.await.unwrap_err();
        }
    }
}

async fn block(count: u64) {
    for index in 0..count {
        assert_eq!(spawn_blocking(move || index).await.unwrap(), index);
    }
}

async fn read_files(count: u64) {
    let program = std::env::current_exe().unwrap();
    for _ in 0..count {
        let (file, mut magic) = (fs::File::open(&program).await.unwrap(), [0; 4]);
        file.read_exact_at(&mut magic, 0).await.unwrap();
        assert_eq!(&magic, b"\x7fELF");
    }
}
