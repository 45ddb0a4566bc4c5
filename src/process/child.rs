//! A child process, from its start until it is reaped.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::process::{self, ExitStatus, Output};

use super::output::read_both;
use super::{ChildStderr, ChildStdin, ChildStdout, platform};
use crate::rt::context::thread_driver;
use crate::rt::task::poll_budget;
use crate::sys::fork::Process;

/// A child process, made by [`Command::spawn`](super::Command::spawn).
///
/// Dropping it leaves the child running, unless [`kill_on_drop`](super::Command::kill_on_drop) was
/// set. Either way the child is reaped as it ends, whether or not an executor is running.
#[derive(Debug)]
pub struct Child {
    life: Life,
    /// The pipe to the child's standard input, if one was asked for.
    pub stdin: Option<ChildStdin>,
    /// The pipe from the child's standard output, if one was asked for.
    pub stdout: Option<ChildStdout>,
    /// The pipe from the child's standard error, if one was asked for.
    pub stderr: Option<ChildStderr>,
}

/// Apart from `Child`, since a destructor there would forbid moving the pipes out.
#[derive(Debug)]
struct Life {
    /// It is absent only during the drop.
    child: Option<process::Child>,
    is_reaped: bool,
    kill_on_drop: bool,
    parent: Process,
}

impl Life {
    fn child(&mut self) -> io::Result<&mut process::Child> {
        if !self.is_reaped && !self.parent.is_current() {
            let cause = "this child was started before a fork, so only its parent can use it";
            return Err(io::Error::other(cause));
        }
        Ok(self.child.as_mut().expect("present until the drop"))
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        // After an error somebody else has reaped the child, and its id may be another's.
        if let Ok(Ok(None)) = self.child().map(process::Child::try_wait)
            && let Some(mut child) = self.child.take()
        {
            if self.kill_on_drop {
                let _ = child.kill();
            }
            platform::abandon(child);
        }
    }
}

impl Child {
    pub(super) fn new(mut child: process::Child, kill_on_drop: bool) -> io::Result<Self> {
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        // A caller who is told that the spawn failed expects no child to be running.
        let mut life = Life {
            child: Some(child),
            is_reaped: false,
            kill_on_drop: true,
            parent: Process::current(),
        };
        let stdin = stdin.map(ChildStdin::from_std).transpose()?;
        let stdout = stdout.map(ChildStdout::from_std).transpose()?;
        let stderr = stderr.map(ChildStderr::from_std).transpose()?;
        life.kill_on_drop = kill_on_drop;
        Ok(Self {
            life,
            stdin,
            stdout,
            stderr,
        })
    }

    fn running(&self) -> Option<&process::Child> {
        self.life.child.as_ref().filter(|_| !self.life.is_reaped)
    }

    /// The child's process id, until a wait has seen it end and so freed the id for another.
    pub fn id(&self) -> Option<u32> {
        self.running().map(process::Child::id)
    }

    /// The child's handle, until a wait has seen it end.
    #[cfg(windows)]
    pub fn raw_handle(&self) -> Option<std::os::windows::io::RawHandle> {
        (self.running()).map(std::os::windows::io::AsRawHandle::as_raw_handle)
    }

    /// Has the system kill the child, and does not wait. It succeeds if the child has ended already.
    pub fn start_kill(&mut self) -> io::Result<()> {
        match self.try_wait()? {
            Some(_) => Ok(()),
            None => self.life.child()?.kill(),
        }
    }

    /// Kills the child, by `SIGKILL` on Unix, and waits for it to end. Its own children run on.
    ///
    /// # Cancelling
    ///
    /// From the first poll on, the child is killed all the same.
    pub async fn kill(&mut self) -> io::Result<()> {
        self.start_kill()?;
        self.wait().await.map(drop)
    }

    /// How the child ended, if it has.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.life.child()?.try_wait()?;
        self.life.is_reaped = status.is_some();
        Ok(status)
    }

    /// Waits for the child to end. Later calls give the same status.
    ///
    /// It first closes [`stdin`](Self::stdin), so that a child which reads to the end can finish; take
    /// that out to keep it open. A paused clock does not jump while this waits.
    ///
    /// # Cancelling
    ///
    /// Loses nothing, and leaves the child running.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        poll_fn(|context| poll_budget(context)).await;
        let status = as_job(platform::exit_of(self.life.child()?)).await?;
        self.life.is_reaped = true;
        Ok(status)
    }

    /// Closes [`stdin`](Self::stdin), reads the other two pipes to their ends, and waits for the child.
    ///
    /// # Cancelling
    ///
    /// Drops the child, and what has been read.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        self.stdin = None;
        let [stdout, stderr] = as_job(read_both(self.stdout.take(), self.stderr.take())).await?;
        let status = self.wait().await?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    }
}

/// Waits as for a job on another thread: a paused clock does not jump, and clean-up may block.
async fn as_job<T>(future: impl Future<Output = T>) -> T {
    let (_hold, mut future) = (thread_driver().hold_clock_for_a_while(), pin!(future));
    poll_fn(|context| {
        let poll = future.as_mut().poll(context);
        if poll.is_pending() {
            crate::wait_notes::note_job();
        }
        poll
    })
    .await
}
