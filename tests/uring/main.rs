//! io_uring: operations that are given up, and kernels that refuse.
//!
//! Where there is no ring the same tests run on readiness. Setting `TWOPLY_TEST_EXPECT_RING` makes
//! that a failure.

#![cfg(twoply_ring)]

#[path = "../common/mod.rs"]
mod common;
#[path = "../net/support.rs"]
mod support;

mod abandoned;
mod choice;
mod files;
