//! Runs two fibers deep, for a debugger or a profiler to look at, and prints its own backtrace.

use std::backtrace::Backtrace;
use std::hint::black_box;

use twoply::stackful;

#[unsafe(no_mangle)]
#[inline(never)]
fn leaf_of_the_inner_fiber() -> u64 {
    println!("{}", Backtrace::force_capture());
    let mut sum = 0;
    while sum < 100_000_000 {
        sum = black_box(sum) + 1;
    }
    sum
}

#[inline(never)]
fn body_of_the_inner_fiber(yielder: &mut stackful::Yielder<u64>) {
    yielder.emit(0);
    yielder.emit(leaf_of_the_inner_fiber());
    black_box(());
}

#[inline(never)]
fn body_of_the_outer_fiber() -> u64 {
    black_box(stackful::generator(|mut y| body_of_the_inner_fiber(&mut y)).sum())
}

#[inline(never)]
fn resumer_on_the_thread() -> u64 {
    black_box(stackful::generator(|mut y| y.emit(body_of_the_outer_fiber())).sum())
}

fn main() {
    black_box(resumer_on_the_thread());
}
