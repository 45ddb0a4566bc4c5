use std::io::ErrorKind;

use twoply::net::UdpSocket;
use twoply::{Awaitable, spawn_fiber};

use crate::support::{ANY_PORT, run, udp_pair};

#[test]
fn a_fiber_answers_whoever_sent() {
    run(async {
        let server = UdpSocket::bind(ANY_PORT).await.unwrap();
        let address = server.local_addr().unwrap();
        spawn_fiber(move || {
            let mut buffer = [0; 16];
            let (count, sender) = server.recv_from(&mut buffer).wait().unwrap();
            server.send_to(&buffer[..count], sender).wait().unwrap();
        });
        let client = UdpSocket::from_std(std::net::UdpSocket::bind(ANY_PORT).unwrap()).unwrap();
        client.send_to(b"echo", address).await.unwrap();
        let mut buffer = [0; 16];
        assert_eq!(client.peek_from(&mut buffer).await.unwrap(), (4, address));
        assert_eq!(client.recv_from(&mut buffer).await.unwrap(), (4, address));
        assert_eq!(&buffer[..4], b"echo");
    });
}

#[test]
fn short_and_empty_datagrams_hide_no_later_one() {
    run(async {
        let (left, right) = udp_pair().await;
        let error = right.try_recv(&mut [0; 16]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
        for message in [&b"a"[..], b"", b"abc"] {
            left.send(message).await.unwrap();
        }
        for len in [1, 0, 3] {
            assert_eq!(right.recv(&mut [0; 16]).await.unwrap(), len);
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_waiting_receiver_hears_that_its_peer_has_gone() {
    run(async {
        let (left, right) = udp_pair().await;
        // The port stays ours, but no longer takes datagrams from `left`.
        right.connect(right.local_addr().unwrap()).await.unwrap();
        let mut buffer = [0];
        let (received, _) = futures::join!(left.recv(&mut buffer), left.send(b"x"));
        assert_eq!(received.unwrap_err().kind(), ErrorKind::ConnectionRefused);
    });
}
