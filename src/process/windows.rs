//! Waiting for children, and for their pipes, on Windows.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::remote::event::{Event, Listener};
use crate::sys::process::ExitWait;

/// The poller takes only sockets, so the blocking threads serve a pipe.
pub(super) type Pipe = crate::fs::File;

pub(super) fn adopt(end: File) -> io::Result<Pipe> {
    Ok(Pipe::from_std(end))
}

pub(super) fn release(pipe: Pipe) -> io::Result<File> {
    match pin!(pipe.into_std()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => {
            let cause = "a cancelled write to this pipe is unfinished: flush before giving it up";
            Err(io::Error::new(ErrorKind::ResourceBusy, cause))
        }
    }
}

pub(super) async fn exit_of(child: &mut Child) -> io::Result<ExitStatus> {
    if let Some(status) = child.try_wait()? {
        return Ok(status);
    }
    let exit = Arc::new(Event::new());
    let mut listener = Listener::new(Arc::clone(&exit));
    let _wait = ExitWait::new(child, move || exit.raise())?;
    listener.next().await;
    child.wait()
}

/// Windows forgets a child once it has ended and its handles are closed.
pub(super) fn abandon(_: Child) {}
