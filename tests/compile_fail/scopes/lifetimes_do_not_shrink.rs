use twoply::task::{FiberScope, Scope, fiber_scope};

fn shorten<'short, 'long: 'short>(it: &'long Scope<'long, 'long>) -> &'short Scope<'short, 'long> {
    it //~ lifetime may not live long enough
}

fn shorten_fibers<'short, 'long: 'short>(
    it: &'long FiberScope<'long, 'long>,
) -> &'short FiberScope<'short, 'long> {
    it //~ lifetime may not live long enough
}

fn main() {
    let mut number = 0;
    fiber_scope(|scope| {
        scope.spawn_fiber(|| number += 1);
        scope.spawn_fiber(|| number += 1); //~ E0499
    });
}
