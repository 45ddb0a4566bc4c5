//! Stackless generators that consume one another, and one that is consumed from another crate.

use std::pin::pin;

use genawaiter::stack::let_gen_using;
use harness::Row;
use harness::Target::{Ahead, TimesOf};
use peers::producers::{self, next_gen as next_gen_source};
use twoply::{Generator, stackless};

use crate::items::consume;

/// A source, and a stage for each mask. The masks cancel out, so the numbers arrive as they left.
macro_rules! chain {
    ($chain:ident, $count:ident) => {
        $chain!($count, 1 2 4 7)
    };
}

macro_rules! side_by_side {
    ($count:ident, $($mask:literal)*) => {{
        let items = pin!(stackless::generator(async move |mut y| {
            numbers!($count, item => y.emit(item).await);
        }));
        $(let items = pin!(stackless::generator(async move |mut y| {
            for item in items {
                y.emit(item ^ $mask).await;
            }
        }));)*
        consume::<u64>($count, items)
    }};
}

macro_rules! nested {
    ($count:ident, $($mask:literal)*) => {{
        let items = stackless::generator(async move |mut y| {
            numbers!($count, item => y.emit(item).await);
        });
        $(let items = stackless::generator(async move |mut y| {
            for item in pin!(items) {
                y.emit(item ^ $mask).await;
            }
        });)*
        consume::<u64>($count, pin!(items))
    }};
}

macro_rules! with_genawaiter {
    ($count:ident, $($mask:literal)*) => {{
        let_gen_using!(items, |co| async move {
            numbers!($count, item => co.yield_(item).await);
        });
        $(let source = items;
        let_gen_using!(items, |co| async move {
            for item in source {
                co.yield_(item ^ $mask).await;
            }
        });)*
        consume::<u64>($count, items)
    }};
}

macro_rules! with_next_gen {
    ($count:ident, $($mask:literal)*) => {{
        next_gen::mk_gen!(let items = next_gen_source($count));
        $(next_gen::mk_gen!(let items = next_gen_stage(items, $mask));)*
        consume::<u64>($count, items)
    }};
}

#[next_gen::generator(yield(u64))]
fn next_gen_stage<I: IntoIterator<Item = u64>>(source: I, mask: u64) {
    for item in source {
        yield_!(item ^ mask);
    }
}

macro_rules! with_adapters {
    ($count:ident, $($mask:literal)*) => {
        consume($count, (0..$count)$(.map(|item| item ^ $mask))*)
    };
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::time("chain", "stackless item, through a pinned chain of five")
            .target(TimesOf(3.0, "genawaiter".into()))
            .ours("pinned side by side", |count| chain!(side_by_side, count))
            .ours("each pinned in the next", |count| chain!(nested, count))
            .peer("genawaiter", |count| chain!(with_genawaiter, count))
            .peer("next-gen", |count| chain!(with_next_gen, count))
            .reference("floor: bare `async` blocks", |count| {
                floor::chain_of_five(count)
            })
            .reference("iterators", |count| chain!(with_adapters, count)),
        Row::time("other-crate", "stackless item, from another crate")
            .target(Ahead)
            .ours("stackless", |count| {
                consume(count, pin!(producers::stackless(count)).iter())
            })
            .peer("genawaiter", |count| {
                let_gen_using!(items, |co| producers::genawaiter(co, count));
                consume::<u64>(count, items)
            })
            .peer("next-gen", |count| {
                next_gen::mk_gen!(let items = next_gen_source(count));
                consume(count, items)
            })
            .peer("fauxgen", |count| {
                consume(count, pin!(producers::fauxgen(count)))
            }),
    ]
}

/// The least that state machines which poll one another cost: no library, and no check for misuse.
mod floor {
    use std::cell::Cell;
    use std::future::poll_fn;
    use std::pin::{Pin, pin};
    use std::task::{Context, Poll, Waker};
    use std::time::Duration;
    use std::{iter, mem};

    fn pause() -> impl Future<Output = ()> {
        let mut paused = false;
        poll_fn(move |_| match mem::replace(&mut paused, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
    }

    fn items_of(mut body: Pin<&mut impl Future>, item: &Cell<u64>) -> impl Iterator<Item = u64> {
        iter::from_fn(move || {
            let poll = body.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            poll.is_pending().then(|| item.get())
        })
    }

    macro_rules! bare {
        ($count:ident, $($mask:literal)*) => {{
            let place = &Cell::new(0);
            let body = pin!(async move {
                numbers!($count, item => { place.set(item); pause().await });
            });
            $(let body = pin!(async move {
                for item in items_of(body, place) {
                    place.set(item ^ $mask);
                    pause().await;
                }
            });)*
            crate::items::consume($count, items_of(body, place))
        }};
    }

    pub fn chain_of_five(count: u64) -> Duration {
        chain!(bare, count)
    }
}
