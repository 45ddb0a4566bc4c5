//! What tokio waits for on behalf of twoply's driver.

use std::io;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::time::{Sleep, sleep};

use crate::rt::driver::Driver;

pub(super) struct Events<'a> {
    #[cfg(unix)]
    poller: tokio::io::unix::AsyncFd<std::os::fd::BorrowedFd<'a>>,
    #[cfg(not(unix))]
    poller: std::marker::PhantomData<&'a Driver>,
    timer: Option<Pin<Box<Sleep>>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(
        #[cfg_attr(not(unix), expect(unused))] driver: &'a Driver,
    ) -> io::Result<Self> {
        Ok(Self {
            // The deprecation is about types that can close their descriptor, and a borrow cannot.
            #[cfg(unix)]
            #[allow(deprecated)]
            poller: tokio::io::unix::AsyncFd::with_interest(
                driver.watch_fd()?,
                tokio::io::Interest::READABLE,
            )?,
            #[cfg(not(unix))]
            poller: std::marker::PhantomData,
            timer: None,
        })
    }

    /// Says whether the poller has had events since the last call, and waits for its next.
    #[cfg(unix)]
    pub(super) fn may_have_io(&self, context: &mut Context<'_>) -> bool {
        let mut has_events = false;
        while let std::task::Poll::Ready(Ok(mut ready)) = self.poller.poll_read_ready(context) {
            ready.clear_ready();
            has_events = true;
        }
        has_events
    }

    /// A completion port cannot be watched from another.
    #[cfg(not(unix))]
    pub(super) fn may_have_io(&self, _: &mut Context<'_>) -> bool {
        true
    }

    #[inline]
    pub(super) fn wake_after(&mut self, delay: Option<Duration>, waker: &Waker) {
        self.timer = delay.map(|delay| Box::pin(sleep(delay)));
        if let Some(timer) = &mut self.timer
            && timer
                .as_mut()
                .poll(&mut Context::from_waker(waker))
                .is_ready()
        {
            waker.wake_by_ref();
        }
    }
}
