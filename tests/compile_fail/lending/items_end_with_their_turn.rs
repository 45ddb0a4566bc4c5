//! Nothing that is lent lasts past the next call, or past its generator.

use std::io::BufRead;
use std::pin::pin;

use twoply::io::ReaderFrom;
use twoply::stackful::{self, Lender, Lending, TryLending};
use twoply::stackless;

fn past_the_next_call(mut items: Lending<str>) {
    let first = items.next();
    items.next(); //~ E0499
    dbg!(first);
}

fn past_the_generator(mut items: Lending<str>) {
    let first = items.next();
    drop(items); //~ E0505
    dbg!(first);
}

fn past_the_next_fallible_call(mut items: TryLending<str, ()>) {
    let first = items.next();
    items.next(); //~ E0499
    dbg!(first);
}

fn past_the_next_scoped_call(body: fn(Lender<str>)) {
    stackful::scoped_lending(body, |items| {
        let first = items.next();
        items.next(); //~ E0499
        dbg!(first);
    });
}

fn past_the_scope(body: fn(Lender<str>)) {
    stackful::scoped_lending(body, |items| items.next()); //~ lifetime may not live long enough
}

fn past_the_fallible_scope(body: fn(Lender<str>) -> Result<(), ()>) {
    stackful::scoped_try_lending(body, |items| items.next()); //~ lifetime may not live long enough
}

fn past_the_next_stackless_call() {
    let mut items = pin!(stackless::lending(async |mut y| _ = y.lend(1).await));
    let first = items.next();
    items.next(); //~ E0499
    dbg!(first);
}

fn past_the_next_read(mut reader: ReaderFrom) {
    let first = reader.fill_buf();
    let _ = reader.fill_buf(); //~ E0499
    dbg!(&first);
}

fn main() {}
