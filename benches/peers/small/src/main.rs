//! Takes samples of the rows of `debug`, for the area that starts it.

mod debug;

fn main() {
    let served = harness::serve_parent([debug::row(), debug::fiber_row()].iter());
    assert!(served, "run `peers generators/debug` instead");
}
