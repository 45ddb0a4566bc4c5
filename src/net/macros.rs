//! The methods and traits that several socket types have in common.

/// `Debug` and the system's handle traits, by way of the object that `$inner` names.
macro_rules! handle_traits {
    ($type:ty, |$this:ident| $inner:expr) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                std::fmt::Debug::fmt($inner, formatter)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let $this = self;
                std::os::fd::AsFd::as_fd($inner)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                let $this = self;
                std::os::fd::AsRawFd::as_raw_fd($inner)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $type {
            fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
                let $this = self;
                std::os::windows::io::AsSocket::as_socket($inner)
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawSocket for $type {
            fn as_raw_socket(&self) -> std::os::windows::io::RawSocket {
                let $this = self;
                std::os::windows::io::AsRawSocket::as_raw_socket($inner)
            }
        }
    };
}

/// `from_std` and `TryFrom`, for a type whose `new` takes what `$wrap` makes of std's socket.
macro_rules! from_std {
    ($type:ty, $theirs:ty, $wrap:expr) => {
        impl $type {
            /// Adopts a socket of std's on this thread, and makes it non-blocking.
            pub fn from_std(socket: $theirs) -> std::io::Result<Self> {
                socket.set_nonblocking(true)?;
                Self::new($wrap(socket))
            }
        }

        /// Does what [`from_std`](Self::from_std) does.
        impl TryFrom<$theirs> for $type {
            type Error = std::io::Error;

            fn try_from(socket: $theirs) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }
    };
}

/// Methods that are socket2's of the same name, or of the name given.
macro_rules! options {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty $(= $theirs:ident)?;
    )+) => {$(
        $(#[$attribute])*
        pub fn $name(&self, $($argument: $type),*) -> std::io::Result<$output> {
            options!(@call socket2::SockRef::from(self), [$($theirs)? $name], $($argument),*)
        }
    )+};
    (@call $socket:expr, [$method:ident $($unused:ident)?], $($argument:ident),*) => {
        $socket.$method($($argument),*)
    };
}

/// The options that every socket has.
macro_rules! common_options {
    () => {
        options! {
            /// Takes the error that the socket has pending, if any (`SO_ERROR`).
            fn take_error() -> Option<std::io::Error>;
            /// The size of the kernel's receive buffer (`SO_RCVBUF`).
            fn recv_buffer_size() -> usize;
            /// Asks for a size of receive buffer. The kernel may round, cap or double it.
            fn set_recv_buffer_size(size: usize) -> ();
            /// The size of the kernel's send buffer (`SO_SNDBUF`).
            fn send_buffer_size() -> usize;
            /// Asks for a size of send buffer. The kernel may round, cap or double it.
            fn set_send_buffer_size(size: usize) -> ();
        }
    };
}

/// The time to live of IPv4 packets.
macro_rules! ttl_options {
    () => {
        options! {
            /// The time to live of the packets that the socket sends (`IP_TTL`).
            fn ttl() -> u32 = ttl_v4;
            /// Sets the time to live of the packets that the socket sends.
            fn set_ttl(ttl: u32) -> () = set_ttl_v4;
        }
    };
}

/// The options that choose how packets are marked, and which interface they use.
macro_rules! routing_options {
    () => {
        options! {
            /// The type of service of the IPv4 packets that the socket sends (`IP_TOS`).
            fn tos_v4() -> u32;
            /// Sets `IP_TOS`. Windows may ignore it.
            fn set_tos_v4(tos: u32) -> ();
            /// The traffic class of the IPv6 packets that the socket sends (`IPV6_TCLASS`).
            #[cfg(any(target_os = "linux", target_os = "macos"))]
            fn tclass_v6() -> u32;
            /// Sets `IPV6_TCLASS`.
            #[cfg(any(target_os = "linux", target_os = "macos"))]
            fn set_tclass_v6(class: u32) -> ();
            /// The name of the one interface that the socket uses, if any (`SO_BINDTODEVICE`).
            #[cfg(target_os = "linux")]
            fn device() -> Option<Vec<u8>>;
            /// Sets `SO_BINDTODEVICE`, or with `None` clears it.
            #[cfg(target_os = "linux")]
            fn bind_device(interface: Option<&[u8]>) -> ();
        }
    };
}

/// The conversions and traits of a type that wraps one of socket2's sockets.
macro_rules! unconnected {
    ($type:ty) => {
        /// Adopts a socket that was made elsewhere, such as with options that this type lacks.
        impl From<crate::sys::socket::OwnedSocket> for $type {
            fn from(socket: crate::sys::socket::OwnedSocket) -> Self {
                Self(socket.into())
            }
        }

        impl From<$type> for crate::sys::socket::OwnedSocket {
            fn from(socket: $type) -> Self {
                socket.0.into()
            }
        }

        #[cfg(unix)]
        impl std::os::fd::IntoRawFd for $type {
            fn into_raw_fd(self) -> std::os::fd::RawFd {
                self.0.into_raw_fd()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::IntoRawSocket for $type {
            fn into_raw_socket(self) -> std::os::windows::io::RawSocket {
                self.0.into_raw_socket()
            }
        }

        handle_traits!($type, |socket| &socket.0);
    };
}

/// The reading side of a stream, for a type whose `socket()` gives a `Socket`.
macro_rules! reading {
    ($type:ty $(, $also:ty)?) => {
        impl $type {
            /// Replaces the contents of `buffer` with what arrives next, up to its capacity, and
            /// gives it back with the number of bytes: zero at the end of the stream.
            ///
            /// Uses io_uring where the thread's [backend](crate::net::Backend) does.
            ///
            /// # Errors
            ///
            /// The socket's, or `InvalidInput` if `buffer` has no capacity.
            ///
            /// # Cancelling
            ///
            /// No byte is lost: the next read, of any kind, gets it. The buffer is dropped.
            #[inline]
            pub fn read_owned(
                &self,
                buffer: Vec<u8>,
            ) -> impl Future<Output = (std::io::Result<usize>, Vec<u8>)> {
                self.socket().receive_owned(buffer)
            }

            one_direction!(
                Read,
                readable,
                poll_read_ready,
                "Waits until a read would return at once, with bytes, the end or an error."
            );

            forms! {
                /// Waits for bytes and copies them into `buffer`, but leaves them to be read.
                ///
                /// # Cancelling
                ///
                /// Has no effect on the stream.
                Read: fn peek, poll_peek, try_peek(&self, buffer: &mut [u8]) -> usize {
                    self.socket().try_peek(buffer)
                }
            }

            /// [`try_read`](Self::try_read) into several buffers, filled in order.
            pub fn try_read_vectored(
                &self,
                buffers: &mut [std::io::IoSliceMut<'_>],
            ) -> std::io::Result<usize> {
                self.socket().try_read_vectored(buffers)
            }

            /// [`try_read`](Self::try_read) onto the end of `buffer`. Needs the `tokio` feature.
            #[cfg(feature = "tokio")]
            pub fn try_read_buf(&self, buffer: &mut impl bytes::BufMut) -> std::io::Result<usize> {
                self.socket().try_read_buf(buffer)
            }

            /// Reads what has arrived, or fails with `WouldBlock`.
            pub fn try_read(&self, buffer: &mut [u8]) -> std::io::Result<usize> {
                self.socket().try_read(buffer)
            }

            #[cfg(any(feature = "hyper", feature = "tokio"))]
            #[inline]
            pub(crate) fn poll_read_uninit(
                &self,
                context: &std::task::Context<'_>,
                buffer: &mut [std::mem::MaybeUninit<u8>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.socket().poll_read_uninit(context, buffer)
            }
        }

        reading!(@trait $type);
        $(reading!(@trait $also);)?
    };
    (@trait $type:ty) => {
        /// A read that is cancelled has taken no bytes.
        impl futures_io::AsyncRead for $type {
            #[inline]
            fn poll_read(
                self: std::pin::Pin<&mut Self>,
                context: &mut std::task::Context<'_>,
                buffer: &mut [u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.socket().poll_read(context, buffer)
            }

            fn poll_read_vectored(
                self: std::pin::Pin<&mut Self>,
                context: &mut std::task::Context<'_>,
                buffers: &mut [std::io::IoSliceMut<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                if buffers.iter().all(|buffer| buffer.is_empty()) {
                    return std::task::Poll::Ready(Ok(0));
                }
                let socket = self.socket();
                let read = |_: &_| socket.try_read_vectored(buffers);
                socket.source.poll_run(crate::sys::poll::Direction::Read, context, read)
            }
        }
    };
}

/// The writing side of a stream, for a type whose `socket()` gives a `Socket`.
macro_rules! writing {
    ($type:ty $(, $also:ty)?) => {
        impl $type {
            /// Writes some of `buffer`, and gives it back unchanged with the number of bytes.
            ///
            /// Uses io_uring where the thread's [backend](crate::net::Backend) does.
            ///
            /// # Cancelling
            ///
            /// Some of the bytes may have been written; none is written afterwards.
            #[inline]
            pub async fn write_owned(&self, buffer: Vec<u8>) -> (std::io::Result<usize>, Vec<u8>) {
                self.socket().send_owned(buffer, None).await
            }

            /// Writes all of `buffer`, and gives it back unchanged.
            ///
            /// Uses io_uring where the thread's [backend](crate::net::Backend) does.
            ///
            /// # Cancelling
            ///
            /// Some of the bytes may have been written; none is written afterwards.
            #[inline]
            pub fn write_all_owned(
                &self,
                buffer: Vec<u8>,
            ) -> impl Future<Output = (std::io::Result<()>, Vec<u8>)> {
                self.socket().send_all_owned(buffer)
            }

            one_direction!(
                Write,
                writable,
                poll_write_ready,
                "Waits until a write would return at once, having written or failed."
            );

            /// [`try_write`](Self::try_write) from several slices, in one system call.
            pub fn try_write_vectored(
                &self,
                slices: &[std::io::IoSlice<'_>],
            ) -> std::io::Result<usize> {
                self.socket().try_write_vectored(slices)
            }

            /// Writes what fits, or fails with `WouldBlock`.
            pub fn try_write(&self, bytes: &[u8]) -> std::io::Result<usize> {
                self.socket().try_write(bytes)
            }
        }

        writing!(@trait $type);
        $(writing!(@trait $also);)?
    };
    (@trait $type:ty) => {
        /// A write that is cancelled has written nothing. Nothing is buffered, so there is nothing
        /// to flush. Closing ends the stream in this direction only, and succeeds if the peer
        /// has gone.
        impl futures_io::AsyncWrite for $type {
            #[inline]
            fn poll_write(
                self: std::pin::Pin<&mut Self>,
                context: &mut std::task::Context<'_>,
                bytes: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                self.socket().poll_write(context, bytes)
            }

            #[inline]
            fn poll_write_vectored(
                self: std::pin::Pin<&mut Self>,
                context: &mut std::task::Context<'_>,
                slices: &[std::io::IoSlice<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                let socket = self.socket();
                let write = |_: &_| socket.try_write_vectored(slices);
                socket.source.poll_run(crate::sys::poll::Direction::Write, context, write)
            }

            #[inline]
            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn poll_close(
                self: std::pin::Pin<&mut Self>,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(self.socket().close())
            }
        }
    };
}
