//! Generators as a library offers them, for a consumer in another crate.

use twoply::{Generator, stackless};

pub fn stackless(count: u64) -> impl Generator<Yield = u64, Return = ()> {
    stackless::generator(async move |mut y| {
        for item in 0..count {
            y.emit(item).await;
        }
    })
}

pub async fn genawaiter(co: genawaiter::stack::Co<'_, u64>, count: u64) {
    for item in 0..count {
        co.yield_(item).await;
    }
}

#[next_gen::generator(yield(u64))]
pub fn next_gen(count: u64) {
    for item in 0..count {
        yield_!(item);
    }
}

#[fauxgen::generator(yield = u64)]
pub fn fauxgen(count: u64) {
    for item in 0..count {
        r#yield!(item);
    }
}
