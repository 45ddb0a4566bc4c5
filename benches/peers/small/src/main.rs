//! Takes samples of the `generators/debug` row, for the area that starts it.

mod debug;

fn main() {
    let served = harness::serve_parent([debug::row()].iter());
    assert!(served, "run `peers generators/debug` instead");
}
