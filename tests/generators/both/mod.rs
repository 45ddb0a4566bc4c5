//! One suite, compiled once for each backend.
//!
//! Its bodies are written with `body!`, `emit!`, `wait!` and `awaitable!`, which hide the only
//! differences: `async` and `.await`.

#![allow(clippy::duplicate_mod, reason = "the suite is meant to run twice")]

#[path = "."]
mod stackless {
    use twoply::stackless as backend;

    macro_rules! body {
        ($($closure:tt)*) => { async move $($closure)* };
    }
    macro_rules! emit {
        ($yielder:expr, $item:expr) => {
            $yielder.emit($item).await
        };
    }
    macro_rules! wait {
        ($future:expr) => {
            $future.await
        };
    }
    macro_rules! awaitable {
        ($block:block) => {
            async move { $block }
        };
    }

    mod awaitables;
    mod coroutines;
    mod fallible;
    mod generators;
    mod streams;
}

#[path = "."]
mod stackful {
    use twoply::stackful as backend;

    macro_rules! body {
        ($($closure:tt)*) => { move $($closure)* };
    }
    macro_rules! emit {
        ($yielder:expr, $item:expr) => {
            $yielder.emit($item)
        };
    }
    macro_rules! wait {
        ($future:expr) => {
            twoply::Awaitable::wait($future)
        };
    }
    macro_rules! awaitable {
        ($block:block) => {
            twoply::stackful::awaitable(move || $block)
        };
    }

    mod awaitables;
    mod coroutines;
    mod fallible;
    mod generators;
    mod streams;
}

fn on_tokio<F: Future>(future: F) -> F::Output {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().build().unwrap().block_on(future)
}
