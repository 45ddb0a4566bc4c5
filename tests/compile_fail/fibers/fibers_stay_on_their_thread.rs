//! Nothing that can resume or suspend a fiber is `Send`.

use twoply::stackful::{Fiber, FiberFuture, Generator, NoSuspend, Scoped, Stream, Yielder};

/// Naming `check` is ambiguous for a type that is `Send`. The errors then mention no private type.
trait NotSend<Marker> {
    fn check() {}
}

impl<T> NotSend<()> for T {}
impl<T: Send> NotSend<u8> for T {}

fn main() {
    Fiber::check();
    <Generator<u8>>::check();
    <Stream<u8>>::check();
    <FiberFuture<u8>>::check();
    <Scoped<'static, u8>>::check();
    <Yielder<u8>>::check();
    <&Fiber>::check();
    <&Yielder<u8>>::check();
    NoSuspend::check();
    // Only this one fails, which shows that the check works.
    u8::check(); //~ E0283
}
