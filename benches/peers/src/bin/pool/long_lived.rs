//! Jobs that start idle and work later, as connections do.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use harness::Target::{Level, Within};
use harness::{Row, Stopwatch, scramble};
use peers::{Fibers, Runtime, Tasks, sum_of, wake_self};
use twoply::{Awaitable, Pool};

use crate::{WORKERS, multi_thread_tokio};

const CONNECTIONS: u64 = 200;
const YIELDERS: u64 = 100;
const TRICKLE: Duration = Duration::from_micros(100);

#[derive(Clone, Copy)]
struct Load {
    gap: Duration,
    /// How many requests the connection of this number makes.
    requests: fn(u64) -> u64,
}

pub fn rows() -> Vec<Row> {
    let equal: fn(u64) -> u64 = |_| 10;
    let uneven: fn(u64) -> u64 = |number| 1 + (scramble(number + 1) >> 32) % 20;
    let mut rows = Vec::new();
    for (arrival, gap) in [("trickle", TRICKLE), ("burst", Duration::ZERO)] {
        for (loads, requests) in [("equal", equal), ("uneven", uneven)] {
            let load = Load { gap, requests };
            let title = format!("a request to 200 {loads} jobs that came in a {arrival} and idled");
            let row = Row::time(format!("{arrival}-{loads}"), title)
                .count((0..CONNECTIONS).map(requests).sum())
                .turns(31)
                .target(Level)
                .ours("task", move |_| {
                    let pool = Pool::new(WORKERS);
                    serve(load, |job| pool.spawn(|| job.run::<Tasks>()))
                })
                .ours("fiber", move |_| {
                    let pool = Pool::new(WORKERS);
                    let run = |job: Connection| job.run::<Fibers>().now_or_never().unwrap();
                    serve(load, |job| pool.spawn_fiber(move || run(job)))
                })
                .peer("tokio", move |_| {
                    let runtime = multi_thread_tokio();
                    serve(load, |job| runtime.spawn(job.run::<Tasks>()))
                });
            rows.push(row);
        }
    }
    let title = "yield from three calls deep, among 100 fibers";
    let deep = Row::time("deep-yield", title)
        .batches_of(YIELDERS)
        .target(Within(1.25, "local executor".into()))
        .ours("fiber", |count| {
            let pool = Pool::new(1);
            twoply::block_on(yield_deep(count, |body| pool.spawn_fiber(body)))
        })
        .reference("local executor", |count| {
            twoply::block_on(yield_deep(count, twoply::spawn_fiber))
        });
    rows.push(deep);
    rows
}

struct Connection {
    idle: Arc<AtomicU64>,
    go: oneshot::Receiver<()>,
    requests: u64,
}

impl Connection {
    async fn run<R: Runtime>(self) -> u64 {
        self.idle.fetch_add(1, Relaxed);
        R::wait(self.go).await.unwrap();
        for request in 0..self.requests {
            black_box((0..black_box(10_000)).fold(request, |state, _| scramble(state)));
            R::wait(wake_self()).await;
        }
        self.requests
    }
}

/// Only the work is timed, and not the arrivals.
fn serve<E: std::fmt::Debug, H: Future<Output = Result<u64, E>>>(
    load: Load,
    spawn: impl Fn(Connection) -> H,
) -> Duration {
    let idle = Arc::new(AtomicU64::new(0));
    let arrive = |number| {
        thread::sleep(load.gap);
        let (start, go) = oneshot::channel();
        let (idle, requests) = (idle.clone(), (load.requests)(number));
        (start, spawn(Connection { idle, go, requests }))
    };
    let (starts, jobs): (Vec<_>, Vec<_>) = (0..CONNECTIONS).map(arrive).unzip();
    while idle.load(Relaxed) < CONNECTIONS {
        thread::sleep(TRICKLE);
    }
    let watch = Stopwatch::start();
    starts.into_iter().for_each(|it| it.send(()).unwrap());
    let served = futures::executor::block_on(sum_of(jobs));
    watch.stop(served, (0..CONNECTIONS).map(load.requests).sum())
}

async fn yield_deep<E: std::fmt::Debug, H: Future<Output = Result<u64, E>>>(
    count: u64,
    spawn: impl Fn(Box<dyn FnOnce() -> u64 + Send>) -> H,
) -> Duration {
    #[inline(never)]
    fn down<const DEPTH: u8>(next: impl Fn() -> u64) -> u64 {
        black_box(next())
    }
    let bottom = || {
        wake_self().wait();
        1
    };
    let once = move || down::<1>(|| down::<2>(|| down::<3>(bottom)));
    // All have started before any yields, or a pool would run them one after another. So they
    // meet twice, and the watch starts in between.
    let everyone = Arc::new(tokio::sync::Barrier::new(YIELDERS as usize + 1));
    let start = |_| {
        let everyone = everyone.clone();
        spawn(Box::new(move || {
            everyone.wait().wait();
            everyone.wait().wait();
            (0..count / YIELDERS).map(|_| once()).sum()
        }))
    };
    let jobs = (0..YIELDERS).map(start).collect();
    everyone.wait().await;
    let watch = Stopwatch::start();
    everyone.wait().await;
    let yields = sum_of(jobs).await;
    watch.stop(yields, count)
}
