//! A stackless yielder that leaves its body.

use std::cell::Cell;
use std::pin::pin;
use std::thread;

use futures::executor::block_on;
use twoply::stackless::{self, Yielder};
use twoply::{Generator, Step};

use crate::common::assert_panics;

const FOREIGN: &str = "belongs to another generator";

fn escaped_yielder<Y>() -> Yielder<Y> {
    match pin!(stackless::coroutine(async |y, ()| y)).resume(()) {
        Step::Complete(yielder) => yielder,
        Step::Yielded(_) => unreachable!(),
    }
}

/// Emits a number through `foreign` from within a generator of strings.
fn emit_among_strings(mut foreign: Yielder<usize>) {
    let strings = stackless::generator(async |_: Yielder<String>| foreign.emit(1).await);
    pin!(strings).next();
}

#[test]
fn an_escaped_yielder_panics_outside_any_generator() {
    let mut yielder = escaped_yielder();
    assert_panics("outside its generator", || block_on(yielder.emit(1)));
}

#[test]
fn an_escaped_yielder_panics_in_a_generator_of_another_type() {
    assert_panics(FOREIGN, || emit_among_strings(escaped_yielder()));
}

#[test]
fn an_outer_yielder_panics_in_a_nested_generator() {
    let mut outer = pin!(stackless::generator(async |mut outer| {
        let inner = stackless::generator(async |_: Yielder<u8>| outer.emit(1u8).await);
        pin!(inner).next();
    }));
    assert_panics(FOREIGN, || outer.next());
}

#[test]
fn swapped_yielders_panic() {
    let table = Cell::new(Some(escaped_yielder()));
    let swapping = || {
        stackless::generator(async |mine| {
            let mut theirs = table.replace(Some(mine)).unwrap();
            theirs.emit(1).await;
        })
    };
    assert_panics(FOREIGN, || pin!(swapping()).next());
    assert_panics(FOREIGN, || pin!(swapping()).next());
}

#[test]
fn the_first_yielder_of_one_thread_does_not_fit_the_first_generator_of_another() {
    let yielder = thread::spawn(escaped_yielder).join().unwrap();
    thread::spawn(|| assert_panics(FOREIGN, || emit_among_strings(yielder)))
        .join()
        .unwrap();
}

#[test]
fn a_yielder_that_comes_back_to_its_body_works() {
    let items = stackless::generator(async |y| {
        let mut y = thread::spawn(move || y).join().unwrap();
        y.emit(1).await;
    });
    assert_eq!(Vec::from_iter(items), [1]);
}
