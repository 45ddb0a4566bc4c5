//! A lending fiber cannot be given other lifetimes, taken out of its scope, or sent away.

use twoply::stackful::{self, Lender, Lending, ScopedLending};

fn shorten_item<'a>(y: Lender<&'static str>) -> Lender<&'a str> {
    y //~ lifetime may not live long enough
}

fn lend_a_reference_to_a_local() {
    let body = |mut y: Lender<&String>| {
        let local = String::new();
        y.lend(&&local); //~ E0597
    };
    stackful::scoped_lending(body, |items| items.next().copied());
}

fn borrow_without_a_scope(text: &str) -> Lending<str> {
    stackful::lending(move |mut y| y.lend(text)) //~ E0521
}

fn swap(body: fn(Lender<str>)) {
    stackful::scoped_lending(body, |outer| {
        stackful::scoped_lending(body, |inner| std::mem::swap(outer, inner)) //~ E0521
    });
}

fn take(items: &mut ScopedLending<'_, str>) {
    std::mem::forget(*items); //~ E0507
}

fn send(items: Lending<str>) {
    std::thread::spawn(move || drop(items)); //~ E0277
}

fn main() {}
