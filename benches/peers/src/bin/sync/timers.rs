//! Setting, cancelling and waiting for timers.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use harness::Target::{AtMost, Level, Times, Within};
use harness::{Row, Stopwatch, process, scramble, sum_below};
use peers::{Compio, Fibers, Monoio, Runtime, Smol, Tasks, Tokio, join_all, on, wake_self};

const NAP: Duration = Duration::from_micros(100);

pub fn headline() -> Vec<Row> {
    let set = Row::time("timer", "set and cancel a timer among 10,000").target(Times(2.0));
    let nap = Row::time("sleep", "a sleep of 100 µs takes").target(Within(1.05, "smol".into()));
    let busy = Row::time("sleep-cpu", "CPU time in a sleep of 100 µs").target(AtMost(25_000.0));
    vec![
        on!(set, [Tasks, Tokio, Smol, Monoio, Compio], Timers, |count| {
            set_and_cancel::<R>(count, 10_000)
        })
        .reference("clock read", read_the_clock),
        on!(
            nap,
            [Tasks, Fibers, Tokio, Smol, Monoio, Compio],
            Timers,
            |count| naps::<R>(count)
        ),
        on!(busy.count(100), [Tasks, Smol], Timers, |count| async move {
            let before = process::cpu_time();
            naps::<R>(count).await;
            process::cpu_time() - before
        }),
    ]
}

pub fn wide() -> Vec<Row> {
    macro_rules! timeouts {
        ($count:ident, $timeout:path, $inner:expr) => {
            async move {
                let watch = Stopwatch::start();
                let mut sum = 0;
                for number in 0..$count {
                    let work = async move {
                        $inner;
                        black_box(number)
                    };
                    sum += R::wait($timeout(Duration::from_secs(60), work))
                        .await
                        .unwrap();
                }
                watch.stop(sum, sum_below($count))
            }
        };
    }
    macro_rules! beside_tokio {
        ($name:literal, $title:literal, $inner:expr) => {{
            let row = on!(
                Row::time($name, $title).target(Level),
                [Tasks, Fibers],
                Timers,
                |count| { timeouts!(count, twoply::time::timeout, $inner) }
            );
            on!(row, [Tokio], Timers, |count| timeouts!(
                count,
                tokio::time::timeout,
                $inner
            ))
        }};
    }
    let crowd = if harness::is_quick() {
        100_000
    } else {
        1_000_000
    };
    let title = format!("set and cancel a timer among {}", harness::grouped(crowd));
    let crowded = Row::time("million-timers", title)
        .count(200_000)
        .isolated()
        .turns(3);
    let fire = Row::time(
        "timers-fire",
        "CPU time of a task that sleeps, among 10,000",
    );
    vec![
        on!(
            fire.count(10_000).target(Level),
            [Tasks, Tokio, Monoio],
            Timers,
            |count| sleepers::<R>(count)
        ),
        beside_tokio!("timeout-ready", "`timeout` on a future that is ready", {}),
        beside_tokio!(
            "timeout-yield",
            "`timeout` on a future that yields",
            wake_self().await
        ),
        on!(
            crowded.target(Level),
            [Tasks, Tokio, Monoio],
            Timers,
            |count| { set_and_cancel::<R>(count, crowd) }
        ),
    ]
}

async fn set_and_cancel<R: Runtime>(count: u64, others: u64) -> Duration {
    let sleep = |index| R::sleep(Duration::from_millis(60_000 + scramble(index) % 60_000));
    let mut standing: Vec<_> = (0..others).map(|index| Box::pin(sleep(!index))).collect();
    poll_fn(|context| {
        for timer in &mut standing {
            assert!(timer.as_mut().poll(context).is_pending());
        }
        let watch = Stopwatch::start();
        let set = (0..count).filter(|&index| pin!(sleep(index)).poll(context).is_pending());
        Poll::Ready(watch.stop(set.count() as u64, count))
    })
    .await
}

/// Spawns tasks that each sleep for 1 to 10 ms, and joins them.
async fn sleepers<R: Runtime>(count: u64) -> Duration {
    let before = process::cpu_time();
    let sleeper = |number| async move {
        R::sleep(Duration::from_micros(1000 + scramble(number) % 9000)).await;
        number
    };
    let handles: Vec<_> = (0..count).map(sleeper).map(R::spawn).collect();
    assert_eq!(join_all::<R>(handles).await, sum_below(count));
    process::cpu_time() - before
}

fn read_the_clock(count: u64) -> Duration {
    let start = Instant::now();
    for _ in 0..count {
        black_box(Instant::now());
    }
    start.elapsed()
}

async fn naps<R: Runtime>(count: u64) -> Duration {
    let start = Instant::now();
    for _ in 0..count {
        R::wait(R::sleep(NAP)).await;
    }
    let elapsed = start.elapsed();
    assert!(elapsed >= NAP * count as u32, "{} woke early", R::NAME);
    elapsed
}
