//! Fibers that come in waves, and what it takes to give their stacks back.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::time::{Duration, Instant};

use harness::Target::{AtMost, Level, Times};
use harness::{Row, Sample, Stopwatch, grouped, is_quick, process, sum_below};
use peers::{Fibers, Needs, Runtime, Tokio, join_all, on, on_may, wake_self};
use twoply::Awaitable;
use twoply::task::{stats, yield_now};
use twoply::time::sleep;

/// The waves that come before the timed ones, for every contender.
const EARLIER_WAVES: u64 = 3;
const TIMED_WAVES: u64 = 5;
const DEEP_WAVE: u64 = 2000;
/// How many pages of stack a deep fiber uses.
const PAGES: usize = 8;

fn main() {
    let many = if is_quick() { 40_000 } else { 200_000 };
    let row = |name: &str, what: &str, size: u64| {
        let title = what.replace("{}", &grouped(size));
        Row::time(name, title).count(size).isolated().turns(7)
    };
    let repeated = "a fiber that yields once, in repeated waves of {}";
    let rows = vec![
        on!(
            row("repeated", repeated, 20_000).target(Times(3.0)),
            [Fibers, Tokio],
            Tasks,
            |size| later_waves::<R>(size, || ())
        )
        .reference("floor: waves of 100, which stay in the caches", small_waves),
        on!(
            row("repeated-large", repeated, many).turns(3).target(Level),
            [Fibers, Tokio],
            Tasks,
            |size| later_waves::<R>(size, || ())
        ),
        on!(
            row(
                "repeated-deep",
                "the same, using 32 KiB of stack, in waves of {}",
                DEEP_WAVE
            )
            .target(Times(4.0)),
            [Fibers],
            Tasks,
            |size| later_waves::<R>(size, || dive(PAGES))
        )
        .peer("may", later_waves_on_may),
        on!(
            row(
                "first",
                "a fiber that yields once, in a first wave of {}",
                20_000
            ),
            [Fibers, Tokio],
            Tasks,
            |size| waves::<R>(1, size, || ())
        ),
        Row::memory(
            "idle",
            "memory of a fiber that once went 32 KiB deep, after 3 s of idleness",
            10_000,
        )
        .target(AtMost(8.0 * 1024.0))
        .ours("fiber", idle_memory),
        Row::time(
            "stall",
            "longest stall while the stacks of 20,000 such fibers go back",
        )
        .count(1)
        .isolated()
        .turns(3)
        .target(AtMost(1e6))
        .ours("fiber", |_| longest_stall(20_000))
        .reference("floor: a loop that only reads the clock", |_| {
            longest_interruption()
        }),
    ];
    harness::run_area("waves", vec![("waves", rows)]);
}

/// Writes to each of `pages` pages of the stack.
#[inline(never)]
fn dive(pages: usize) {
    let mut locals = MaybeUninit::<[u8; 4064]>::uninit();
    black_box(&mut locals);
    if pages > 1 {
        dive(pages - 1);
    }
    black_box(&mut locals);
}

/// The mean time of `count` waves of `size`.
async fn waves<R: Runtime>(count: u64, size: u64, work: impl Fn() + Copy + 'static) -> Duration {
    let task = |number: u64| {
        R::spawn(async move {
            work();
            R::wait(wake_self()).await;
            number
        })
    };
    let (mut handles, mut sum) = (Vec::with_capacity(size as usize), 0);
    let watch = Stopwatch::start();
    for _ in 0..count {
        handles.extend((0..size).map(task));
        sum += join_all::<R>(handles.drain(..)).await;
    }
    watch.stop(sum, count * sum_below(size)) / count as u32
}

async fn later_waves<R: Runtime>(size: u64, work: impl Fn() + Copy + 'static) -> Duration {
    waves::<R>(EARLIER_WAVES, size, work).await;
    waves::<R>(TIMED_WAVES, size, work).await
}

/// The time for `total` fibers, a hundred at once.
fn small_waves(total: u64) -> Duration {
    let count = total / 100;
    Fibers::run(Needs::Tasks, async move {
        waves::<Fibers>(count, 100, || ()).await;
        waves::<Fibers>(count * TIMED_WAVES, 100, || ()).await * count as u32
    })
}

fn later_waves_on_may(size: u64) -> Duration {
    // In words. Its default of 32 KiB is too little, and the pool holds only stacks of this size.
    may::config().set_stack_size(0x2000);
    let waves = move |count| {
        let body = |number: u64| {
            dive(PAGES);
            may::coroutine::yield_now();
            number
        };
        let (mut handles, mut sum) = (Vec::with_capacity(size as usize), 0);
        let watch = Stopwatch::start();
        for _ in 0..count {
            handles.extend((0..size).map(|number| may::go!(move || body(number))));
            sum += handles.drain(..).map(|it| it.join().unwrap()).sum::<u64>();
        }
        watch.stop(sum, count * sum_below(size)) / count as u32
    };
    on_may(move || {
        waves(EARLIER_WAVES);
        waves(TIMED_WAVES)
    })
}

fn idle_memory(count: u64) -> Sample {
    twoply::block_on(async {
        let before = process::memory();
        for _ in 0..count {
            twoply::spawn_fiber(|| {
                dive(PAGES);
                sleep(Duration::from_secs(3600)).wait();
            });
        }
        yield_now().await;
        sleep(Duration::from_secs(3)).await;
        assert_eq!(stats().stacks_in_use as u64, count);
        Sample::bytes(process::memory() - before)
    })
}

/// What the machine itself takes from a thread, in about the time that [`longest_stall`] runs for.
fn longest_interruption() -> Sample {
    let start = Instant::now();
    let (mut last, mut longest) = (start, Duration::ZERO);
    while last - start < Duration::from_secs(5) {
        let now = Instant::now();
        (last, longest) = (now, longest.max(now - last));
    }
    Sample::each(longest, 1)
}

/// The longest time between two polls, over each way that memory goes back: as a first wave ends,
/// from below the idle fibers of a second, and from the pool once those have ended.
fn longest_stall(size: u64) -> Sample {
    let (last, longest) = (Rc::new(Cell::new(None)), Rc::new(Cell::new(Duration::ZERO)));
    let stamp = {
        let (last, longest) = (last.clone(), longest.clone());
        move || {
            let now = Instant::now();
            let gap = now - last.replace(Some(now)).unwrap_or(now);
            longest.set(longest.get().max(gap));
        }
    };
    twoply::block_on(async {
        for idleness in [Duration::ZERO, Duration::from_secs(3)] {
            let gate = Rc::new(twoply::sync::Semaphore::new(0));
            let spawn = |_| {
                let (gate, stamp) = (gate.clone(), stamp.clone());
                twoply::spawn_fiber(move || {
                    dive(PAGES);
                    drop(gate.acquire().wait());
                    stamp();
                })
            };
            let tasks = Vec::from_iter((0..size).map(spawn));
            yield_now().await;
            last.set(None);
            let start = Instant::now();
            while start.elapsed() < idleness {
                yield_now().await;
                stamp();
            }
            gate.add_permits(1);
            for task in tasks {
                task.await.unwrap();
                stamp();
            }
        }
        while stats().stacks_pooled > 0 {
            yield_now().await;
            stamp();
        }
    });
    Sample::each(longest.get(), 1)
}
