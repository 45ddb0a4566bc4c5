//! Standard output and standard error, each a `File` that writes under std's lock.

use std::io;
#[cfg(windows)]
use std::os::windows::io::AsHandle;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncWrite;

use crate::fs::{File, Standard};

/// The process's standard output, made by [`stdout`].
///
/// A write completes only when the operating system has the bytes. So it keeps its order with
/// `print!` and with other handles, and there is nothing to flush before a drop or an exit. Each write
/// is a trip to another thread: gather small ones in a [`BufWriter`](futures_util::io::BufWriter).
///
/// Closing it only flushes.
///
/// # Cancelling
///
/// As with a [`File`], a write that has begun is finished, and this handle's next write of the same
/// bytes resumes it and repeats nothing.
pub struct Stdout(Option<File>);

/// The process's standard error, made by [`stderr`]. It behaves as [`Stdout`] does.
pub struct Stderr(Option<File>);

/// A handle on standard output, for writing without blocking the thread.
///
/// ```
/// use twoply::prelude::*;
///
/// twoply::io::stdout().write_all(b"hello\n").wait()?;
/// # std::io::Result::Ok(())
/// ```
pub fn stdout() -> Stdout {
    Stdout(None)
}

/// A handle on standard error, for writing without blocking the thread.
pub fn stderr() -> Stderr {
    Stderr(None)
}

macro_rules! writing {
    ($type:ident, $std:path, $std_type:ty, $stream:expr) => {
        super::standard_stream!($type, $std, $std_type);

        impl AsyncWrite for $type {
            fn poll_write(
                mut self: Pin<&mut Self>,
                context: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                if self.0.is_none() {
                    #[cfg(unix)]
                    let file = crate::sys::file::standard_output(&*self)?;
                    #[cfg(windows)]
                    let file = std::fs::File::from(self.as_handle().try_clone_to_owned()?).into();
                    self.0 = Some(File::standard(file, $stream));
                }
                Pin::new(self.0.as_mut().expect("just made")).poll_write(context, bytes)
            }

            fn poll_flush(
                mut self: Pin<&mut Self>,
                context: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                (self.0.as_mut()).map_or(Poll::Ready(Ok(())), |it| Pin::new(it).poll_flush(context))
            }

            fn poll_close(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(context)
            }
        }
    };
}

writing!(Stdout, io::stdout, io::Stdout, Standard::Output);
writing!(Stderr, io::stderr, io::Stderr, Standard::Error);
