//! A fiber that can be forgotten must not borrow, in its body, input, item or result.

use twoply::stackful::{self, Fiber, Yielder};

fn body(text: &str) {
    std::mem::forget(Fiber::start(|| println!("{text}")));
}

fn awaitable(text: &str) {
    std::mem::forget(stackful::awaitable(|| text.len()));
}

fn input(text: &str) {
    let mut coroutine = stackful::coroutine(|_: Yielder<(), &str>, _| ());
    coroutine.resume(text);
}

fn item<'a>() {
    let _ = stackful::generator(|_: Yielder<&'a str>| ());
}

fn result<'a>() {
    let _ = stackful::awaitable(|| -> &'a str { "" });
}

fn main() {}
