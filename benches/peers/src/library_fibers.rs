//! Fibers whose bodies are compiled here, in another crate than their consumers.

use corosensei::Coroutine;
use twoply::stackful;

#[inline(never)]
pub fn stackful_numbers(count: u64) -> stackful::Generator<u64> {
    stackful::generator(move |mut y| (0..count).for_each(|number| y.emit(number)))
}

#[inline(never)]
pub fn corosensei_numbers(count: u64) -> Coroutine<(), u64, ()> {
    Coroutine::new(move |y, ()| (0..count).for_each(|number| y.suspend(number)))
}
