//! Closing a file on a blocking thread.

use std::fs::File;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::job::Job;
use super::order::{self, Involving};
use super::pauses::Pauses;
use crate::remote::is_blocked_with_no_thread_free;
use crate::rt::context::hold_clock;
use crate::rt::driver::Driver;
use crate::sys::file::{self as sys, FileId};

/// A call whose future was forgotten, or that stayed in the parent of a fork, never lets go of its file.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_micros(200);

/// A file that is still to be closed.
pub(super) struct Closing {
    pub(super) file: Arc<File>,
    pub(super) id: FileId,
    pub(super) is_stored: bool,
    /// Cancelled calls share the file until they end, and the close is to come after them.
    pub(super) waits: bool,
}

impl Closing {
    /// A stored file is closed in order with this thread's other changes.
    pub(super) fn start(self) -> Job<()> {
        if self.waits {
            finish_reads_unless_driven();
        }
        match (self.id, self.is_stored) {
            (id, true) => order::change_file(id, Involving::Nothing, || self.close()),
            (id, false) => Job::start(id.0, || self.close()),
        }
    }

    fn close(self) -> io::Result<()> {
        let start = Instant::now();
        // One of those calls may be queued for this very thread.
        let may_wait = || start.elapsed() < PATIENCE && !is_blocked_with_no_thread_free();
        while self.waits && Arc::strong_count(&self.file) > 1 && may_wait() {
            std::thread::sleep(PAUSE);
        }
        Arc::into_inner(self.file).map_or(Ok(()), sys::close)
    }
}

/// Waits, with no thread, until cancelled calls have let go of a stored file.
pub(super) async fn until_unshared(file: &Arc<File>) -> io::Result<()> {
    if Arc::strong_count(file) == 1 {
        return Ok(());
    }
    finish_reads_unless_driven();
    let (start, mut pauses, _hold) = (Instant::now(), Pauses::new(), hold_clock());
    while Arc::strong_count(file) > 1 {
        if start.elapsed() > PATIENCE {
            let cause = "a cancelled call still uses this file, and will close it as it ends";
            return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
        }
        poll_fn(|context| pauses.poll(context)).await?;
    }
    Ok(())
}

/// A running executor sees cancelled reads end, and must not be held up for them.
fn finish_reads_unless_driven() {
    let driver = Driver::existing().filter(|it| !it.is_driven());
    driver.inspect(|it| it.finish_abandoned_reads());
}

/// Starts the close that it is given, once it is dropped.
#[derive(Default)]
pub(super) struct Closer(pub(super) Option<Closing>);

impl Drop for Closer {
    fn drop(&mut self) {
        drop(self.0.take().map(Closing::start));
    }
}
