//! Sizing a stack.

use std::hint::black_box;

use twoply::stackful::{self, Builder, Fiber};

use crate::support::assert_aborts;

const KIB: usize = 1024;

#[inline(never)]
fn below_64_kib<T>(action: impl FnOnce() -> T) -> T {
    fn descend(floor: usize, action: &mut dyn FnMut()) {
        let frame = black_box([1_u8; 512]);
        match stackful::remaining_stack().unwrap() > floor {
            true => descend(floor, action),
            false => action(),
        }
        black_box(&frame);
    }
    let (mut action, mut result) = (Some(action), None);
    let floor = stackful::remaining_stack().unwrap() - 64 * KIB;
    descend(floor, &mut || result = action.take().map(|action| action()));
    result.unwrap()
}

#[test]
fn the_remaining_stack_is_that_of_the_innermost_fiber() {
    assert_eq!(stackful::remaining_stack(), None);
    let outer = Fiber::start(|| {
        let small = Builder::new().stack_size(128 * KIB);
        let inner = small.generator(|mut y| y.emit(stackful::remaining_stack().unwrap()));
        assert!((96 * KIB..128 * KIB).contains(&inner.unwrap().next().unwrap()));
        assert!((992 * KIB..1024 * KIB).contains(&stackful::remaining_stack().unwrap()));
    });
    drop(outer);
}

#[test]
fn recursion_can_stop_short_of_an_overflow() {
    fn depth() -> usize {
        let frame = black_box([1_u8; 512]);
        match stackful::remaining_stack().unwrap() > 16 * KIB {
            true => depth() + usize::from(black_box(&frame)[0]),
            false => 0,
        }
    }
    let depths = Builder::new()
        .stack_size(256 * KIB)
        .generator(|mut y| y.emit(depth()));
    assert!(depths.unwrap().next().unwrap() > 50);
}

#[test]
fn the_high_water_mark_is_the_fiber_s_own_and_outlasts_it() {
    // This leaves a deeply used stack in the pool.
    drop(Fiber::start(|| below_64_kib(|| below_64_kib(|| ()))));
    let measured = Builder::new().measure_stack(true).generator(|mut y| {
        y.emit(stackful::high_water_mark().unwrap());
        below_64_kib(|| ());
        y.emit(stackful::high_water_mark().unwrap());
    });
    let mut marks = measured.unwrap();
    assert!(marks.next().unwrap() <= 32 * KIB);
    assert!((64 * KIB..=112 * KIB).contains(&marks.next().unwrap()));
    assert!((64 * KIB..=112 * KIB).contains(&marks.high_water_mark().unwrap()));
    assert_eq!(marks.next(), None);
    assert!((64 * KIB..=112 * KIB).contains(&marks.high_water_mark().unwrap()));
}

#[test]
fn there_is_no_high_water_mark_unless_it_is_asked_for() {
    let mut fiber = Fiber::new(|| assert_eq!(stackful::high_water_mark(), None));
    assert_eq!(fiber.high_water_mark(), None);
    fiber.resume();
    assert_eq!(fiber.high_water_mark(), None);
}

#[test]
fn a_body_that_is_larger_than_the_stack_does_not_overrun_it() {
    let drops = crate::common::Counter::default();
    let captured = (drops.guard(), [1_u8; 40 * KIB]);
    let builder = Builder::new().stack_size(32 * KIB);
    let mut fiber = builder
        .fiber(move || assert_eq!(black_box(&captured).1[0], 1))
        .unwrap();
    fiber.resume();
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_impossible_size_is_an_error_and_drops_the_body() {
    let drops = crate::common::Counter::default();
    let guard = drops.guard();
    let made = Builder::new()
        .stack_size(usize::MAX)
        .fiber(move || drop(guard));
    assert_eq!(made.unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
    assert_eq!(drops.get(), 1);
}

/// Optimised, the body's frame becomes part of the fiber's first.
#[test]
#[cfg_attr(windows, ignore = "Wine hangs on a real overflow")]
fn a_body_whose_own_frame_overflows_is_reported() {
    assert_aborts("fiber 'wide' has overflowed", || {
        let builder = Builder::new().name("wide").stack_size(32 * KIB);
        let body = || _ = black_box(&mut [0_u8; 64 * KIB]);
        builder.fiber(body).unwrap().resume();
    });
}
