//! Models of what crosses threads.

#![cfg(twoply_loom)]

mod pool;
