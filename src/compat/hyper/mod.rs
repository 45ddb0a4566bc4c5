//! All that hyper asks of a runtime. It needs no tokio runtime.
//!
//! With this feature our streams have [`hyper::rt::Read`] and [`hyper::rt::Write`], so hyper takes
//! them as they are. [`Executor`] runs the tasks of HTTP/2, and [`Timer`] serves its timeouts:
//!
//! ```text
//! http1::Builder::new().timer(Timer).serve_connection(stream, service)
//! http2::Builder::new(Executor).timer(Timer).serve_connection(stream, service)
//! ```
//!
//! Neither the service nor its futures need be `Send`. hyper does ask that of a stream which is to
//! be upgraded, as for a WebSocket, and ours stay on their thread: accept those connections with
//! tokio's listener, under `compat::tokio::block_on`.

mod sleep;

use std::pin::Pin;
use std::time::{Duration, Instant};

use crate::time;
use sleep::SendSleep;

/// Runs hyper's background futures as tasks, by [`spawn`](crate::spawn).
///
/// Like that, it panics on a thread with no twoply executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executor;

impl<F: Future + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, future: F) {
        drop(crate::spawn(future));
    }
}

/// Gives hyper the timers of [`time`], and its clock, which a test can [pause](time::pause).
///
/// A sleep uses the thread that polls it, which must be running a twoply executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl hyper::rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep_until(time::sleep(duration).deadline().into())
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(SendSleep::until(deadline))
    }

    fn now(&self) -> Instant {
        time::now().into()
    }
}
