#![deny(unused_must_use)]

use twoply::stackless;

fn main() {
    let _ = stackless::generator(async |mut y| {
        y.emit(1); //~ unused `Emit` that must be used
    });
    let _ = stackless::recursive(async |mut y| {
        y.emit(1); //~ unused implementer of `Future` that must be used
    });
}
