fn main() {
    let executor = twoply::Executor::new();
    let handle = executor.spawn(async {});
    std::thread::spawn(move || handle.abort());
}
