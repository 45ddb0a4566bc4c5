//! An item in a debug build, which is how tests and most runs during development are built.

use std::pin::pin;
use std::time::Duration;

use harness::Target::{Times, TimesOf};
use harness::{Row, Stopwatch, sum_below};
use twoply::{stackful, stackless};

/// Where Cargo puts the debug build of this package.
const PROGRAM: &str = "debug/small";

pub fn row() -> Row {
    Row::time("debug", "stackless item, in a debug build")
        .target(TimesOf(2.0, "genawaiter".into()))
        .ours("stackless", |count| {
            let items = stackless::generator(async move |mut y| {
                for item in 0..count {
                    y.emit(item).await;
                }
            });
            add_up(count, pin!(items))
        })
        .in_program(PROGRAM)
        .peer("genawaiter", |count| {
            genawaiter::stack::let_gen_using!(items, |co| async move {
                for item in 0..count {
                    co.yield_(item).await;
                }
            });
            add_up(count, items)
        })
        .in_program(PROGRAM)
        .peer("next-gen", |count| {
            use next_gen::prelude::*;
            #[generator(yield(u64))]
            fn produce(count: u64) {
                for item in 0..count {
                    yield_!(item);
                }
            }
            mk_gen!(let items = produce(count));
            add_up(count, items)
        })
        .in_program(PROGRAM)
        .reference("iterator", |count| add_up(count, 0..count))
        .in_program(PROGRAM)
}

pub fn fiber_row() -> Row {
    Row::time("fiber-debug", "stackful item, in a debug build")
        .target(Times(0.9))
        .ours("stackful", |count| {
            let items = stackful::generator(move |mut y| (0..count).for_each(|item| y.emit(item)));
            add_up(count, items)
        })
        .in_program(PROGRAM)
        .peer("corosensei", |count| {
            let mut body = corosensei::Coroutine::<(), u64, ()>::new(move |y, ()| {
                (0..count).for_each(|item| y.suspend(item));
            });
            add_up(count, std::iter::from_fn(|| body.resume(()).as_yield()))
        })
        .in_program(PROGRAM)
}

fn add_up(count: u64, items: impl IntoIterator<Item = u64>) -> Duration {
    let watch = Stopwatch::start();
    let mut sum = 0;
    for item in items {
        sum += item;
    }
    watch.stop(sum, sum_below(count))
}
