//! A scoped fiber cannot be taken out of its scope, or swapped with another's.

use twoply::stackful;

fn escape() {
    let _ = stackful::scoped(|mut y| y.emit(1), |items| items); //~ lifetime may not live long enough //~ lifetime may not live long enough
}

fn swap() {
    stackful::scoped(
        |mut y| y.emit(1),
        |outer| stackful::scoped(|mut y| y.emit(2), |inner| std::mem::swap(outer, inner)), //~ E0521 //~ E0521
    );
}

fn take() {
    stackful::scoped(|mut y| y.emit(1), |items| std::mem::forget(*items)); //~ E0507
}

fn main() {}
