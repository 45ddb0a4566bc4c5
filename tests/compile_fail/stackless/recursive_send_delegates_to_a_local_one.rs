use twoply::stackless;

fn main() {
    let _ = stackless::recursive_send(async |mut y| {
        let local = stackless::recursive(async |mut y| y.emit(1u8).await);
        y.delegate(local).await; //~ E0308
    });
}
