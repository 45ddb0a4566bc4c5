//! How a thread blocks in a build that has no runtime: it parks until it is woken.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use crate::chain::while_polling;

pub(super) fn now() -> Instant {
    Instant::now()
}

pub(super) fn block_until(poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
    let sleeper = Sleeper::new();
    let waker = Waker::from(sleeper.unparker());
    while while_polling(|| poll(&mut Context::from_waker(&waker))).is_pending() {
        sleeper.park(Duration::MAX);
    }
}

/// Not std's parking, whose token a future that blocks in its poll could take.
#[derive(Default)]
pub(super) struct Token {
    is_there: Mutex<bool>,
    arrival: Condvar,
}

pub(super) type Unparker = Arc<Token>;

impl Token {
    pub(super) fn unpark(&self) {
        *self.is_there.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.arrival.notify_one();
    }
}

impl Wake for Token {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}

pub(super) struct Sleeper(Unparker);

impl Sleeper {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn unparker(&self) -> Unparker {
        Arc::clone(&self.0)
    }

    pub(super) fn park(&self, limit: Duration) {
        let is_there = (self.0.is_there.lock()).unwrap_or_else(PoisonError::into_inner);
        let waited = (self.0.arrival).wait_timeout_while(is_there, limit, |is_there| !*is_there);
        *waited.unwrap_or_else(PoisonError::into_inner).0 = false;
    }
}
