//! Putting a fiber on a shared stack takes `unsafe`.

use twoply::stackful::SharedStack;

fn main() {
    let stack = SharedStack::new().unwrap();
    let _ = stack.fiber(|| ()); //~ E0133
    let _ = stack.generator(|mut y| y.emit(1)); //~ E0133
    let _ = stack.coroutine(|mut y, ()| y.emit(1)); //~ E0133
}
