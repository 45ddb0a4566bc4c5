//! Spawning, yielding and waking.

mod deep;
mod floors;
mod hand_offs;
mod lifecycle;
mod scopes;
mod workloads;

use floors::InTurn;
use harness::Target::{AtMost, Level, Times};
use harness::{Row, Stopwatch, grouped, is_quick, sum_below};
use peers::{Compio, Fibers, Monoio, Runtime, Smol, Tasks, Tokio, on, on_may};
use workloads::{across_threads, bursts, idle_memory, ping_pong, spawn_and_join, yield_in_turn};

const BATCH: u64 = 1000;
const BURST: u64 = 10_000;

fn main() {
    harness::run_area(
        "tasks",
        vec![
            (
                "tasks",
                headline().into_iter().chain(deep::rows()).collect(),
            ),
            ("tasks-scale", scale()),
            ("tasks-wide", lifecycle::rows()),
            ("hand-offs", hand_offs::rows()),
            ("scopes", scopes::rows()),
        ],
    );
}

/// Adds twoply's tasks and every stackless peer to a row.
macro_rules! on_all {
    ($row:expr, $($workload:tt)+) => {
        on!($row, [Tasks, Tokio, Smol, Monoio, Compio], Tasks, $($workload)+)
    };
}

fn headline() -> Vec<Row> {
    let row = |name: &str, title: &str, times| Row::time(name, title).target(Times(times));
    let mut remote =
        Row::time("remote-wake", "wake from another thread, round trip").target(Times(10.0));
    remote = remote
        .ours("task", across_threads::<Tasks>)
        .peer("tokio", across_threads::<Tokio>);
    vec![
        on_all!(
            row("spawn-batch", "spawn and join, in batches of 1,000", 3.0).batches_of(BATCH),
            |count| spawn_and_join::<R, 0>(count, BATCH)
        )
        .reference("floor", |count| floors::make_and_poll(count, BATCH)),
        on_all!(
            row("spawn-one", "spawn and join, one at a time", 5.0),
            |count| { spawn_and_join::<R, 0>(count, 1) }
        ),
        on!(
            row("yield", "yield, among 1,000 tasks", 4.0).batches_of(100 * BATCH),
            [Tasks, Tokio, Smol, Monoio, Compio, InTurn],
            Tasks,
            |count| { yield_in_turn::<R>(count, BATCH) }
        ),
        on!(
            row("wake", "wake another task", 3.0).batches_of(2),
            [Tasks, Tokio, Smol, Monoio, Compio, InTurn],
            Tasks,
            |count| ping_pong::<R>(count)
        ),
        remote
            .peer("smol", across_threads::<Smol>)
            .peer("compio", across_threads::<Compio>),
        on_all!(
            Row::memory(
                "memory",
                "memory of an idle task with a tiny future",
                1_000_000
            )
            .target(AtMost(88.0)),
            |count| idle_memory::<R>(count)
        ),
        on!(
            row(
                "fiber-spawn",
                "spawn and join a fiber, in batches of 1,000",
                10.0
            )
            .batches_of(BATCH),
            [Fibers],
            Tasks,
            |count| spawn_and_join::<R, 0>(count, BATCH)
        )
        .peer("may", spawn_and_join_on_may),
        on!(
            row("fiber-yield", "yield, among 100 fibers", 3.0).batches_of(100 * 100),
            [Fibers],
            Tasks,
            |count| yield_in_turn::<R>(count, 100)
        )
        .peer("may", |count| yield_on_may(count, 100))
        .reference("floor: the same loop with no switch", |count| {
            Tasks::run(peers::Needs::Tasks, yield_in_turn::<Tasks>(count, 100))
        }),
    ]
}

/// The same work with few and with very many tasks, and with large futures.
fn scale() -> Vec<Row> {
    let many = if is_quick() { 100_000 } else { 1_000_000 };
    let row = |name: &str, title: &str| Row::time(name, title).target(Level);
    let crowded = |name, title: &str, each| {
        row(name, &title.replace("{}", &grouped(many)))
            .count(many * each)
            .isolated()
            .turns(3)
    };
    vec![
        on_all!(
            crowded("million-spawn", "spawn {} tasks, then join them", 1),
            |count| { spawn_and_join::<R, 0>(count, count) }
        ),
        on_all!(
            crowded(
                "million-yield",
                "yield, among {} tasks that end after four",
                4
            ),
            |count| { yield_in_turn::<R>(count, many) }
        ),
        on_all!(row("lone-yield", "yield, with no other task"), |count| {
            yield_in_turn::<R>(count, 1)
        }),
        on_all!(
            row("large-one", "spawn and join a 4 KiB future, one at a time"),
            |count| { spawn_and_join::<R, 512>(count, 1) }
        ),
        on_all!(
            row(
                "large-batch",
                "spawn and join 4 KiB futures, in batches of 1,000"
            )
            .batches_of(BATCH),
            |count| spawn_and_join::<R, 512>(count, BATCH)
        ),
        on!(
            row("fiber-one", "spawn and join a fiber, one at a time"),
            [Fibers, Tokio],
            Tasks,
            |count| spawn_and_join::<R, 0>(count, 1)
        ),
        on!(
            crowded(
                "fiber-million",
                "spawn {} fibers that never wait, and so share one stack",
                1
            ),
            [Fibers, Tokio],
            Tasks,
            |count| spawn_and_join::<R, 0>(count, count)
        ),
        on!(
            row("fiber-crowd", "yield, among 1,000 fibers").batches_of(100 * BATCH),
            [Fibers, Tokio],
            Tasks,
            |count| yield_in_turn::<R>(count, BATCH)
        )
        .peer("may", |count| yield_on_may(count, BATCH)),
        on!(
            row(
                "fiber-burst",
                "a fiber that yields once, in bursts of 10,000"
            )
            .batches_of(3 * BURST),
            [Fibers, Tokio],
            Tasks,
            |count| bursts::<R>(count, BURST)
        ),
        on!(
            row("fiber-wake", "wake another fiber").batches_of(2),
            [Fibers, Tokio],
            Tasks,
            |count| { ping_pong::<R>(count) }
        ),
    ]
}

fn spawn_and_join_on_may(count: u64) -> std::time::Duration {
    on_may(move || {
        let mut handles = Vec::with_capacity(BATCH as usize);
        let watch = Stopwatch::start();
        let mut sum = 0;
        for first in (0..count).step_by(BATCH as usize) {
            handles.extend((first..first + BATCH).map(|number| may::go!(move || number)));
            sum += handles
                .drain(..)
                .map(|handle| handle.join().unwrap())
                .sum::<u64>();
        }
        watch.stop(sum, sum_below(count))
    })
}

fn yield_on_may(count: u64, coroutines: u64) -> std::time::Duration {
    let body = move || {
        (0..count / coroutines)
            .inspect(|_| may::coroutine::yield_now())
            .sum::<u64>()
    };
    on_may(move || {
        let handles: Vec<_> = (0..coroutines).map(|_| may::go!(body)).collect();
        let watch = Stopwatch::start();
        let sum = handles
            .into_iter()
            .map(|handle| handle.join().unwrap())
            .sum();
        watch.stop(sum, coroutines * sum_below(count / coroutines))
    })
}
