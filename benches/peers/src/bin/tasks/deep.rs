//! Yields from inside calls, where each return that follows a switch has to be predicted.

use std::hint::black_box;
use std::time::Duration;

use harness::Target::Times;
use harness::{Row, Stopwatch, sum_below};
use peers::{Tasks, join_all, on_may, wake_self};
use twoply::Awaitable;

const FIBERS: u64 = 100;

/// Adds up the numbers below `count`, with a call of `pause` from three frames down for each.
///
/// Each `COPY` has code of its own, and so its own return addresses.
fn work<const COPY: u64>(count: u64, pause: impl Fn()) -> u64 {
    #[inline(never)]
    fn call<const COPY: u64>(inner: impl FnOnce()) {
        inner();
        black_box(COPY);
    }
    let descend = |_: &u64| call::<COPY>(|| call::<COPY>(|| call::<COPY>(&pause)));
    (0..count).inspect(descend).sum()
}

/// The body of the fiber at `index`, where neighbours take turns to run `copies` copies of the code.
fn body(index: u64, copies: u64, count: u64, pause: impl Fn()) -> u64 {
    match index % copies {
        0 => work::<0>(count / FIBERS, pause),
        _ => work::<1>(count / FIBERS, pause),
    }
}

fn on_fibers(count: u64, copies: u64) -> Duration {
    twoply::block_on(async {
        let spawn =
            |index| twoply::spawn_fiber(move || body(index, copies, count, || wake_self().wait()));
        let handles = Vec::from_iter((0..FIBERS).map(spawn));
        let watch = Stopwatch::start();
        watch.stop(
            join_all::<Tasks>(handles).await,
            FIBERS * sum_below(count / FIBERS),
        )
    })
}

fn on_coroutines(count: u64, copies: u64) -> Duration {
    on_may(move || {
        let spawn = |index| may::go!(move || body(index, copies, count, may::coroutine::yield_now));
        let handles = Vec::from_iter((0..FIBERS).map(spawn));
        let watch = Stopwatch::start();
        let sum = handles.into_iter().map(|it| it.join().unwrap()).sum();
        watch.stop(sum, FIBERS * sum_below(count / FIBERS))
    })
}

pub fn rows() -> [Row; 2] {
    let row = |name, title, copies| {
        Row::time(name, title)
            .batches_of(100 * FIBERS)
            .target(Times(3.0))
            .ours("fiber", move |count| on_fibers(count, copies))
            .peer("may", move |count| on_coroutines(count, copies))
    };
    [
        row(
            "fiber-deep",
            "yield from three calls deep, among 100 fibers",
            1,
        ),
        row(
            "fiber-mixed",
            "the same, where each runs other code than the one before",
            2,
        ),
    ]
}
