use twoply::task::{fiber_scope, scope};

fn main() {
    let mut kept = None;
    fiber_scope(|scope| kept = Some(scope.spawn(async {}))); //~ E0521
    let mut kept = None;
    twoply::block_on(scope(async |scope| kept = Some(scope))); //~ lifetime may not live long enough
    fiber_scope(|scope| Some(scope.spawn(async {}))); //~ lifetime may not live long enough
    fiber_scope(|scope| drop(twoply::spawn(scope.spawn(async {})))); //~ E0521
}
