//! A fiber that can be forgotten must not borrow, in its body, input, item or result.

use twoply::stackful::{self, Fiber, Yielder};

fn body(text: &str) {
    std::mem::forget(Fiber::start(|| println!("{text}"))); //~ E0521 //~ E0373
}

fn awaitable(text: &str) {
    std::mem::forget(stackful::awaitable(|| text.len())); //~ E0521
}

fn input(text: &str) {
    let mut coroutine = stackful::coroutine(|_: Yielder<(), &str>, _| ()); //~ lifetime may not live long enough
    coroutine.resume(text);
}

fn item<'a>() {
    let _ = stackful::generator(|_: Yielder<&'a str>| ()); //~ lifetime may not live long enough
}

fn result<'a>() {
    let _ = stackful::awaitable(|| -> &'a str { "" }); //~ lifetime may not live long enough
}

fn main() {}
