//! Owned-buffer calls, on whichever backend the thread has.

use std::io::ErrorKind;

use futures::future::join_all;
use twoply::net::TcpStream;
use twoply::{Awaitable, spawn, spawn_fiber};

use crate::support::{MOMENT, pattern, run, tcp_pair, udp_pair};

fn echo(stream: &TcpStream) {
    let mut buffer = Vec::with_capacity(10_000);
    loop {
        let (count, received) = stream.read_owned(buffer).wait();
        if count.unwrap() == 0 {
            return;
        }
        let (written, sent) = stream.write_all_owned(received).wait();
        written.unwrap();
        buffer = sent;
    }
}

#[test]
pub fn large_messages_on_many_streams_come_back_unchanged() {
    let exchange = async |len| {
        let (client, server) = tcp_pair().await;
        client.set_send_buffer_size(65536).unwrap();
        spawn_fiber(move || echo(&server));
        let (reader, writer) = client.into_split();
        let writer = spawn(async move { writer.write_all_owned(pattern(len)).await });
        let (mut echoed, mut buffer) = (Vec::<u8>::new(), Vec::with_capacity(7000));
        loop {
            let count;
            (count, buffer) = reader.read_owned(buffer).await;
            if count.unwrap() == 0 {
                break;
            }
            echoed.extend(&buffer);
        }
        let (written, sent) = writer.await.unwrap();
        written.unwrap();
        assert!(echoed == pattern(len) && sent == echoed);
    };
    run(join_all([0, 1, 7000, 300_000, 1_000_000].map(exchange)));
}

#[test]
pub fn datagrams_arrive_whole_with_their_sender() {
    run(async {
        let (left, right) = udp_pair().await;
        let unconnected = twoply::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let (from, to) = (
            right.local_addr().unwrap(),
            unconnected.local_addr().unwrap(),
        );
        let relay = twoply::net::UdpSocket::bind((from.ip(), 0)).await.unwrap();
        let ((count, first), (received, second), sent, sent_to) = futures::join!(
            right.recv_owned(Vec::with_capacity(16)),
            unconnected.recv_from_owned(b"old contents".to_vec()),
            left.send_owned(b"first".to_vec()),
            relay.send_to_owned(b"second".to_vec(), to),
        );
        assert_eq!((sent.0.unwrap(), sent_to.0.unwrap()), (5, 6));
        assert_eq!((count.unwrap(), &*first), (5, &b"first"[..]));
        assert_eq!(received.unwrap(), (6, relay.local_addr().unwrap()));
        assert_eq!(second, b"second");
    });
}

#[test]
pub fn a_buffer_with_no_room_is_an_error_and_not_the_end() {
    let (_client, server) = tcp_pair().wait();
    let (count, _) = run(server.read_owned(Vec::new()));
    assert_eq!(count.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
pub fn nothing_is_written_after_a_write_is_cancelled() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        let queued = crate::support::fill(&client).await;
        spawn(twoply::task::yield_now());
        let write = client.write_all_owned(vec![1; 1_000_000]);
        assert!(twoply::time::timeout(MOMENT, write).await.is_err());
        spawn(async move { client.write_all_owned(vec![2]).await });
        let mut received = Vec::new();
        let read = futures::AsyncReadExt::read_to_end(&mut server, &mut received);
        read.await.unwrap();
        assert!(received.is_sorted() && received.ends_with(&[2]));
        assert!((queued + 1..queued + 1_000_000).contains(&received.len()));
    });
}

#[test]
fn an_owned_send_that_is_held_comes_before_later_datagrams_and_the_end() {
    run(async {
        let (left, right) = udp_pair().await;
        let (client, mut server) = tcp_pair().await;
        // With another task to run, owned sends are only queued.
        spawn(async {});
        let mut datagram = std::pin::pin!(left.send_owned(vec![1]));
        let _ = futures::poll!(&mut datagram);
        left.try_send_to(&[2], right.local_addr().unwrap()).unwrap();
        let mut write = std::pin::pin!(client.write_owned(vec![3]));
        let _ = futures::poll!(&mut write);
        client.shutdown(std::net::Shutdown::Write).unwrap();

        let mut received = right.recv_owned(vec![0]).await.1;
        received.extend(right.recv_owned(vec![0]).await.1);
        let rest = futures::AsyncReadExt::read_to_end(&mut server, &mut received);
        rest.await.unwrap();
        assert_eq!(received, [1, 2, 3]);
    });
}
