//! The channels of [`sync`](super), under tokio's paths.

#[doc(no_inline)]
pub use super::{
    OwnedPermit, Permit, PermitIterator, Receiver, Sender, UnboundedReceiver, UnboundedSender,
    WeakSender, WeakUnboundedSender, channel, unbounded as unbounded_channel,
};

/// The channels' errors.
pub mod error {
    #[doc(no_inline)]
    pub use crate::sync::{SendError, SendTimeoutError, TryRecvError, TrySendError};
}
