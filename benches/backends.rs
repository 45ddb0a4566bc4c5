//! Compares the two backends.

fn main() {}
