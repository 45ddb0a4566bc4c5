use futures::{AsyncReadExt, AsyncWriteExt};
use twoply::net::{UnixDatagram, UnixListener, UnixStream};
use twoply::spawn;

use crate::support::{pattern, run};

#[test]
fn a_stream_carries_a_large_message() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    run(async {
        let listener = UnixListener::bind(&path).unwrap();
        let client = UnixStream::connect(&path).await.unwrap();
        assert_eq!(client.peer_addr().unwrap().as_pathname(), Some(&*path));
        let (_reader, mut writer) = client.into_split();
        spawn(async move { writer.write_all(&pattern(1_000_000)).await });
        let (mut server, _) = listener.accept().await.unwrap();
        let mut received = Vec::new();
        server.read_to_end(&mut received).await.unwrap();
        assert!(received == pattern(1_000_000));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn connecting_waits_for_room_in_a_full_queue() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    run(async {
        let listener = UnixListener::bind(&path).unwrap();
        socket2::SockRef::from(&listener).listen(1).unwrap();
        let clients: Vec<_> = (0..8)
            .map(|_| spawn(UnixStream::connect(path.clone())))
            .collect();
        for _ in &clients {
            listener.accept().await.unwrap();
        }
        for client in clients {
            client.await.unwrap().unwrap();
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_datagram_sender_waits_for_a_slow_receiver() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    run(async {
        let receiver = UnixDatagram::bind(&path).unwrap();
        let sender = UnixDatagram::unbound().unwrap();
        spawn(async move {
            for number in 0..1000u16 {
                sender.send_to(&number.to_le_bytes(), &path).await.unwrap();
            }
        });
        twoply::time::sleep(crate::support::MOMENT * 10).await;
        for number in 0..1000 {
            let mut buffer = [0; 2];
            receiver.recv_from(&mut buffer).await.unwrap();
            assert_eq!(u16::from_le_bytes(buffer), number);
        }
    });
}

#[test]
fn datagrams_keep_their_bounds() {
    run(async {
        let (left, right) = UnixDatagram::pair().unwrap();
        left.send(b"a").await.unwrap();
        left.send(b"bc").await.unwrap();
        assert_eq!(right.recv(&mut [0; 8]).await.unwrap(), 1);
        assert_eq!(right.recv(&mut [0; 8]).await.unwrap(), 2);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_that_starts_with_a_zero_byte_is_an_abstract_name() {
    use std::os::linux::net::SocketAddrExt;
    let folder = tempfile::tempdir().unwrap();
    let name = format!("\0{}", folder.path().display());
    run(async {
        let listener = UnixListener::bind(&name).unwrap();
        let client = UnixStream::connect(&name).await.unwrap();
        for address in [listener.local_addr(), client.peer_addr()] {
            let expected = &name.as_bytes()[1..];
            assert_eq!(address.unwrap().as_abstract_name(), Some(expected));
        }

        let receiver = UnixDatagram::bind(&name).unwrap();
        let sender = UnixDatagram::unbound().unwrap();
        sender.send_to(b"a", &name).await.unwrap();
        sender.connect(&name).unwrap();
        sender.send(b"bc").await.unwrap();
        for len in [1, 2] {
            assert_eq!(receiver.recv(&mut [0; 8]).await.unwrap(), len);
        }
    });
}
