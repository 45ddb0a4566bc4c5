use twoply::stackless;

fn main() {
    let _ = stackless::generator(async |mut y| {
        let (first, second) = (y.emit(1), y.emit(2)); //~ E0499
        first.await;
        second.await;
    });
}
