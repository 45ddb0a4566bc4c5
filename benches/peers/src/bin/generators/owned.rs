//! Stackless items that own something, or may be errors.

use std::hint::black_box;
use std::io;
use std::pin::pin;
use std::time::Duration;

use genawaiter::stack::let_gen_using;
use harness::Target::{Ahead, Level};
use harness::{Row, sum_below};
use twoply::{Generator, stackless};

use crate::items::{Item, consume};
use crate::pinned;

/// An item with an allocation, as a `String` has.
struct Label(Vec<u64>);

macro_rules! labels {
    ($count:expr, $item:ident => $emit:expr) => {
        for number in 0..$count {
            let $item = Label(vec![number]);
            $emit;
        }
    };
}

impl Item for Label {
    #[inline(always)]
    fn weight(&self) -> u64 {
        black_box(self.0.as_slice())[0]
    }

    fn expected(count: u64) -> u64 {
        sum_below(count)
    }
}

/// Stands for a call that may fail, and never does.
#[inline(always)]
fn parse(number: u64) -> io::Result<u64> {
    match black_box(true) {
        true => Ok(number),
        false => Err(io::ErrorKind::InvalidData.into()),
    }
}

macro_rules! results {
    ($count:expr, $item:ident => $emit:expr) => {
        for number in 0..$count {
            let $item = parse(number);
            $emit;
        }
    };
}

impl Item for io::Result<u64> {
    #[inline(always)]
    fn weight(&self) -> u64 {
        self.as_ref().map_or(0, u64::weight)
    }

    fn expected(count: u64) -> u64 {
        sum_below(count)
    }
}

fn through_dyn(count: u64, items: impl IntoIterator<Item = Label>) -> Duration {
    let items: &mut dyn Iterator<Item = Label> = &mut items.into_iter();
    consume(count, black_box(items))
}

pub fn rows() -> Vec<Row> {
    let owned = Row::time("owned", "stackless item that owns a `Vec`");
    let result = Row::time("result", "stackless item that is an `io::Result`");
    vec![
        pinned!(owned, labels, Label)
            .reference("iterator", |count| {
                consume(count, (0..count).map(|number| Label(vec![number])))
            })
            .target(Ahead),
        Row::time("owned-dyn", "the same, through `dyn`")
            .target(Level)
            .ours("stackless", |count| {
                let items = stackless::generator(async move |mut y| {
                    labels!(count, item => y.emit(item).await);
                });
                consume::<Label>(count, black_box(items.boxed_local()))
            })
            .peer("genawaiter", |count| {
                let_gen_using!(items, |co| async move {
                    labels!(count, item => co.yield_(item).await);
                });
                through_dyn(count, items)
            })
            .peer("next-gen", |count| {
                #[next_gen::generator(yield(Label))]
                fn produce(count: u64) {
                    labels!(count, item => yield_!(item));
                }
                next_gen::mk_gen!(let items = produce(count));
                through_dyn(count, items)
            }),
        pinned!(result, results, io::Result<u64>)
            .ours("`try_generator`", |count| {
                let items = stackless::try_generator(async move |mut y| {
                    results!(count, item => y.emit(item?).await);
                    io::Result::Ok(())
                });
                consume(count, pin!(items))
            })
            .target(Ahead),
    ]
}
