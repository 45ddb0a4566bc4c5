use twoply::task::scope;

fn main() {
    let text = String::new();
    let text = &text; //~ E0597
    twoply::block_on(scope(async move |scope| {
        scope.spawn_fiber(move || text.len());
    }));
}
