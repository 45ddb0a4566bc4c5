//! The halves of a [`TcpStream`].

/// The options of a connection, which can also be set before there is one.
macro_rules! connection_options {
    () => {
        options! {
            /// Whether small writes are sent at once (`TCP_NODELAY`).
            fn nodelay() -> bool = tcp_nodelay;
            /// Sets `TCP_NODELAY`, which a protocol of small requests and replies usually wants.
            fn set_nodelay(nodelay: bool) -> () = set_tcp_nodelay;
            /// Whether an idle connection is probed (`SO_KEEPALIVE`).
            fn keepalive() -> bool;
            /// Sets `SO_KEEPALIVE`.
            fn set_keepalive(keepalive: bool) -> ();
            /// How long closing waits for data that is not yet sent (`SO_LINGER`).
            fn linger() -> Option<Duration>;
            /// Sets `SO_LINGER`. Zero makes closing reset the connection. More than zero lets
            /// closing block the thread, and every task on it, for that long.
            fn set_linger(linger: Option<Duration>) -> ();
        }

        /// Makes closing reset the connection, and discard what has not been sent.
        pub fn set_zero_linger(&self) -> std::io::Result<()> {
            self.set_linger(Some(Duration::ZERO))
        }

        routing_options!();
    };
}

pub(super) mod listener;
pub(super) mod socket;
pub(super) mod stream;

use std::net::SocketAddr;

use stream::TcpStream;

stream!(TcpStream, std::net::TcpStream);
