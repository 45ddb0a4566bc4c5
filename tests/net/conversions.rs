use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};

use crate::support::run;

#[test]
fn blocking_sockets_of_std_convert_to_ones_that_wait() {
    run(async {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let listener = TcpListener::try_from(listener).unwrap();
        assert!(listener.accept().now_or_never().is_none());
        let client = std::net::TcpStream::connect(address).unwrap();
        let mut client = TcpStream::try_from(client).unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        let mut byte = [0];
        assert!(client.read(&mut byte).now_or_never().is_none());
        server.write_all(b"x").await.unwrap();
        client.read_exact(&mut byte).await.unwrap();
        assert_eq!(&byte, b"x");

        let udp = UdpSocket::try_from(std::net::UdpSocket::bind("127.0.0.1:0").unwrap()).unwrap();
        assert!(udp.recv_from(&mut byte).now_or_never().is_none());
    });
}

#[test]
fn a_tcp_socket_keeps_its_options_through_the_systems_handle() {
    #[cfg(unix)]
    use std::os::fd::OwnedFd as Owned;
    #[cfg(windows)]
    use std::os::windows::io::OwnedSocket as Owned;
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_keepalive(true).unwrap();
    assert!(TcpSocket::from(Owned::from(socket)).keepalive().unwrap());
}
