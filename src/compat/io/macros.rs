//! The I/O traits of tokio and hyper, in terms of those of futures.

/// Both reading traits, for a type with these generic parameters. `$fill` is a function of `buffer`.
macro_rules! reads {
    ([$($generics:tt)*] $type:ty, $fill:ident) => {
        #[cfg(feature = "tokio")]
        reads!(@impl tokio::io::AsyncRead, &mut tokio::io::ReadBuf<'_>, [$($generics)*] $type, $fill);
        #[cfg(feature = "hyper")]
        reads!(@impl hyper::rt::Read, hyper::rt::ReadBufCursor<'_>, [$($generics)*] $type, $fill);
    };
    (@impl $trait:path, $buffer:ty, [$($generics:tt)*] $type:ty, $fill:ident) => {
        impl<$($generics)*> $trait for $type where Self: futures_io::AsyncRead {
            #[inline]
            fn poll_read(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                buffer: $buffer,
            ) -> Poll<io::Result<()>> {
                buffer::$fill(self, context, buffer)
            }
        }
    };
}

/// Both writing traits. `vectored` says that a write takes many slices at the cost of one.
macro_rules! writes {
    ([$($generics:tt)*] $type:ty, vectored: $vectored:literal) => {
        #[cfg(feature = "tokio")]
        writes!(@impl tokio::io::AsyncWrite, [$($generics)*] $type, $vectored);
        #[cfg(feature = "hyper")]
        writes!(@impl hyper::rt::Write, [$($generics)*] $type, $vectored);
    };
    (@impl $trait:path, [$($generics:tt)*] $type:ty, $vectored:literal) => {
        impl<$($generics)*> $trait for $type where Self: futures_io::AsyncWrite {
            #[inline]
            fn poll_write(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                futures_io::AsyncWrite::poll_write(self, context, bytes)
            }

            #[inline]
            fn poll_write_vectored(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                slices: &[io::IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                futures_io::AsyncWrite::poll_write_vectored(self, context, slices)
            }

            #[inline]
            fn is_write_vectored(&self) -> bool {
                $vectored
            }

            #[inline]
            fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
                futures_io::AsyncWrite::poll_flush(self, context)
            }

            fn poll_shutdown(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
            ) -> Poll<io::Result<()>> {
                futures_io::AsyncWrite::poll_close(self, context)
            }
        }
    };
}

/// tokio's `AsyncBufRead`. hyper has no such trait.
macro_rules! buffers {
    ([$($generics:tt)*] $type:ty) => {
        #[cfg(feature = "tokio")]
        impl<$($generics)*> tokio::io::AsyncBufRead for $type where Self: futures_io::AsyncBufRead {
            #[inline]
            fn poll_fill_buf(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
            ) -> Poll<io::Result<&[u8]>> {
                futures_io::AsyncBufRead::poll_fill_buf(self, context)
            }

            #[inline]
            fn consume(self: Pin<&mut Self>, count: usize) {
                futures_io::AsyncBufRead::consume(self, count);
            }
        }
    };
}
