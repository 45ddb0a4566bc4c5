//! A read of a pipe, a terminal or a device, where reading takes the bytes for good.
//!
//! So nothing is read until there are bytes and a caller asks for them.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};
use std::task::{Context, Poll, ready};

#[cfg(unix)]
use super::watch::Watch;
use crate::fs::buffer::Buffer;
use crate::fs::handle::Handle;
use crate::fs::job::poll_slot;
use crate::fs::read::PendingRead;
use crate::sys::file::CURSOR;

#[derive(Default)]
pub(super) struct StreamRead {
    #[cfg(unix)]
    watch: Watch,
    fetch: Option<PendingRead>,
    pub(super) unread: RefCell<Buffer>,
}

impl StreamRead {
    #[inline]
    pub(super) fn is_under_way(&self) -> bool {
        #[cfg(unix)]
        if self.watch.is_waiting {
            return true;
        }
        self.fetch.is_some()
    }

    pub(super) fn holds_bytes(&self) -> bool {
        self.fetch.is_some() || !self.unread.borrow().is_empty()
    }

    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        while self.unread.get_mut().is_empty() {
            match ready!(poll_slot(&mut self.fetch, context)) {
                // Another reader of a non-blocking stream came first.
                Some(Err(error)) if cfg!(unix) && error.kind() == ErrorKind::WouldBlock => {}
                Some(fetched) => {
                    *self.unread.get_mut() = fetched?;
                    break;
                }
                None => {}
            }
            if let Some(result) = handle.read_in_place(target, CURSOR) {
                #[cfg(unix)]
                self.watch.stop();
                return Poll::Ready(result);
            }
            #[cfg(unix)]
            if !handle.mode.is_write_only && !crate::sys::file::reads_time_out(handle.file()) {
                ready!((self.watch).poll(
                    handle.file(),
                    crate::sys::poll::Direction::Read,
                    context
                ))?;
            }
            self.fetch = Some(handle.start_read(target.len(), |mut file, bytes| file.read(bytes)));
        }
        Poll::Ready(Ok(self.unread.get_mut().move_into(target)))
    }
}
