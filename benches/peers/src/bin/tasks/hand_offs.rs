//! Hand-offs between threads where waiting awake cannot pay: work is sparse, or cores are scarce.

use std::thread;
use std::time::Duration;

use harness::Target::Level;
use harness::{Row, Stopwatch, process, sum_below};
use peers::hand_off::Cores;
use peers::{Needs, Runtime, Tasks, Tokio};

use crate::workloads::{across_threads, bounce};

/// Enough to span many of the scheduler's time slices.
const ROUND_TRIPS: u64 = 2000;

pub fn rows() -> Vec<Row> {
    let title = "CPU time of a channel's round trip once a millisecond";
    let sparse = (Row::time("channel-sparse", title).target(Level).count(50))
        .ours("task", now_and_then::<Tasks>)
        .peer("tokio", now_and_then::<Tokio>);
    let mut rows = vec![sparse];
    for (cores, suffix, place) in Cores::SCARCE {
        let row =
            |name: &str, title: &str, ours: fn(u64) -> Duration, tokio: fn(u64) -> Duration| {
                (Row::time(format!("{name}-{suffix}"), format!("{title}, {place}")))
                    .target(Level)
                    .count(ROUND_TRIPS)
                    .isolated()
                    .ours("task", move |count| cores.run(|| ours(count)))
                    .peer("tokio", move |count| cores.run(|| tokio(count)))
            };
        rows.extend([
            row(
                "blocking",
                "`spawn_blocking` and join",
                |count| twoply::block_on(one_by_one(count, |n| twoply::spawn_blocking(move || n))),
                |count| {
                    let jobs = one_by_one(count, |n| tokio::task::spawn_blocking(move || n));
                    Tokio::block_on(Needs::Tasks, jobs)
                },
            ),
            row(
                "channel",
                "a channel's round trip",
                across_threads::<Tasks>,
                across_threads::<Tokio>,
            ),
            row("pool", "a job on a `Pool`", on_a_pool, on_tokio_s_workers),
        ]);
    }
    rows
}

async fn one_by_one<Job>(count: u64, spawn: impl Fn(u64) -> Job) -> Duration
where
    Job: Future<Output: IntoIterator<Item = u64>>,
{
    // The first job may start a thread.
    spawn(0).await;
    let (watch, mut sum) = (Stopwatch::start(), 0);
    for number in 0..count {
        sum += spawn(number).await.into_iter().sum::<u64>();
    }
    watch.stop(sum, sum_below(count))
}

fn on_a_pool(count: u64) -> Duration {
    let pool = twoply::Pool::new(2);
    twoply::block_on(one_by_one(count, |n| pool.spawn(async move || n)))
}

fn on_tokio_s_workers(count: u64) -> Duration {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).build().unwrap();
    runtime.block_on(one_by_one(count, |n| tokio::spawn(async move { n })))
}

fn now_and_then<R: Runtime>(count: u64) -> Duration {
    let pause = || thread::sleep(Duration::from_millis(1));
    bounce::<R>(count, pause, process::cpu_time)
}
