//! `Pool`, beside tokio's multi-thread runtime.

mod long_lived;

use std::hint::black_box;
use std::time::Duration;

use harness::Target::{Level, TimesOf};
use harness::{Row, Stopwatch, scramble, sum_below};
use peers::sum_of;
use twoply::Pool;

const WORKERS: usize = 2;
const BATCH: u64 = 1000;

/// Times `$count` jobs, started `$batch` at a time by `$spawn`. Each gives back its `$number`.
macro_rules! jobs {
    ($count:expr, $batch:expr, |$number:ident| $spawn:expr) => {
        async move {
            let watch = Stopwatch::start();
            let mut sum = 0;
            for first in (0..$count).step_by($batch as usize) {
                sum += sum_of((first..first + $batch).map(|$number| $spawn).collect()).await;
            }
            watch.stop(sum, sum_below($count))
        }
    };
}

fn main() {
    let uneven = Row::time("uneven", "uneven CPU-bound job, on two workers")
        .count(BATCH)
        .turns(7)
        .target(TimesOf(1.8, "one worker".into()))
        .reference("one worker", |count| tasks_on_pool(1, count, BATCH, crunch));
    let row =
        |name: &str, title: &str, batch| Row::time(name, title).batches_of(batch).target(Level);
    let rows = vec![
        from_outside(uneven, BATCH, crunch),
        from_outside(
            row("throughput", "empty job, in batches of 1,000", BATCH),
            BATCH,
            black_box,
        ),
        from_outside(row("latency", "empty job, one at a time", 1), 1, black_box),
        from_inside(row(
            "nested",
            "empty job spawned by a job, in batches of 1,000",
            BATCH,
        )),
    ];
    harness::run_area(
        "pool",
        vec![("pool", rows), ("pool-long-lived", long_lived::rows())],
    );
}

/// Computes for a while, and gives back `number`. One job in 16 takes 50 times as long as the rest,
/// and all of those have even numbers, so dealing jobs out in turn would not balance them.
fn crunch(number: u64) -> u64 {
    let rounds = if number.is_multiple_of(16) {
        250_000
    } else {
        5000
    };
    black_box((0..rounds).fold(number, |state, _| scramble(state)));
    number
}

fn from_outside(row: Row, batch: u64, work: fn(u64) -> u64) -> Row {
    row.ours("task", move |count| {
        tasks_on_pool(WORKERS, count, batch, work)
    })
    .ours("fiber", move |count| {
        let pool = &Pool::new(WORKERS);
        twoply::block_on(jobs!(count, batch, |number| pool
            .spawn_fiber(move || work(number))))
    })
    .peer("tokio", move |count| {
        let jobs = jobs!(count, batch, |number| tokio::spawn(
            async move { work(number) }
        ));
        multi_thread_tokio().block_on(jobs)
    })
}

fn tasks_on_pool(workers: usize, count: u64, batch: u64, work: fn(u64) -> u64) -> Duration {
    let pool = &Pool::new(workers);
    twoply::block_on(jobs!(count, batch, |number| pool
        .spawn(async move || work(number))))
}

fn from_inside(row: Row) -> Row {
    row.ours("task", |count| {
        let pool = std::sync::Arc::new(Pool::new(WORKERS));
        let inner = pool.clone();
        let parent = move || jobs!(count, BATCH, |number| inner.spawn(async move || number));
        twoply::block_on(pool.spawn(parent)).unwrap()
    })
    .peer("tokio", |count| {
        let runtime = multi_thread_tokio();
        let parent = jobs!(count, BATCH, |number| tokio::spawn(async move { number }));
        runtime.block_on(runtime.spawn(parent)).unwrap()
    })
}

fn multi_thread_tokio() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .build()
        .unwrap()
}
