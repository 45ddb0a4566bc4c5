//! How a thread blocks in a build that has the runtime: with its timers and I/O going on.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::chain::View;
use crate::executor::block_on;
use crate::rt::context::thread_driver;
use crate::rt::driver::Driver;
pub(super) use crate::rt::driver::clock::now;
pub(super) use crate::rt::park::Unparker;

/// Not generic, so that each `wait` does not bring a copy of the executor's loop.
#[track_caller]
pub(super) fn block_until(poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
    let view = View::capture();
    block_on(poll_fn(|context| view.while_polling(|| poll(context))));
}

/// The thread's driver, borrowed from whoever was running it, if anybody was.
pub(super) struct Sleeper {
    driver: Rc<Driver>,
    was_driven: bool,
}

impl Sleeper {
    pub(super) fn new() -> Self {
        let driver = thread_driver();
        let was_driven = driver.is_driven();
        driver.set_driven(true);
        Self { driver, was_driven }
    }

    pub(super) fn unparker(&self) -> Unparker {
        self.driver.unparker()
    }

    pub(super) fn park(&self, limit: Duration) {
        self.driver.park(Some(limit));
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        self.driver.set_driven(self.was_driven);
        if !self.was_driven {
            self.driver.leave();
        }
        // A park may have taken an unpark that was meant for an executor.
        self.driver.unparker().unpark();
    }
}
