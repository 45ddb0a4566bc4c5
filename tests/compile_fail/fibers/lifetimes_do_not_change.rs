//! Items and inputs cannot be given other lifetimes, and a body's local cannot be emitted.

use twoply::stackful::{self, Coroutine, Scoped, Yielder};

fn shorten_input<'a>(c: Coroutine<(), &'static str>) -> Coroutine<(), &'a str> {
    c //~ lifetime may not live long enough
}

fn shorten_scoped_input<'s, 'a>(c: Scoped<'s, (), &'static str>) -> Scoped<'s, (), &'a str> {
    c //~ lifetime may not live long enough
}

fn shorten_item<'a>(y: Yielder<&'static str>) -> Yielder<&'a str> {
    y //~ lifetime may not live long enough
}

fn lengthen_input<'a>(y: Yielder<(), &'a str>) -> Yielder<(), &'static str> {
    y //~ lifetime may not live long enough
}

fn emit_a_local() {
    let body = |mut y: Yielder<&String>| {
        let local = String::new();
        y.emit(&local); //~ E0597
    };
    stackful::scoped(body, |items| items.count());
}

fn main() {}
