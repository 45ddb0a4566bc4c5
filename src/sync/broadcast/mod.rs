//! A channel in which every receiver gets every value.
//!
//! Sending never waits. When the channel is full, the oldest value makes way, and a receiver that
//! had not read it is told how many it [missed](error::RecvError::Lagged).
//!
//! ```
//! use twoply::sync::broadcast::{self, error::RecvError};
//!
//! twoply::block_on(async {
//!     let (sender, mut quick) = broadcast::channel(2);
//!     let mut slow = sender.subscribe();
//!     for number in 1..=3 {
//!         sender.send(number).unwrap();
//!         assert_eq!(quick.recv().await, Ok(number));
//!     }
//!     assert_eq!(slow.recv().await, Err(RecvError::Lagged(1)));
//!     assert_eq!(slow.recv().await, Ok(2));
//! });
//! ```

pub mod error;
mod receiver;
mod ring;
mod sender;

pub use receiver::Receiver;
pub use sender::{Sender, WeakSender};

use super::count::Count;
use crate::rt::waiting::event::Event;
use ring::Ring;

/// Makes a channel that keeps the latest `capacity` values, rounded up to a power of two.
///
/// Memory is taken as values arrive, not in advance.
///
/// # Panics
///
/// If `capacity` is zero, or over `usize::MAX / 2`.
#[track_caller]
pub fn channel<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(capacity);
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct Shared<T> {
    ring: Ring<T>,
    senders: Count,
    weak_senders: Count,
    receivers: Count,
    /// A value has been sent, or the last sender has gone.
    on_send: Event,
    /// The last receiver has gone.
    on_close: Event,
}

impl_debug!(Sender<T>);
impl_debug!(WeakSender<T>);
impl_debug!(Receiver<T>);
