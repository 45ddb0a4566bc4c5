use twoply::task::{Builder, JoinSet};
use twoply::{Executor, Handle, Pool, spawn_fiber};

// The compiler reports only one such error in a function.
fn free() {
    spawn_fiber(|| async {}); //~ E0282
}

fn builder() {
    Builder::new().spawn_fiber(|| async {}); //~ E0282
}

fn executor() {
    Executor::new().spawn_fiber(async || {}); //~ E0282
}

fn set() {
    JoinSet::new().spawn_fiber(|| async {}); //~ E0282
}

fn pool() {
    Pool::new(1).spawn_fiber(|| async {}); //~ E0282
}

fn handle() {
    Handle::current().spawn_fiber(|| async {}); //~ E0282
}

#[deny(warnings)]
fn allowed<T: Default + 'static>() {
    spawn_fiber(|| ());
    spawn_fiber(|| panic!());
    spawn_fiber(T::default);
    spawn_fiber(|| Some(async {}));
}

fn main() {
    allowed::<u8>();
}
