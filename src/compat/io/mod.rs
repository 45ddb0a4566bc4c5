//! Which of our types have the I/O traits of tokio and hyper: all that have those of futures.

#[macro_use]
mod macros;
// Only sockets fill memory that has not been initialised.
#[cfg_attr(not(feature = "net"), allow(dead_code))]
mod buffer;

use std::io;
#[cfg(unix)]
use std::os::fd::AsFd;
use std::pin::Pin;
use std::task::{Context, Poll};

#[cfg(feature = "fs")]
use crate::fs::File;
#[cfg(unix)]
use crate::io::Async;
use crate::io::{ReadAhead, ReaderFrom};

/// The stream of a module of `net`, and its halves.
#[cfg(feature = "net")]
macro_rules! sockets {
    ($stream:ty, $halves:ident) => {
        reads!([] $stream, read_uninit);
        reads!([] &$stream, read_uninit);
        reads!([] crate::net::$halves::ReadHalf<'_>, read_uninit);
        reads!([] crate::net::$halves::OwnedReadHalf, read_uninit);
        writes!([] $stream, vectored: true);
        writes!([] &$stream, vectored: true);
        writes!([] crate::net::$halves::WriteHalf<'_>, vectored: true);
        writes!([] crate::net::$halves::OwnedWriteHalf, vectored: true);
    };
}

#[cfg(feature = "net")]
sockets!(crate::net::TcpStream, tcp);
#[cfg(all(unix, feature = "net"))]
sockets!(crate::net::UnixStream, unix);
#[cfg(all(unix, feature = "net"))]
const _: () = {
    reads!([] crate::net::unix::pipe::Receiver, read_initialised);
    writes!([] crate::net::unix::pipe::Sender, vectored: true);
};

// Stable Rust cannot ask whether the object inside these gathers its writes.
#[cfg(unix)]
const _: () = {
    reads!([T: AsFd] Async<T>, read_initialised);
    reads!([T: AsFd] &Async<T>, read_initialised);
    writes!([T: AsFd] Async<T>, vectored: false);
    writes!([T: AsFd] &Async<T>, vectored: false);
};
reads!([T] ReadAhead<T>, read_initialised);
writes!([T] ReadAhead<T>, vectored: false);
buffers!([T] ReadAhead<T>);
reads!([] ReaderFrom, read_initialised);

#[cfg(feature = "fs")]
const _: () = {
    reads!([] File, read_initialised);
    writes!([] File, vectored: true);
};

#[cfg(feature = "io-std")]
const _: () = {
    reads!([] crate::io::Stdin, read_initialised);
    writes!([] crate::io::Stdout, vectored: false);
    writes!([] crate::io::Stderr, vectored: false);
};

#[cfg(feature = "process")]
const _: () = {
    reads!([] crate::process::ChildStdout, read_initialised);
    reads!([] crate::process::ChildStderr, read_initialised);
    writes!([] crate::process::ChildStdin, vectored: true);
};

/// A seek that has been started is made before the next read, write or seek, of either family.
#[cfg(all(feature = "fs", feature = "tokio"))]
impl tokio::io::AsyncSeek for File {
    fn start_seek(mut self: Pin<&mut Self>, target: io::SeekFrom) -> io::Result<()> {
        if self.started_seek.is_some() {
            let cure = "a seek is under way: call `poll_complete` before `start_seek`";
            return Err(io::Error::other(cure));
        }
        self.started_seek = Some(target);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<u64>> {
        self.poll_started_seek(context)
    }
}
