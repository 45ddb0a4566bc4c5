//! Stackful generators in the shapes that users write: owned items, chains, calls and libraries.

use std::hint::black_box;

use corosensei::Coroutine;
use harness::Row;
use harness::Target::Times;
use peers::library_fibers::{corosensei_numbers, stackful_numbers};
use twoply::stackful;

use crate::fibers::items_of;
use crate::items::consume;

/// Adds both libraries, which make an item of each number. The consumer gets the number back.
#[inline(always)]
fn owned<T: 'static>(
    row: Row,
    make: impl Fn(u64) -> T + Copy + 'static,
    number_in: impl Fn(&T) -> u64 + Copy + 'static,
) -> Row {
    let take = move |item: T| number_in(black_box(&item));
    row.ours("stackful", move |count| {
        let items = stackful::generator(move |mut y| (0..count).for_each(|n| y.emit(make(n))));
        consume(count, items.map(take))
    })
    .peer("corosensei", move |count| {
        let body = Coroutine::new(move |y, ()| (0..count).for_each(|n| y.suspend(make(n))));
        consume(count, items_of(body).map(take))
    })
}

fn strings(row: Row) -> Row {
    const TEXT: &str = "a short line";
    let check =
        |(number, text): (u64, String)| number + (black_box(&text).len() - TEXT.len()) as u64;
    let make = |_| String::from(black_box(TEXT));
    row.ours("stackful", move |count| {
        let items =
            stackful::generator(move |mut y| (0..count).map(make).for_each(|it| y.emit(it)));
        consume(count, (0..).zip(items).map(check))
    })
    .peer("corosensei", move |count| {
        let body = Coroutine::new(move |y, ()| (0..count).map(make).for_each(|it| y.suspend(it)));
        consume(count, (0..).zip(items_of(body)).map(check))
    })
}

/// An item with fields of several widths, as a lexer makes.
enum Token {
    Number(u64),
    Name { start: u64, length: u32, kind: u8 },
}

fn tokens(row: Row) -> Row {
    let make = |number| match number % 2 {
        0 => Token::Number(number),
        _ => Token::Name {
            start: number,
            length: 3,
            kind: 3,
        },
    };
    owned(row, make, |token| match *token {
        Token::Number(number) => number,
        Token::Name {
            start,
            length,
            kind,
        } => start + u64::from(length) - u64::from(kind),
    })
}

fn chain(row: Row) -> Row {
    fn ours(items: impl Iterator<Item = u64> + 'static) -> impl Iterator<Item = u64> {
        stackful::generator(move |mut y| items.for_each(|item| y.emit(item)))
    }
    fn theirs(items: impl Iterator<Item = u64> + 'static) -> impl Iterator<Item = u64> {
        items_of(Coroutine::new(move |y, ()| {
            items.for_each(|item| y.suspend(item))
        }))
    }
    row.ours("stackful", |count| {
        consume(count, ours(ours(ours(ours(ours(0..count))))))
    })
    .peer("corosensei", |count| {
        consume(count, theirs(theirs(theirs(theirs(theirs(0..count))))))
    })
}

fn deep(row: Row) -> Row {
    /// The work afterwards keeps the call from becoming a jump.
    #[inline(never)]
    fn call(inner: impl FnOnce()) {
        inner();
        black_box(());
    }
    row.ours("stackful", |count| {
        let items = stackful::generator(move |mut y| {
            numbers!(count, item => call(|| call(|| call(|| y.emit(item)))));
        });
        consume(count, items)
    })
    .peer("corosensei", |count| {
        let body = Coroutine::new(move |y, ()| {
            numbers!(count, item => call(|| call(|| call(|| y.suspend(item)))));
        });
        consume(count, items_of(body))
    })
}

pub fn rows() -> Vec<Row> {
    let row = |name: &str, title: &str| Row::time(name, title).target(Times(0.9));
    vec![
        strings(row("fiber-string", "stackful `String` item")),
        owned(row("fiber-box", "stackful `Box` item"), Box::new, |it| **it),
        tokens(row("fiber-enum", "stackful item of an enum with fields")),
        chain(row(
            "fiber-chain",
            "an item through a chain of five stackful generators",
        )),
        deep(row("fiber-deep", "stackful item, from three calls deep")),
        row(
            "fiber-library",
            "stackful item, from a body in another crate",
        )
        .ours("stackful", |count| consume(count, stackful_numbers(count)))
        .peer("corosensei", |count| {
            consume(count, items_of(corosensei_numbers(count)))
        }),
    ]
}
