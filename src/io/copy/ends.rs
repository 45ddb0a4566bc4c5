//! What a copy can do with one of this crate's own readers or writers, beyond their traits.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

#[cfg(target_os = "linux")]
use std::os::fd::BorrowedFd;

use crate::fs::File;
use crate::net;
#[cfg(target_os = "linux")]
use crate::sys::poll::Direction;

/// How the kernel can reach an end just now.
#[cfg(target_os = "linux")]
pub(super) enum Route<'a> {
    Stream(BorrowedFd<'a>),
    File(&'a mut File),
    /// The end holds bytes of its own, which come first.
    NotYet,
}

/// Each method that a wrapper does not have goes to its `inner` end.
pub(super) trait End {
    fn inner(&mut self) -> Option<&mut dyn End> {
        None
    }

    #[cfg(target_os = "linux")]
    fn route(&mut self, direction: Direction) -> Route<'_> {
        self.inner().map_or(Route::NotYet, |it| it.route(direction))
    }

    /// How many more bytes may be read, where that is limited.
    fn limit(&mut self) -> u64 {
        self.inner().map_or(u64::MAX, End::limit)
    }

    /// Hears that the kernel has taken bytes by the route.
    fn note_taken(&mut self, count: usize) {
        if let Some(inner) = self.inner() {
            inner.note_taken(count);
        }
    }

    /// Takes back the last bytes that were read, for the next read to give again. Says if it could.
    fn put_back(&mut self, bytes: &[u8]) -> bool {
        self.inner().is_some_and(|it| it.put_back(bytes))
    }

    /// A file goes on with a write that it has left pending, which no other end does.
    fn as_file(&mut self) -> Option<&mut File> {
        self.inner()?.as_file()
    }
}

impl End for File {
    #[cfg(target_os = "linux")]
    fn route(&mut self, _: Direction) -> Route<'_> {
        Route::File(self)
    }

    fn put_back(&mut self, bytes: &[u8]) -> bool {
        File::put_back(self, bytes.len())
    }

    fn as_file(&mut self) -> Option<&mut File> {
        Some(self)
    }
}

macro_rules! streams {
    ($($type:ty),+) => {$(
        impl End for $type {
            #[cfg(target_os = "linux")]
            fn route(&mut self, direction: Direction) -> Route<'_> {
                self.direct().descriptor(direction).map_or(Route::NotYet, Route::Stream)
            }

            fn put_back(&mut self, bytes: &[u8]) -> bool {
                self.direct().put_back(bytes)
            }
        }
    )+};
    ($stream:ident in $halves:ident) => {
        streams!(net::$stream, &net::$stream, net::$halves::ReadHalf<'_>, net::$halves::WriteHalf<'_>);
        streams!(net::$halves::OwnedReadHalf, net::$halves::OwnedWriteHalf);
    };
}

streams!(TcpStream in tcp);
#[cfg(unix)]
streams!(UnixStream in unix);
#[cfg(unix)]
streams!(net::unix::pipe::Receiver, net::unix::pipe::Sender);

macro_rules! pointers {
    ($($type:ty),+) => {$(
        impl<T: End> End for $type {
            fn inner(&mut self) -> Option<&mut dyn End> {
                Some(&mut **self)
            }
        }
    )+};
}

pointers!(&mut T, Box<T>);

#[cfg(feature = "futures-util")]
mod adapters {
    use std::pin::Pin;

    use futures_io::{AsyncBufRead, AsyncRead};
    use futures_util::io::{BufReader, Take};

    use super::*;

    impl<T: End + AsyncRead> End for Take<T> {
        fn inner(&mut self) -> Option<&mut dyn End> {
            Some(self.get_mut())
        }

        fn limit(&mut self) -> u64 {
            Take::limit(self).min(End::limit(self.get_mut()))
        }

        fn note_taken(&mut self, count: usize) {
            self.set_limit(Take::limit(self) - count as u64);
            self.get_mut().note_taken(count);
        }

        fn put_back(&mut self, bytes: &[u8]) -> bool {
            let is_back = self.get_mut().put_back(bytes);
            if is_back {
                self.set_limit(Take::limit(self) + bytes.len() as u64);
            }
            is_back
        }
    }

    impl<T: End + AsyncRead + Unpin> End for BufReader<T> {
        fn inner(&mut self) -> Option<&mut dyn End> {
            Some(self.get_mut())
        }

        #[cfg(target_os = "linux")]
        fn route(&mut self, direction: Direction) -> Route<'_> {
            match self.buffer() {
                [] => self.get_mut().route(direction),
                _ => Route::NotYet,
            }
        }

        fn put_back(&mut self, bytes: &[u8]) -> bool {
            // There is no way into the buffer, so what it holds goes back too.
            let all = [bytes, self.buffer()].concat();
            let is_back = self.get_mut().put_back(&all);
            if is_back {
                Pin::new(self).consume(all.len() - bytes.len());
            }
            is_back
        }
    }
}
