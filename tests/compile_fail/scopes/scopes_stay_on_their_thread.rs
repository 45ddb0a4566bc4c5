use twoply::task::{FiberScope, Scope, ScopedJoinHandle};

fn send<T: Send>() {}

fn main() {
    send::<&Scope<'_, '_>>(); //~ E0277
    send::<&FiberScope<'_, '_>>(); //~ E0277
    send::<ScopedJoinHandle<'_, ()>>(); //~ E0277
}
