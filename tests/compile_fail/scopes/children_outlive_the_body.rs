use twoply::task::{fiber_scope, scope};

fn main() {
    twoply::block_on(scope(async |scope| {
        let local = 1;
        scope.spawn(async { local + 1 }); //~ E0373
    }));
    fiber_scope(|scope| {
        let local = 1;
        scope.spawn_fiber(|| local + 1); //~ E0373
    });
    fiber_scope(|outer| {
        fiber_scope(|inner| {
            outer.spawn_fiber(move || drop(inner.spawn(async {}))); //~ E0521
        });
    });
}
