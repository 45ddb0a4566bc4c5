//! The ways in which a channel or a lock can refuse.

pub(super) const CLOSED: &str = "the channel is closed";
pub(super) const EMPTY: &str = "the channel is empty";
pub(super) const ENDED: &str = "the channel is empty and closed";
const SEMAPHORE_CLOSED: &str = "the semaphore is closed";

/// The channel is closed. Holds the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

impl_format!(Debug for SendError<T>, "SendError(..)");

impl_error!(SendError<T>, "{CLOSED}");

/// A [`PollSender`](super::PollSender) or its channel is closed.
pub struct PollSendError<T>(pub(super) Option<T>);

impl<T> PollSendError<T> {
    /// The value that was not sent, if the call that failed was given one.
    pub fn into_inner(self) -> Option<T> {
        self.0
    }
}

impl_format!(Debug for PollSendError<T>, "PollSendError(..)");

impl_error!(PollSendError<T>, "{CLOSED}");

/// Why a value could not be sent at once. Holds that value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// The channel has no room.
    Full(T),
    /// The receiver has been closed or dropped.
    Closed(T),
}

impl<T> TrySendError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Full(value) | Self::Closed(value)) = self;
        value
    }

    pub(super) fn new(cause: TryAcquireError, value: T) -> Self {
        match cause {
            TryAcquireError::NoPermits => Self::Full(value),
            TryAcquireError::Closed => Self::Closed(value),
        }
    }
}

impl<T> From<SendError<T>> for TrySendError<T> {
    fn from(SendError(value): SendError<T>) -> Self {
        Self::Closed(value)
    }
}

impl_format!(Debug for TrySendError<T>, {
    Self::Full(_) => "Full(..)",
    Self::Closed(_) => "Closed(..)",
});

impl_error!(TrySendError<T>, {
    Self::Full(_) => "the channel is full",
    Self::Closed(_) => "{CLOSED}",
});

/// Why no value could be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// The channel is empty, but more may come.
    Empty,
    /// The channel is empty, and nothing more can come.
    Disconnected,
}

impl_error!(TryRecvError, {
    Self::Empty => "{EMPTY}",
    Self::Disconnected => "{ENDED}",
});

/// The semaphore is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AcquireError(pub(super) ());

impl_error!(AcquireError, "{SEMAPHORE_CLOSED}");

/// Why permits could not be taken at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryAcquireError {
    /// The semaphore is closed.
    Closed,
    /// Too few are free, or others are waiting for them.
    NoPermits,
}

impl_error!(TryAcquireError, {
    Self::Closed => "{SEMAPHORE_CLOSED}",
    Self::NoPermits => "the semaphore has too few permits",
});

/// The lock is held, or others are waiting for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TryLockError(pub(super) ());

impl_error!(TryLockError, "the lock is taken");
