//! Sending and receiving datagrams, which is the same for UDP and Unix.

/// The methods of a type that wraps a `Socket<$inner>`, and has a `receive_from` of its own.
macro_rules! datagrams {
    ($inner:ty) => {
        #[inline]
        fn socket(&self) -> &crate::net::socket::Socket<$inner> {
            &self.0
        }

        forms! {
            /// Sends a datagram to the [connected](Self::connect) peer.
            ///
            /// # Cancelling
            ///
            /// Nothing has been sent.
            Write: fn send, poll_send, try_send(&self, bytes: &[u8]) -> usize {
                self.0.try_write(bytes)
            }

            /// Receives a datagram, and returns its length.
            ///
            /// # Cancelling
            ///
            /// No datagram is lost.
            Read: fn recv, poll_recv, try_recv(&self, buffer: &mut [u8]) -> usize {
                self.0.try_read(buffer)
            }

            /// Receives a datagram, and returns its length and sender.
            ///
            /// # Cancelling
            ///
            /// No datagram is lost.
            Read: fn recv_from, poll_recv_from, try_recv_from(&self, buffer: &mut [u8])
                -> (usize, SocketAddr)
            {
                self.receive_from(buffer)
            }

            /// Like [`recv`](Self::recv), but leaves the datagram to be received.
            Read: fn peek, poll_peek, try_peek(&self, buffer: &mut [u8]) -> usize {
                self.0.try_peek(buffer)
            }
        }

        /// [`recv`](Self::recv) onto the end of `buffer`. Needs the `tokio` feature.
        #[cfg(feature = "tokio")]
        pub async fn recv_buf(&self, buffer: &mut impl bytes::BufMut) -> std::io::Result<usize> {
            let direction = crate::sys::poll::Direction::Read;
            let receive = |_: &_| self.try_recv_buf(buffer);
            self.0.source.run(direction, receive).await
        }

        /// [`try_recv`](Self::try_recv) onto the end of `buffer`. Needs the `tokio` feature.
        #[cfg(feature = "tokio")]
        pub fn try_recv_buf(&self, buffer: &mut impl bytes::BufMut) -> std::io::Result<usize> {
            self.0.try_read_buf(buffer)
        }

        /// [`recv_from`](Self::recv_from) onto the end of `buffer`. Needs the `tokio` feature.
        #[cfg(feature = "tokio")]
        pub async fn recv_buf_from(
            &self,
            buffer: &mut impl bytes::BufMut,
        ) -> std::io::Result<(usize, SocketAddr)> {
            let direction = crate::sys::poll::Direction::Read;
            self.0
                .source
                .run(direction, |_| self.try_recv_buf_from(buffer))
                .await
        }

        /// [`try_recv_from`](Self::try_recv_from) onto the end of `buffer`. Needs the `tokio` feature.
        #[cfg(feature = "tokio")]
        pub fn try_recv_buf_from(
            &self,
            buffer: &mut impl bytes::BufMut,
        ) -> std::io::Result<(usize, SocketAddr)> {
            crate::sys::socket::receive_into_zeroed_buf(buffer, |room| self.receive_from(room))
        }

        readiness!();
        one_direction!(
            Read,
            readable,
            poll_recv_ready,
            "Waits until a receive would return at once."
        );
        one_direction!(
            Write,
            writable,
            poll_send_ready,
            "Waits until a send would return at once."
        );

        /// The address that the socket is bound to.
        pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
            self.0.get().local_addr()
        }

        /// The address of the [connected](Self::connect) peer.
        pub fn peer_addr(&self) -> std::io::Result<SocketAddr> {
            self.0.get().peer_addr()
        }

        common_options!();
    };
}
