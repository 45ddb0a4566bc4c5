//! `task::scope` and `task::fiber_scope`.

#[path = "../common/mod.rs"]
mod common;

mod attacks;
mod borrowing;
mod cancellation;
mod diagnosis;
mod fairness;
mod panics;
mod scale;
mod support;
mod wakers;
