//! The channel's errors.

#[doc(no_inline)]
pub use crate::sync::SendError;
use crate::sync::error::{EMPTY, ENDED};

const LAGGED: &str = "the receiver fell behind by";

/// Why a receive gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvError {
    /// Every value has been read, and every sender dropped.
    Closed,
    /// This many values made way before they were read. The oldest that is left comes next.
    Lagged(u64),
}

impl_error!(RecvError, {
    Self::Closed => "{ENDED}",
    Self::Lagged(missed) => "{LAGGED} {missed}",
});

/// Why no value could be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// Every value has been read, but more may come.
    Empty,
    /// As [`RecvError::Closed`].
    Closed,
    /// As [`RecvError::Lagged`].
    Lagged(u64),
}

impl_error!(TryRecvError, {
    Self::Empty => "{EMPTY}",
    Self::Closed => "{ENDED}",
    Self::Lagged(missed) => "{LAGGED} {missed}",
});
