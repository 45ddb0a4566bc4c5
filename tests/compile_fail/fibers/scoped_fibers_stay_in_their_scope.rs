//! A scoped fiber cannot be taken out of its scope, or swapped with another's.

use twoply::stackful;

fn escape() {
    let _ = stackful::scoped(|mut y| y.emit(1), |items| items);
}

fn swap() {
    stackful::scoped(
        |mut y| y.emit(1),
        |outer| stackful::scoped(|mut y| y.emit(2), |inner| std::mem::swap(outer, inner)),
    );
}

fn take() {
    stackful::scoped(|mut y| y.emit(1), |items| std::mem::forget(*items));
}

fn main() {}
