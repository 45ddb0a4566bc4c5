//! Accepting connections, which is the same for TCP and Unix.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

/// Wraps a listener's `poll_accept`.
pub(super) struct Incoming<F>(pub(super) F);

impl<F, S, A> Stream for Incoming<F>
where
    F: Fn(&mut Context<'_>) -> Poll<io::Result<(S, A)>>,
{
    type Item = io::Result<S>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0(context).map_ok(|(stream, _)| stream).map(Some)
    }
}

/// The methods and traits of `$listener`, which wraps a `Source` of mio's listener of that name.
macro_rules! listening {
    ($listener:ident, $theirs:ty, $stream:ident) => {
        impl $listener {
            fn new(listener: mio::net::$listener) -> std::io::Result<Self> {
                Source::new(crate::rt::context::thread_driver(), listener).map(Self)
            }

            fn accept_from(
                listener: &mio::net::$listener,
            ) -> std::io::Result<($stream, SocketAddr)> {
                crate::sys::socket::check_room_to_accept(listener)?;
                let (stream, peer) = listener.accept()?;
                Ok(($stream::new(stream)?, peer))
            }

            /// Gives up the listener, which stays non-blocking.
            pub fn into_std(self) -> std::io::Result<$theirs> {
                Ok(self.0.into_inner().into())
            }

            /// Waits for a connection, and returns it with the peer's address.
            ///
            /// # Errors
            ///
            /// An error leaves the listener usable. If the process is out of descriptors, the connection
            /// stays queued and the next call fails at once too: sleep before trying again.
            ///
            /// # Cancelling
            ///
            /// No connection is lost.
            pub async fn accept(&self) -> std::io::Result<($stream, SocketAddr)> {
                self.0
                    .run(crate::sys::poll::Direction::Read, Self::accept_from)
                    .await
            }

            /// One poll of [`accept`](Self::accept).
            pub fn poll_accept(
                &self,
                context: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<($stream, SocketAddr)>> {
                self.0.poll_run(
                    crate::sys::poll::Direction::Read,
                    context,
                    Self::accept_from,
                )
            }

            /// [`accept`](Self::accept), but fails with `WouldBlock` instead of waiting.
            pub fn try_accept(&self) -> std::io::Result<($stream, SocketAddr)> {
                Self::accept_from(self.0.get())
            }

            /// The results of [`accept`](Self::accept), as an endless stream.
            pub fn incoming(
                &self,
            ) -> impl futures_core::Stream<Item = std::io::Result<$stream>> + Unpin {
                let poll = |context: &mut std::task::Context<'_>| self.poll_accept(context);
                crate::net::listening::Incoming(poll)
            }

            /// The address that the listener is bound to.
            pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
                self.0.get().local_addr()
            }

            common_options!();
        }

        from_std!($listener, $theirs, mio::net::$listener::from_std);
        handle_traits!($listener, |listener| listener.0.get());
    };
}
