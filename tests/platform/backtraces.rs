//! A backtrace taken on a fiber shows its frames.

use std::backtrace::Backtrace;
use std::hint::black_box;

use twoply::stackful;

/// Whether the trace goes on from a fiber to its resumer, as it does with the assembly switches.
const CROSSES_FIBERS: bool = cfg!(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(twoply_switch = "ucontext")
));

#[inline(never)]
fn leaf_of_the_inner_fiber() -> String {
    black_box(Backtrace::force_capture().to_string())
}

#[inline(never)]
fn body_of_the_outer_fiber() -> String {
    let mut inner = stackful::generator(|mut y| {
        y.emit(String::new());
        y.emit(leaf_of_the_inner_fiber());
    });
    black_box(inner.nth(1).unwrap())
}

#[inline(never)]
fn resumer_on_the_thread() -> String {
    let mut outer = stackful::generator(|mut y| y.emit(body_of_the_outer_fiber()));
    black_box(outer.next().unwrap())
}

#[test]
fn a_backtrace_shows_the_fiber_and_then_its_resumers() {
    // The second time round, the stacks are reused.
    for _ in 0..2 {
        let trace = resumer_on_the_thread();
        let place = |name| {
            trace
                .find(name)
                .unwrap_or_else(|| panic!("no {name} in\n{trace}"))
        };
        let leaf = place("leaf_of_the_inner_fiber");
        if CROSSES_FIBERS {
            assert!(leaf < place("body_of_the_outer_fiber"));
            assert!(place("body_of_the_outer_fiber") < place("resumer_on_the_thread"));
        }
    }
}
