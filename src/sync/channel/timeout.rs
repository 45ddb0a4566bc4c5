//! A send that gives up after a time.

use std::error::Error;
use std::fmt::{self, Debug, Display, Formatter};
use std::time::Duration;

use super::Sender;
use crate::sync::SendError;
use crate::time::timeout;

impl<T> Sender<T> {
    /// As [`send`](Self::send), but returns `value` if there is no room within `limit`.
    pub async fn send_timeout(&self, value: T, limit: Duration) -> Result<(), SendTimeoutError<T>> {
        match timeout(limit, self.reserve()).await {
            Ok(Ok(permit)) => {
                permit.send(value);
                Ok(())
            }
            Ok(Err(_)) => Err(SendTimeoutError::Closed(value)),
            Err(_) => Err(SendTimeoutError::Timeout(value)),
        }
    }
}

/// Why [`Sender::send_timeout`] sent nothing. Holds the value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendTimeoutError<T> {
    /// The channel had no room in time.
    Timeout(T),
    /// The receiver has been closed or dropped.
    Closed(T),
}

impl<T> SendTimeoutError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Timeout(value) | Self::Closed(value)) = self;
        value
    }
}

impl<T> Debug for SendTimeoutError<T> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Timeout(_) => "Timeout(..)",
            Self::Closed(_) => "Closed(..)",
        })
    }
}

impl<T> Display for SendTimeoutError<T> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout(_) => formatter.write_str("the channel had no room in time"),
            Self::Closed(_) => Display::fmt(&SendError(()), formatter),
        }
    }
}

impl<T> Error for SendTimeoutError<T> {}
