//! The rest of the task API, beside tokio's.

use std::fmt::Debug;
use std::future::pending;
use std::hint::black_box;
use std::time::Duration;

use harness::Target::Level;
use harness::{Row, Stopwatch, sum_below};
use peers::{Fibers, Needs, Runtime, Tasks, Tokio, join_all, on, sum_of, wake_self};
use twoply::Awaitable;

use crate::BATCH;

twoply::task_local!(static OURS: u64);
tokio::task_local!(static TOKIOS: u64);

/// Adds twoply's tasks and fibers, and tokio, to a row. In `$workload`, `task` is the runtime's
/// module of that name.
macro_rules! beside_tokio {
    ($row:expr, $($workload:tt)+) => {{
        let row = {
            use twoply::task;
            on!($row, [Tasks, Fibers], Tasks, $($workload)+)
        };
        use tokio::task;
        on!(row, [Tokio], Tasks, $($workload)+)
    }};
}

/// Awaits `$step` for each `$number` below `$count`, which it must give back.
macro_rules! repeat {
    ($number:ident < $count:ident => $step:expr) => {
        async move {
            let watch = Stopwatch::start();
            let mut sum = 0;
            for $number in 0..$count {
                sum += $step;
            }
            watch.stop(sum, sum_below($count))
        }
    };
}

pub fn rows() -> Vec<Row> {
    let row = |name: &str, title: &str| Row::time(name, title).target(Level);
    vec![
        beside_tokio!(
            row("yield-now", "`yield_now`"),
            |count| repeat!(number < count => {
                R::wait(task::yield_now()).await;
                number
            })
        ),
        row(
            "yield-to",
            "`yield_to` between two tasks, beside `yield_now`",
        )
        .batches_of(2)
        .ours("task", |count| Tasks::run(Needs::Tasks, hand_over(count)))
        .peer("tokio", |count| {
            Tokio::run(Needs::Tasks, take_turns_on_tokio(count))
        }),
        row("eager", "`spawn_eager` and join, beside `spawn`")
            .ours("task", |count| {
                twoply::block_on(repeat!(number < count => {
                    twoply::task::spawn_eager(async move { black_box(number) }).await.unwrap()
                }))
            })
            .peer("tokio", |count| {
                Tokio::run(Needs::Tasks, crate::spawn_and_join::<Tokio, 0>(count, 1))
            }),
        join_set(row("join-set", "`JoinSet` of 1,000: spawn and `join_next`").batches_of(BATCH)),
        beside_tokio!(
            row("abort", "spawn a task, let it wait, abort it and join"),
            |count| {
                repeat!(number < count => {
                    let handle: task::JoinHandle<()> = R::spawn(async { R::wait(pending()).await });
                    R::wait(wake_self()).await;
                    handle.abort();
                    assert!(R::wait(handle).await.unwrap_err().is_cancelled());
                    number
                })
            }
        )
        .reference("floor for a fiber: one unwinding", |count| {
            let unwind = || std::panic::resume_unwind(Box::new(()));
            let watch = Stopwatch::start();
            let caught = (0..count)
                .filter(|_| std::panic::catch_unwind(unwind).is_err())
                .count();
            watch.stop(caught as u64, count)
        }),
        row(
            "remote-spawn",
            "spawn from another thread, in batches of 1,000",
        )
        .batches_of(BATCH)
        .ours("task", |count| {
            twoply::block_on(async {
                let handle = twoply::Handle::current();
                from_another_thread(count, move |n| handle.spawn(async move || n)).await
            })
        })
        .peer("tokio", |count| {
            Tokio::block_on(Needs::Tasks, async {
                let handle = tokio::runtime::Handle::current();
                from_another_thread(count, move |n| handle.spawn(async move { n })).await
            })
        }),
        task_local(row("task-local", "read a task-local value, and yield")),
        blocking(
            row("blocking", "`spawn_blocking` and join, one at a time"),
            1,
        ),
        blocking(
            row(
                "blocking-batch",
                "`spawn_blocking` and join, in batches of 100",
            ),
            100,
        ),
        now_and_then(row(
            "blocking-sparse",
            "CPU time of a `spawn_blocking` once a millisecond",
        )),
        row(
            "block-on",
            "an empty `block_on`, with the runtime made for it",
        )
        .ours("`Executor`", |count| {
            each(count, |n| twoply::Executor::new().block_on(async { n }))
        })
        .peer("tokio", |count| {
            each(count, |n| Tokio::block_on(Needs::Tasks, async { n }))
        }),
        row(
            "block-on-again",
            "an empty `block_on`, on a runtime that exists",
        )
        .ours("`Executor`", |count| {
            let executor = twoply::Executor::new();
            each(count, |n| executor.block_on(async { n }))
        })
        .ours("`block_on`", |count| {
            each(count, |n| twoply::block_on(async { n }))
        })
        .ours("`wait`", |count| each(count, |n| async { n }.wait()))
        .peer("tokio", |count| {
            let runtime = Tokio::runtime(Needs::Tasks);
            each(count, |n| runtime.block_on(async { n }))
        }),
    ]
}

fn each(count: u64, step: impl Fn(u64) -> u64) -> Duration {
    let watch = Stopwatch::start();
    let sum = (0..count).map(|number| step(black_box(number))).sum();
    watch.stop(sum, sum_below(count))
}

fn join_set(row: Row) -> Row {
    macro_rules! workload {
        ($count:ident, $set:ty, |$number:ident| $spawn:ident($body:expr)) => {
            async move {
                let mut set = <$set>::new();
                let watch = Stopwatch::start();
                let mut sum = 0;
                for first in (0..$count).step_by(BATCH as usize) {
                    for $number in first..first + BATCH {
                        set.$spawn($body);
                    }
                    while let Some(result) = R::wait(set.join_next()).await {
                        sum += result.unwrap();
                    }
                }
                watch.stop(sum, sum_below($count))
            }
        };
    }
    let row = on!(row, [Tasks], Tasks, |count| {
        workload!(count, twoply::task::JoinSet<u64>, |number| spawn(
            async move { number }
        ))
    });
    let row = on!(row, [Fibers], Tasks, |count| {
        workload!(count, twoply::task::JoinSet<u64>, |number| spawn_fiber(
            move || number
        ))
    });
    on!(row, [Tokio], Tasks, |count| {
        workload!(count, tokio::task::JoinSet<u64>, |number| spawn_local(
            async move { number }
        ))
    })
}

fn task_local(row: Row) -> Row {
    macro_rules! workload {
        ($count:ident, $key:ident) => {
            $key.scope(
                1,
                repeat!(number < $count => {
                    wake_self().await;
                    $key.with(|one| one * number)
                }),
            )
        };
    }
    let row = on!(row, [Tasks], Tasks, |count| workload!(count, OURS));
    on!(row, [Tokio], Tasks, |count| workload!(count, TOKIOS))
}

fn now_and_then(row: Row) -> Row {
    macro_rules! workload {
        ($count:ident, $spawn:path) => {
            async move {
                let (started, mut sum) = (harness::process::cpu_time(), 0);
                for n in 0..$count {
                    sum += $spawn(move || n).await.unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
                assert_eq!(sum, sum_below($count));
                harness::process::cpu_time() - started
            }
        };
    }
    let row = on!(row.count(50), [Tasks], Tasks, |count| workload!(
        count,
        twoply::spawn_blocking
    ));
    on!(row, [Tokio], Tasks, |count| workload!(
        count,
        tokio::task::spawn_blocking
    ))
}

fn blocking(row: Row, batch: u64) -> Row {
    macro_rules! workload {
        ($count:ident, $spawn:path) => {
            async move {
                // The first job starts a thread.
                R::wait($spawn(|| ())).await.unwrap();
                let watch = Stopwatch::start();
                let mut sum = 0;
                for first in (0..$count).step_by(batch as usize) {
                    let jobs: Vec<_> = (first..first + batch).map(|n| $spawn(move || n)).collect();
                    for job in jobs {
                        sum += R::wait(job).await.unwrap();
                    }
                }
                watch.stop(sum, sum_below($count))
            }
        };
    }
    let row = row.batches_of(batch);
    let row = on!(row, [Tasks, Fibers], Tasks, |count| workload!(
        count,
        twoply::spawn_blocking
    ));
    on!(row, [Tokio], Tasks, |count| workload!(
        count,
        tokio::task::spawn_blocking
    ))
}

async fn from_another_thread<Job: Future<Output = Result<u64, impl Debug>>>(
    count: u64,
    spawn: impl Fn(u64) -> Job + Send + 'static,
) -> Duration {
    let (report, elapsed) = futures::channel::oneshot::channel();
    std::thread::spawn(move || {
        let batch = |first| sum_of((first..first + BATCH).map(&spawn).collect());
        let watch = Stopwatch::start();
        let batches = (0..count).step_by(BATCH as usize).map(batch);
        let sum = batches.map(futures::executor::block_on).sum();
        report.send(watch.stop(sum, sum_below(count))).unwrap();
    });
    elapsed.await.unwrap()
}

async fn hand_over(count: u64) -> Duration {
    use twoply::task::{current, yield_to};
    let first = current();
    let second = twoply::spawn(async move {
        for _ in 0..count / 2 {
            yield_to(&first).await;
        }
        count / 2
    });
    let watch = Stopwatch::start();
    for _ in 0..count / 2 {
        yield_to(&second).await;
    }
    watch.stop(count / 2 + second.await.unwrap(), count)
}

async fn take_turns_on_tokio(count: u64) -> Duration {
    let player = || {
        Tokio::spawn(async move {
            for _ in 0..count / 2 {
                tokio::task::yield_now().await;
            }
            count / 2
        })
    };
    let watch = Stopwatch::start();
    watch.stop(join_all::<Tokio>([player(), player()]).await, count)
}
