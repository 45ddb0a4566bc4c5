//! Opening a FIFO in a way that can be given up.
//!
//! A blocking open cannot be withdrawn, and would stay behind to meet the next peer. No event tells
//! that the other end has been opened, so this asks at each poll, and after each of a series of pauses.

use std::fs;
use std::future::poll_fn;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, ready};

use super::handle::Handle;
use super::pauses::Pauses;
use super::sequential::Sequential;
use super::{File, order};
use crate::sys::file::{self as sys, FileId};
use crate::sys::fork::PerProcess;
use crate::sys::poll::{Direction, probe, set_nonblocking};

pub(super) async fn open(
    options: &fs::OpenOptions,
    path: &Path,
    only_reads: bool,
) -> io::Result<File> {
    let mut pauses = Pauses::new();
    let file = loop {
        let options = options.clone();
        let attempt = move |path: &Path| {
            let end = sys::try_open_fifo(options, path)?.map(End::new);
            Ok(end.map(|end| Opening(Some(end), only_reads)))
        };
        match order::look(path, attempt).await? {
            Some(opening) => break opening,
            None => poll_fn(|context| pauses.poll(context)).await?,
        }
    };
    let End {
        file, first_byte, ..
    } = file.meet_peer(pauses).await?;
    set_nonblocking(&file, false)?;
    let sequential = first_byte.map_or_else(Sequential::default, Sequential::starting_with);
    Ok(File::from_parts(Handle::new(file), sequential))
}

struct End {
    file: fs::File,
    id: Option<FileId>,
    /// Asking whether there is a writer can take a byte.
    first_byte: Option<u8>,
}

impl End {
    fn new(file: fs::File) -> Self {
        let id = sys::describe(&file).map(|(id, _)| id);
        Self {
            file,
            id,
            first_byte: None,
        }
    }

    /// A writer has come if there is something to read, or if a read would wait for one.
    fn has_met_writer(&mut self) -> io::Result<bool> {
        if self.first_byte.is_some() || probe(&self.file, Direction::Read).is_ok() {
            return Ok(true);
        }
        let mut byte = [0];
        match self.file.read(&mut byte) {
            Ok(count) => self.first_byte = Some(byte[0]).filter(|_| count > 0),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
            Err(error) => return Err(error),
        }
        Ok(self.first_byte.is_some())
    }
}

/// Ends that a writer met just as their opens were given up. The next open of each FIFO takes over.
fn orphans() -> MutexGuard<'static, Vec<End>> {
    static ORPHANS: PerProcess<Mutex<Vec<End>>> = PerProcess::new();
    ORPHANS.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// An end that no caller has yet, and whether it has to wait for a writer.
struct Opening(Option<End>, bool);

impl Opening {
    async fn meet_peer(mut self, mut pauses: Pauses) -> io::Result<End> {
        if let (Some(end), true) = (&mut self.0, self.1) {
            poll_fn(|context| {
                let orphan = orphans().extract_if(.., |it| it.id == end.id).next();
                if let Some(orphan) = orphan {
                    *end = orphan;
                }
                while !end.has_met_writer()? {
                    ready!(pauses.poll(context))?;
                }
                Poll::Ready(io::Result::Ok(()))
            })
            .await?;
        }
        Ok(self.0.take().expect("it is taken only here"))
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        if let (Some(mut end), true) = (self.0.take(), self.1)
            && end.has_met_writer().unwrap_or(false)
        {
            orphans().push(end);
        }
    }
}
