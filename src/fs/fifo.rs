//! Opening a FIFO in a way that can be given up.
//!
//! A blocking open cannot be withdrawn, and would stay behind to meet the next peer. No event tells
//! that the other end has been opened, so this asks again after each of a series of pauses.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use super::handle::Handle;
use super::sequential::Sequential;
use super::{File, order};
use crate::sys::file as sys;
use crate::sys::poll::{Direction, probe, set_nonblocking};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

pub(super) async fn open(
    options: &fs::OpenOptions,
    path: &Path,
    only_reads: bool,
) -> io::Result<File> {
    let mut pauses = Pauses(FIRST_PAUSE);
    let file = loop {
        let options = options.clone();
        match order::look(path, move |path| sys::try_open_fifo(options, path)).await? {
            Some(file) => break file,
            None => pauses.next().await?,
        }
    };
    let mut sequential = Sequential::default();
    // A reader has been met if there is something to read, or if a read would wait for a writer.
    while only_reads && probe(&file, Direction::Read).is_err() {
        let mut byte = [0];
        match (&file).read(&mut byte) {
            Ok(0) => pauses.next().await?,
            Ok(_) => {
                sequential = Sequential::starting_with(byte[0]);
                break;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    set_nonblocking(&file, false)?;
    Ok(File::from_parts(Handle::new(file), sequential))
}

/// Taken on a blocking thread, so that they work under any executor and a paused clock.
struct Pauses(Duration);

impl Pauses {
    async fn next(&mut self) -> io::Result<()> {
        let pause = self.0;
        self.0 = LONGEST_PAUSE.min(pause * 2);
        Ok(crate::spawn_blocking(move || std::thread::sleep(pause)).await?)
    }
}
