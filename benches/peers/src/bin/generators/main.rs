//! Generators, coroutines and streams, without an executor of twoply's.

#[macro_use]
mod items;
mod chains;
#[path = "../../../small/src/debug.rs"]
mod debug;
mod fiber_shapes;
mod fibers;
mod lending;
mod owned;
mod streams;
mod tree;

use std::hint::black_box;
use std::pin::{Pin, pin};
use std::time::Duration;

use harness::Target::{Level, Times, Within};
use harness::{Row, Stopwatch, sum_below};
use items::{Block, Word, Words, consume};
use twoply::{Generator, Step, stackless};

fn main() {
    let mut headline = vec![
        pinned!(Row::time("item", "stackless item"), numbers, u64)
            .reference("iterator", |count| consume(count, 0..count))
            .target(Times(5.0)),
        pinned!(
            Row::time("tokenizer", "stackless tokenizer, a word"),
            words,
            Word
        )
        .reference("iterator", |count| consume(count, Words::new(count)))
        .batches_of(items::WORDS)
        .target(Within(1.25, "iterator".into())),
        streams::item(),
    ];
    headline.extend(fibers::headline());
    headline.extend(tree::rows());

    let mut wide = vec![
        pinned!(
            Row::time("large-item", "stackless item of 4 KiB"),
            blocks,
            Block
        )
        .target(Level),
        boxed(),
        erased(),
        two_way(),
        create(),
    ];
    wide.extend(owned::rows());
    wide.extend(chains::rows());
    wide.push(debug::row());
    wide.extend(streams::wide());
    wide.extend(fibers::wide());
    wide.extend(fiber_shapes::rows());
    wide.push(debug::fiber_row());
    wide.extend(lending::rows());
    harness::run_area(
        "generators",
        vec![("generators", headline), ("generators-wide", wide)],
    );
}

/// Adds each stackless library to a row, with its generator pinned on the stack.
macro_rules! pinned {
    ($row:expr, $body:ident, $item:ty) => {
        $row.ours("stackless", |count| {
            let items = stackless::generator(async |mut y| {
                $body!(count, item => y.emit(item).await);
            });
            consume::<$item>(count, pin!(items))
        })
        .peer("next-gen", |count| {
            use next_gen::prelude::*;
            #[generator(yield($item))]
            fn produce(count: u64) {
                $body!(count, item => yield_!(item));
            }
            mk_gen!(let items = produce(count));
            consume(count, items)
        })
        .peer("genawaiter", |count| {
            genawaiter::stack::let_gen_using!(items, |co| async move {
                $body!(count, item => co.yield_(item).await);
            });
            consume::<$item>(count, items)
        })
        .peer("fauxgen", |count| {
            #[fauxgen::generator(yield = $item)]
            fn produce(count: u64) {
                $body!(count, item => r#yield!(item));
            }
            consume(count, pin!(produce(count)))
        })
    };
}
use pinned;

fn our_numbers(count: u64) -> impl Generator<Yield = u64, Return = ()> + IntoIterator<Item = u64> {
    stackless::generator(async move |mut y| numbers!(count, item => y.emit(item).await))
}

#[next_gen::generator(yield(u64))]
fn next_gen_numbers(count: u64) {
    numbers!(count, item => yield_!(item));
}

#[fauxgen::generator(yield = u64)]
fn fauxgen_numbers(count: u64) {
    numbers!(count, item => r#yield!(item));
}

fn genawaiter_numbers(count: u64) -> impl Iterator<Item = u64> {
    let body = move |co: genawaiter::rc::Co<u64>| async move {
        numbers!(count, item => co.yield_(item).await);
    };
    genawaiter::rc::Gen::new(body).into_iter()
}

fn boxed() -> Row {
    use next_gen::prelude::*;
    Row::time("boxed", "stackless item, from a generator in a `Box`")
        .target(Level)
        .ours("stackless", |count| {
            consume(count, black_box(our_numbers(count).into_iter()))
        })
        .peer("next-gen", |count| {
            consume(count, black_box(next_gen_numbers.call_boxed((count,))))
        })
        .peer("genawaiter", |count| {
            consume(count, black_box(genawaiter_numbers(count)))
        })
        .peer("fauxgen", |count| {
            consume(count, black_box(Box::pin(fauxgen_numbers(count))))
        })
}

fn erased() -> Row {
    fn through_dyn(count: u64, items: impl IntoIterator<Item = u64>) -> Duration {
        consume(
            count,
            black_box::<&mut dyn Iterator<Item = u64>>(&mut items.into_iter()),
        )
    }
    Row::time("dyn", "stackless item, through `dyn`")
        .target(Level)
        .ours("stackless", |count| {
            consume(count, black_box(our_numbers(count).boxed_local()))
        })
        .peer("next-gen", |count| {
            next_gen::mk_gen!(let items = next_gen_numbers(count));
            through_dyn(count, items)
        })
        .peer("genawaiter", |count| {
            through_dyn(count, genawaiter_numbers(count))
        })
        .peer("fauxgen", |count| {
            through_dyn(count, pin!(fauxgen_numbers(count)))
        })
        .reference("iterator", |count| through_dyn(count, 0..count))
}

/// Feeds the numbers below `count` to `step`, which must answer each with the sum so far.
fn running_total(count: u64, mut step: impl FnMut(u64) -> Option<u64>) -> Duration {
    let watch = Stopwatch::start();
    let mut total = 0;
    for number in 0..count {
        total = step(black_box(number)).expect("the body never ends");
    }
    watch.stop(total, sum_below(count))
}

fn yielded<G: Generator<u64, Yield = u64>>(adder: Pin<&mut G>, number: u64) -> Option<u64> {
    match adder.resume(number) {
        Step::Yielded(total) => Some(total),
        Step::Complete(_) => None,
    }
}

fn two_way() -> Row {
    Row::time("two-way", "stackless coroutine: a value in, a value out")
        .target(Level)
        .ours("stackless", |count| {
            let mut adder = pin!(stackless::coroutine(async |mut y, mut total: u64| {
                loop {
                    total += y.emit(total).await;
                }
            }));
            running_total(count, |number| yielded(adder.as_mut(), number))
        })
        .peer("next-gen", |count| {
            use next_gen::prelude::*;
            #[generator(yield(u64), resume(u64) as mut total)]
            fn add() {
                loop {
                    total += yield_!(total);
                }
            }
            mk_gen!(let mut adder = add());
            running_total(count, |number| match adder.as_mut().resume(number) {
                GeneratorState::Yielded(total) => Some(total),
                GeneratorState::Returned(()) => None,
            })
        })
        .peer("genawaiter", |count| {
            // genawaiter loses the first input, which is zero here.
            genawaiter::stack::let_gen_using!(adder, |co| async move {
                let mut total: u64 = 0;
                loop {
                    total += co.yield_(total).await;
                }
            });
            running_total(count, |number: u64| match adder.resume_with(number) {
                genawaiter::GeneratorState::Yielded(total) => Some(total),
                genawaiter::GeneratorState::Complete(()) => None,
            })
        })
}

fn create() -> Row {
    /// Runs a generator of one item, `count` times over.
    fn repeat(count: u64, items_from_one: impl Fn(u64) -> usize) -> Duration {
        let watch = Stopwatch::start();
        let items = (0..count)
            .map(|_| items_from_one(black_box(1)) as u64)
            .sum();
        watch.stop(items, count)
    }
    Row::time("create", "create, run and drop a stackless generator")
        .target(Level)
        .ours("stackless", |count| {
            repeat(count, |one| {
                pin!(our_numbers(one)).iter().map(black_box).count()
            })
        })
        .peer("next-gen", |count| {
            repeat(count, |one| {
                next_gen::mk_gen!(let items = next_gen_numbers(one));
                items.into_iter().map(black_box).count()
            })
        })
        .peer("genawaiter", |count| {
            repeat(count, |one| {
                genawaiter::stack::let_gen_using!(items, |co| async move {
                    numbers!(one, item => co.yield_(item).await);
                });
                items.into_iter().map(black_box).count()
            })
        })
        .peer("fauxgen", |count| {
            repeat(count, |one| {
                pin!(fauxgen_numbers(one)).map(black_box).count()
            })
        })
}
