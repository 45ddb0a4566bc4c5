#![deny(unused_must_use)]

use twoply::stackless;

fn main() {
    let _ = stackless::generator(async |mut y| {
        y.emit(1);
    });
    let _ = stackless::recursive(async |mut y| {
        y.emit(1);
    });
}
