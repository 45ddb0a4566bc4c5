//! A stream and its halves, which are the same for TCP and Unix.

/// The methods, traits and halves of `$stream`, which wraps a `Socket` of mio's stream of that name.
macro_rules! stream {
    ($stream:ident, $theirs:ty) => {
        impl $stream {
            fn new(stream: mio::net::$stream) -> std::io::Result<Self> {
                crate::net::socket::Socket::new(stream).map(Self)
            }

            /// Gives up the connection, which stays non-blocking.
            ///
            /// # Errors
            ///
            /// Only after a cancelled [`read_owned`](Self::read_owned) or `io::copy` that no read has
            /// followed: the error that it met, or the bytes that it took and the socket, in a
            /// `net::UnreadBytes`.
            pub fn into_std(self) -> std::io::Result<$theirs> {
                self.0.into_std()
            }

            /// Ends the stream in one direction or both. This does not wait.
            pub fn shutdown(&self, how: std::net::Shutdown) -> std::io::Result<()> {
                self.0.after_sends().shutdown(how)
            }

            common_options!();

            /// Borrows the two directions apart, to use them at once in one task.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf(self), WriteHalf(self))
            }

            /// Takes the two directions apart, to give them to different tasks.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let stream = std::rc::Rc::new(self);
                let write = OwnedWriteHalf {
                    stream: stream.clone(),
                    ends_stream_in: Some(crate::sys::fork::Process::current()),
                };
                (OwnedReadHalf(stream), write)
            }
        }

        #[doc = concat!("The reading half from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct ReadHalf<'a>(&'a $stream);

        #[doc = concat!("The writing half from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct WriteHalf<'a>(&'a $stream);

        #[doc = concat!("The reading half from [`", stringify!($stream), "::into_split`].")]
        #[derive(Debug)]
        pub struct OwnedReadHalf(std::rc::Rc<$stream>);

        #[doc = concat!("The writing half from [`", stringify!($stream), "::into_split`].")]
        ///
        /// Dropping it ends the stream in that direction, except in a child that was forked since.
        #[derive(Debug)]
        pub struct OwnedWriteHalf {
            stream: std::rc::Rc<$stream>,
            ends_stream_in: Option<crate::sys::fork::Process>,
        }

        /// The halves that `reunite` was given, which are of different streams.
        #[derive(Debug)]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl std::fmt::Display for ReuniteError {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("the halves are of different streams")
            }
        }

        impl std::error::Error for ReuniteError {}

        impl OwnedReadHalf {
            /// Puts the stream together again.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$stream, ReuniteError> {
                if !std::rc::Rc::ptr_eq(&self.0, &other.stream) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(std::rc::Rc::into_inner(self.0).expect("a stream has two halves"))
            }
        }

        impl OwnedWriteHalf {
            /// Puts the stream together again.
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half, but leaves the stream open until the other is dropped too.
            pub fn forget(mut self) {
                self.ends_stream_in = None;
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                if self.ends_stream_in.is_some_and(crate::sys::fork::Process::is_current) {
                    // This fails only if the connection has ended already.
                    let _ = self.stream.shutdown(std::net::Shutdown::Write);
                }
            }
        }

        impl AsRef<Self> for $stream {
            fn as_ref(&self) -> &Self {
                self
            }
        }

        stream!(@view $stream, $stream, |this| this);
        stream!(@half ReadHalf<'_>, $stream, 0);
        stream!(@half WriteHalf<'_>, $stream, 0);
        stream!(@half OwnedReadHalf, $stream, 0);
        stream!(@half OwnedWriteHalf, $stream, stream);
        from_std!($stream, $theirs, mio::net::$stream::from_std);
        handle_traits!($stream, |stream| stream.0.get());
        reading!($stream, &$stream);
        writing!($stream, &$stream);
        reading!(ReadHalf<'_>);
        reading!(OwnedReadHalf);
        writing!(WriteHalf<'_>);
        writing!(OwnedWriteHalf);
    };
    (@view $type:ty, $stream:ident, |$this:ident| $whole:expr) => {
        impl $type {
            #[inline]
            fn socket(&self) -> &crate::net::socket::Socket<mio::net::$stream> {
                let $this = self;
                &$whole.0
            }

            #[cfg(feature = "io-util")]
            pub(crate) fn direct(&self) -> &dyn crate::net::Direct {
                self.socket()
            }

            readiness!();

            /// The address of this end.
            pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
                self.socket().get().local_addr()
            }

            /// The address of the other end.
            pub fn peer_addr(&self) -> std::io::Result<SocketAddr> {
                self.socket().get().peer_addr()
            }
        }
    };
    (@half $half:ty, $stream:ident, $field:tt) => {
        stream!(@view $half, $stream, |this| this.$field);

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                &self.$field
            }
        }
    };
}
