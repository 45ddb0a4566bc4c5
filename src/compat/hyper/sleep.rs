//! A sleep that is `Send` and `Sync`, as hyper demands.
//!
//! Ours is neither. So between polls it stays in a table on its thread, and hyper holds a key.
//! Polled on another thread, the sleep starts afresh there, for the same deadline.

use std::cell::RefCell;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use slab::Slab;

use crate::time::{Sleep, sleep_until};

/// The places in one thread's table whose keys were dropped out of its reach.
type Abandoned = Arc<Mutex<Vec<usize>>>;

#[derive(Default)]
struct Table {
    /// No sleep is polled or dropped while this is borrowed, since a waker may run any code.
    sleeps: RefCell<Slab<Sleep>>,
    abandoned: Abandoned,
}

thread_local! {
    static TABLE: Table = Table::default();
}

struct Key {
    index: usize,
    /// Names the table too. It is `None` once the sleep has been taken.
    home: Option<Abandoned>,
}

impl Key {
    fn keep(sleep: Sleep) -> Self {
        TABLE.with(|table| {
            let abandoned = table.abandoned.lock();
            let abandoned = mem::take(&mut *abandoned.unwrap_or_else(PoisonError::into_inner));
            for index in abandoned {
                drop(table.remove(index));
            }
            Self {
                index: table.sleeps.borrow_mut().insert(sleep),
                home: Some(table.abandoned.clone()),
            }
        })
    }

    /// The sleep, if it is on this thread. Otherwise its own thread is left to drop it.
    fn take(&mut self) -> Option<Sleep> {
        let home = self.home.take()?;
        let take = |it: &Table| Arc::ptr_eq(&it.abandoned, &home).then(|| it.remove(self.index));
        let sleep = TABLE.try_with(take).ok().flatten();
        if sleep.is_none() {
            (home.lock().unwrap_or_else(PoisonError::into_inner)).push(self.index);
        }
        sleep
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.take();
    }
}

impl Table {
    fn remove(&self, index: usize) -> Sleep {
        self.sleeps.borrow_mut().remove(index)
    }
}

pub(super) struct SendSleep {
    deadline: Instant,
    waiting: Option<Key>,
}

impl SendSleep {
    pub(super) fn until(deadline: Instant) -> Self {
        Self {
            deadline,
            waiting: None,
        }
    }
}

impl Future for SendSleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let earlier = self.waiting.as_mut().and_then(Key::take);
        let mut sleep = earlier.unwrap_or_else(|| sleep_until(self.deadline));
        let poll = Pin::new(&mut sleep).poll(context);
        self.waiting = poll.is_pending().then(|| Key::keep(sleep));
        poll
    }
}

impl hyper::rt::Sleep for SendSleep {}
