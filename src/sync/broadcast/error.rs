//! The channel's errors.

use std::error::Error;
use std::fmt::{self, Display, Formatter};

#[doc(no_inline)]
pub use crate::sync::SendError;

/// Why a receive gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvError {
    /// Every value has been read, and every sender dropped.
    Closed,
    /// This many values made way before they were read. The oldest that is left comes next.
    Lagged(u64),
}

impl Display for RecvError {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => formatter.write_str("the channel is empty and closed"),
            Self::Lagged(missed) => write!(formatter, "the receiver fell behind by {missed}"),
        }
    }
}

impl Error for RecvError {}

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

impl Display for TryRecvError {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => formatter.write_str("the channel is empty"),
            Self::Closed => RecvError::Closed.fmt(formatter),
            Self::Lagged(missed) => RecvError::Lagged(missed).fmt(formatter),
        }
    }
}

impl Error for TryRecvError {}
