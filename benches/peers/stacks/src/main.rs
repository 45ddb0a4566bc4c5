//! The ways to hold a coroutine (stackless, on its own stack, on a shared stack, switched by
//! ucontext) in time and in memory, and how many fibers fit.

mod kinds;

use std::hint::black_box;
use std::time::{Duration, Instant};

use harness::Target::AtMost;
use harness::{Row, Sample, grouped, is_quick, process, sum_below};
use kinds::{Corosensei, Depth, Kind, OwnStack, Shared, Stackless};
use twoply::Awaitable;

const KIB: f64 = 1024.0;

fn main() {
    let (mut times, mut sizes) = (Vec::new(), Vec::new());
    for (depth, label) in [(Depth::Shallow, "shallow"), (Depth::Deep, "deep")] {
        for live in [1, 1000, 100_000] {
            let title = format!("{label}, {} live", grouped(live));
            let row = Row::time(format!("switch-{label}-{live}"), &title)
                .count(1)
                .isolated();
            let turns = if live > 1000 { 3 } else { 7 };
            times.push(each_kind!(row.turns(turns), switch_time, depth, live));
            let row = Row::memory(format!("memory-{label}-{live}"), &title, live);
            sizes.push(each_kind!(row, memory, depth, live));
        }
    }
    harness::run_area(
        "stacks",
        vec![
            ("capacity", capacity()),
            ("switch-time", times),
            ("switch-memory", sizes),
        ],
    );
}

macro_rules! each_kind {
    ($row:expr, $workload:ident, $depth:ident, $live:ident) => {
        $row.ours("stackless", move |_| $workload::<Stackless>($depth, $live))
            .ours("own stack", move |_| $workload::<OwnStack>($depth, $live))
            .ours("shared stack", move |_| $workload::<Shared>($depth, $live))
            .ours("ucontext", move |_| $workload::<OwnStack>($depth, $live))
            .in_ucontext_build()
            .peer("corosensei", move |_| {
                $workload::<Corosensei>($depth, $live)
            })
    };
}
use each_kind;

fn capacity() -> Vec<Row> {
    let million = if is_quick() { 100_000 } else { 1_000_000 };
    let each_of = |name: &str, count, what: &str| {
        Row::memory(
            name,
            format!("memory of each of {} live {what}", grouped(count)),
            count,
        )
    };
    vec![
        each_of("million", million, "fibers with guards")
            .target(AtMost(6.5 * KIB))
            .ours("own stack", |live| memory::<OwnStack>(Depth::Shallow, live))
            .peer("corosensei", |live| {
                memory::<Corosensei>(Depth::Shallow, live)
            }),
        each_of("ten-million", 10 * million, "fibers on a shared stack")
            .target(AtMost(400.0))
            .ours("shared stack", |live| {
                memory::<Shared>(Depth::Shallow, live)
            }),
        Row::memory(
            "kept",
            format!("memory kept once {} fibers have ended", grouped(million)),
            1,
        )
        .target(AtMost(128.0 * KIB * KIB))
        .ours("generators", move |_| kept_after_generators(million))
        .ours("fiber tasks", move |_| kept_after_tasks(million)),
    ]
}

/// Makes `live` coroutines and runs each to its first item, or says how many there was room for.
fn start<K: Kind>(depth: Depth, live: u64) -> Result<Vec<K::Numbers>, Sample> {
    let mut kind = K::default();
    let mut coroutines = Vec::with_capacity(live as usize);
    for made in 0..live {
        let Ok(mut numbers) = kind.numbers(depth) else {
            // The process is about to end, and cancelling them would only take time.
            let reason = format!("fails after {}", grouped(made));
            std::mem::forget(coroutines);
            return Err(Sample::Unable(reason));
        };
        assert_eq!(numbers.next(), Some(0));
        coroutines.push(numbers);
    }
    Ok(coroutines)
}

/// The time to resume a coroutine and get an item back, going round all of them.
fn switch_time<K: Kind>(depth: Depth, live: u64) -> Sample {
    let mut coroutines = match start::<K>(depth, live) {
        Ok(coroutines) => coroutines,
        Err(unable) => return unable,
    };
    let rounds_at_a_time = 10_000_u64.div_ceil(live);
    let (mut rounds, mut sum) = (0, 0);
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(20) {
        for _ in 0..rounds_at_a_time {
            for numbers in black_box(&mut coroutines[..]) {
                sum += numbers.next().unwrap();
            }
        }
        rounds += rounds_at_a_time;
    }
    let elapsed = start.elapsed();
    assert_eq!(sum, live * sum_below(rounds + 1));
    // As above.
    std::mem::forget(coroutines);
    Sample::each(elapsed, rounds * live)
}

/// The memory of `live` suspended coroutines, with their handles.
fn memory<K: Kind>(depth: Depth, live: u64) -> Sample {
    let before = process::memory();
    match start::<K>(depth, live) {
        Ok(coroutines) => {
            black_box(coroutines).leak();
            Sample::bytes(process::memory() - before)
        }
        Err(unable) => unable,
    }
}

fn kept_after_generators(live: u64) -> Sample {
    let before = process::memory();
    let body = |mut y: twoply::stackful::Yielder<u64>| y.emit(1);
    let mut fibers: Vec<_> = (0..live)
        .map(|_| twoply::stackful::generator(body))
        .collect();
    assert_eq!(
        fibers.iter_mut().flat_map(Iterator::next).sum::<u64>(),
        live
    );
    assert_eq!(fibers.into_iter().flatten().count(), 0);
    Sample::bytes(process::memory().saturating_sub(before))
}

/// Each task yields once, so all are live together. The executor outlives them, as a server's does.
fn kept_after_tasks(live: u64) -> Sample {
    twoply::block_on(async {
        let before = process::memory();
        let body = |number| {
            move || {
                twoply::task::yield_now().wait();
                number
            }
        };
        let tasks: Vec<_> = (0..live).map(body).map(twoply::spawn_fiber).collect();
        let mut sum = 0;
        for task in tasks {
            sum += task.await.unwrap();
        }
        assert_eq!(sum, sum_below(live));
        Sample::bytes(process::memory().saturating_sub(before))
    })
}
