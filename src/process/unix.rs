//! Waiting for children, and for their pipes, on Unix.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::{Child, ExitStatus};
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::fs::watcher::{self, Watching};
use crate::io::Async;
use crate::rt::context::thread_driver;
use crate::rt::driver::{Source, allows_new_system_calls};
use crate::signal::unix::{SignalKind, signal};
use crate::sys::fork::PerProcess;
use crate::sys::poll::{Direction, is_shortage, set_nonblocking};
use crate::sys::process::exit_descriptor;
use crate::time::sleep;

/// How often a child is asked about, when there is no descriptor to spare for hearing of its exit.
const PAUSE: Duration = Duration::from_millis(10);

/// How many dropped children may hold a descriptor. Their owner can do nothing to free those.
const ORPHANS_WITH_DESCRIPTORS: usize = 8;

pub(super) type Pipe = Async<File>;

pub(super) fn adopt(end: File) -> io::Result<Pipe> {
    Async::new(end)
}

pub(super) fn release(pipe: Pipe) -> io::Result<File> {
    set_nonblocking(&pipe, false)?;
    Ok(pipe.into_inner())
}

/// Reaps `child` once it ends.
pub(super) async fn exit_of(child: &mut Child) -> io::Result<ExitStatus> {
    reap(child, true).await
}

/// Hears of the exit by a descriptor if it may and can, and else by `SIGCHLD`.
async fn reap(child: &mut Child, may_take_descriptor: bool) -> io::Result<ExitStatus> {
    if let Some(status) = child.try_wait()? {
        return Ok(status);
    }
    if may_take_descriptor
        && allows_new_system_calls()
        && thread_driver().is_driven()
        && let Some(descriptor) = exit_descriptor(child)
        && let Ok(source) = Source::new(thread_driver(), descriptor)
    {
        let reap = |_: &_| child.try_wait()?.ok_or(ErrorKind::WouldBlock.into());
        match source.run(Direction::Read, reap).await {
            Err(error) if is_shortage(&error) => {}
            result => return result,
        }
    }
    let mut exits = signal(SignalKind::child());
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        match &mut exits {
            Ok(exits) => drop(exits.recv().await),
            // The watcher's clock is never paused.
            Err(_) => Watching::start(|| sleep(PAUSE))?.await,
        }
    }
}

/// Running children that nobody owns, on their way to the watcher.
fn orphans() -> MutexGuard<'static, Vec<Child>> {
    static ORPHANS: PerProcess<Mutex<Vec<Child>>> = PerProcess::new();
    ORPHANS.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has the watcher reap `child` once it ends, since its own thread may never run an executor again.
pub(super) fn abandon(child: Child) {
    // Each orphan that may hold a descriptor has a clone.
    thread_local!(static PLACES: Rc<()> = Rc::new(()));
    orphans().push(child);
    let adoption = watcher::start(async || {
        for mut child in std::mem::take(&mut *orphans()) {
            let place = PLACES.with(Rc::clone);
            let place = (Rc::strong_count(&place) - 1 <= ORPHANS_WITH_DESCRIPTORS).then_some(place);
            crate::spawn(async move { reap(&mut child, place.is_some()).await });
        }
    });
    if adoption.is_err() {
        // With no thread to be had, each orphan waits for the next to come by.
        orphans().retain_mut(|child| matches!(child.try_wait(), Ok(None)));
    }
}
