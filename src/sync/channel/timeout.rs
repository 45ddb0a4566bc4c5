//! A send that gives up after a time.

use std::time::Duration;

use super::Sender;
use crate::sync::error::CLOSED;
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

impl_format!(Debug for SendTimeoutError<T>, {
    Self::Timeout(_) => "Timeout(..)",
    Self::Closed(_) => "Closed(..)",
});

impl_error!(SendTimeoutError<T>, {
    Self::Timeout(_) => "the channel had no room in time",
    Self::Closed(_) => "{CLOSED}",
});
