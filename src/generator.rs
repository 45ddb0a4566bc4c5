//! The interface that both backends share.

use core::pin::Pin;

/// What one [`Generator::resume`] produced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<Y, R> {
    /// The body emitted an item and is suspended.
    Yielded(Y),
    /// The body returned.
    Complete(R),
}

/// Where a generator, fiber or task is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It has not started.
    Ready,
    /// Its body is executing, or has resumed something that is.
    Running,
    /// It has started, and can be resumed.
    Suspended,
    /// It returned, panicked or was cancelled.
    Finished,
}

/// A body that can be resumed step by step, on either backend.
pub trait Generator<In = ()> {
    /// The items that the body emits.
    type Yield;
    /// What the body returns.
    type Return;

    /// Runs the body until it emits an item or returns.
    ///
    /// # Panics
    ///
    /// If the body panics, or has already finished.
    fn resume(self: Pin<&mut Self>, input: In) -> Step<Self::Yield, Self::Return>;

    /// Where the body is in its life.
    fn status(&self) -> Status;
}
