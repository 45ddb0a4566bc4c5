fn main() {
    let executor = twoply::Executor::new();
    let text = String::new();
    executor.spawn(async { text.len() }); //~ E0373
}
