use std::rc::Rc;

use twoply::stackless;

fn send(_: impl Send) {}

fn main() {
    send(stackless::recursive(async |mut y| y.emit(1u8).await));

    let _ = stackless::recursive_send(async |mut y| {
        let shared = Rc::new(1u8);
        y.emit(*shared).await;
    });

    let _ = stackless::recursive_send(async |mut y| {
        let local = stackless::recursive(async |mut y| y.emit(1u8).await);
        y.delegate(local).await;
    });
}
