//! Channels with many senders and one receiver.

mod permit;
mod receiver;
mod sender;
mod sink;
mod timeout;
mod unbounded;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::RefUnwindSafe;
use std::rc::Rc;

pub use permit::{OwnedPermit, Permit, PermitIterator};
pub use receiver::{Receiver, UnboundedReceiver};
pub use sender::{Sender, WeakSender};
pub use sink::PollSender;
pub use timeout::SendTimeoutError;
pub use unbounded::{UnboundedSender, WeakUnboundedSender};

use super::count::Count;
use super::permits::Permits;
use crate::rt::task::SoleWaiter;
use crate::rt::waiting::event::Event;

/// Makes a channel that holds up to `capacity` values. When it is full, senders wait in turn.
///
/// Memory is taken as values arrive, not in advance.
///
/// # Panics
///
/// If `capacity` is zero.
///
/// # Examples
///
/// ```
/// twoply::block_on(async {
///     let (sender, mut receiver) = twoply::sync::channel(2);
///     twoply::spawn(async move {
///         for number in 1..=4 {
///             sender.send(number).await.unwrap();
///         }
///     });
///     let mut sum = 0;
///     while let Some(number) = receiver.recv().await {
///         sum += number;
///     }
///     assert_eq!(sum, 10);
/// });
/// ```
#[track_caller]
pub fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    assert!(
        capacity > 0,
        "a channel of capacity 0 could carry nothing: ask for 1 or more"
    );
    let shared = Rc::new(Shared {
        queue: RefCell::default(),
        room: Permits::new(capacity),
        capacity,
        senders: Count::default(),
        weak_senders: Count::default(),
        reserved: Cell::new(0),
        receiver: SoleWaiter::default(),
        receiver_gone: Cell::new(false),
        on_close: Event::new(),
    });
    (Sender::counted(shared.clone()), Receiver::new(shared))
}

/// Makes a channel that only memory limits, so that sending never waits.
///
/// # Examples
///
/// ```
/// let (sender, mut receiver) = twoply::sync::unbounded();
/// sender.send("no waiting").unwrap();
/// assert_eq!(receiver.try_recv(), Ok("no waiting"));
/// ```
#[doc(alias = "unbounded_channel")]
pub fn unbounded<T>() -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    let (sender, receiver) = channel(usize::MAX);
    (UnboundedSender(sender), receiver)
}

struct Shared<T> {
    /// Never borrowed while a value is dropped or a waiter woken.
    queue: RefCell<VecDeque<T>>,
    /// Each value in the queue and each reservation holds one permit. The receiver closes it.
    room: Permits,
    capacity: usize,
    senders: Count,
    weak_senders: Count,
    /// Permits that users hold, which can still send after the channel is closed.
    reserved: Cell<usize>,
    receiver: SoleWaiter,
    receiver_gone: Cell<bool>,
    on_close: Event,
}

/// Foreign code runs only while the channel is in order, and values only move in and out.
impl<T> RefUnwindSafe for Shared<T> {}

impl<T> Shared<T> {
    /// Such a value is moved by a function of its own. Inlined, that would copy it over the stack.
    const IS_LARGE: bool = size_of::<T>() > 128;

    /// The caller has taken a permit. The value is fetched last, so that it can move straight in.
    #[inline(always)]
    fn push_with(&self, value: impl FnOnce() -> T) {
        let mut queue = self.queue.borrow_mut();
        if queue.len() == queue.capacity() {
            queue.reserve(1);
        }
        queue.push_back(value());
        drop(queue);
        self.receiver.wake();
    }

    #[inline]
    fn is_closed(&self) -> bool {
        self.senders.is_zero() || self.room.is_closed()
    }

    /// Whether no further value can arrive.
    #[inline]
    fn has_ended(&self) -> bool {
        self.is_closed() && self.reserved.get() == 0
    }

    fn wake_if_ended(&self) {
        if self.has_ended() {
            self.receiver.wake();
        }
    }
}

impl_debug!(Sender<T>);
impl_debug!(WeakSender<T>);
impl_debug!(UnboundedSender<T>);
impl_debug!(WeakUnboundedSender<T>);
impl_debug!(PollSender<T>);
impl_debug!(Permit<'a, T>);
impl_debug!(PermitIterator<'a, T>);
impl_debug!(OwnedPermit<T>);
