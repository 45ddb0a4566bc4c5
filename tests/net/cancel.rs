//! Calls that lose a race. Each is dropped at the worst moment: after its data has arrived.

use std::pin::pin;

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use twoply::net::TcpStream;
use twoply::spawn;
use twoply::time::{Duration, sleep, timeout};

use crate::support::{MOMENT, listener, pattern, run, tcp_pair, udp_pair};

/// Starts `call`, lets `arrival` happen and be noticed, and drops the call unfinished.
pub async fn lose_race<T>(call: impl Future, arrival: impl Future<Output = T>) -> T {
    let mut call = pin!(call);
    assert!(poll!(&mut call).is_pending());
    let output = arrival.await;
    sleep(MOMENT).await;
    output
}

#[test]
fn a_cancelled_accept_loses_no_connection() {
    run(async {
        let listener = listener().await;
        let connect = TcpStream::connect(listener.local_addr().unwrap());
        let client = lose_race(listener.accept(), connect).await.unwrap();
        let (_, peer) = listener.accept().await.unwrap();
        assert_eq!(peer, client.local_addr().unwrap());
    });
}

#[test]
fn a_cancelled_read_loses_no_byte() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        let sent = lose_race(server.read(&mut [0; 8]), client.write_all(b"abc")).await;
        sent.unwrap();
        assert_eq!(server.read(&mut [0; 8]).await.unwrap(), 3);
    });
}

#[test]
fn a_cancelled_receive_loses_no_datagram_and_no_other_waiter_s_wake() {
    run(async {
        let (left, right) = udp_pair().await;
        let (mut first, mut second) = ([0; 8], [0; 8]);
        let mut loser = Box::pin(right.recv(&mut first));
        let mut winner = tokio_test::task::spawn(right.recv(&mut second));
        assert!(poll!(&mut loser).is_pending() && winner.poll().is_pending());
        left.send(b"abc").await.unwrap();
        sleep(MOMENT).await;
        drop(loser);
        while !winner.is_woken() {
            sleep(MOMENT).await;
        }
        assert_eq!(tokio_test::assert_ready_ok!(winner.poll()), 3);
    });
}

#[test]
fn every_kind_of_read_gets_the_bytes_of_a_cancelled_owned_read_first() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        let mut writer = &client;
        let read = server.read_owned(Vec::with_capacity(64));
        lose_race(read, writer.write_all(b"abcdefg")).await.unwrap();
        writer.write_all(b"h").await.unwrap();
        drop(client);

        let mut byte = [0];
        server.readable().await.unwrap();
        assert_eq!((server.peek(&mut byte).await.unwrap(), &byte), (1, b"a"));
        assert_eq!((server.try_read(&mut byte).unwrap(), &byte), (1, b"a"));
        assert_eq!(server.read_owned(Vec::with_capacity(2)).await.1, b"bc");
        let slices = &mut [std::io::IoSliceMut::new(&mut byte)];
        assert_eq!(server.read_vectored(slices).await.unwrap(), 1);
        assert_eq!(&byte, b"d");
        let mut rest = String::new();
        server.read_to_string(&mut rest).await.unwrap();
        assert_eq!(rest, "efgh");
    });
}

#[test]
fn a_waiting_reader_is_woken_for_the_bytes_of_a_cancelled_owned_read() {
    run(async {
        let (mut client, server) = tcp_pair().await;
        let mut loser = Box::pin(server.read_owned(Vec::with_capacity(64)));
        assert!(poll!(&mut loser).is_pending());
        client.write_all(b"abc").await.unwrap();
        sleep(MOMENT).await;
        let mut winner = tokio_test::task::spawn(server.read_owned(Vec::with_capacity(64)));
        let mut outcome = winner.poll();
        drop(loser);
        while outcome.is_pending() {
            sleep(MOMENT).await;
            if winner.is_woken() {
                outcome = winner.poll();
            }
        }
        assert_eq!(tokio_test::assert_ready!(outcome).1, b"abc");
    });
}

#[test]
fn a_cancelled_owned_receive_loses_neither_datagram_nor_sender() {
    run(async {
        let (left, right) = udp_pair().await;
        let sender = left.local_addr().unwrap();
        for message in [&b"abc"[..], b""] {
            let receive = right.recv_from_owned(Vec::with_capacity(64));
            lose_race(receive, left.send(message)).await.unwrap();
            let expected = (message.len(), sender);
            assert_eq!(right.peek_from(&mut [0; 8]).await.unwrap(), expected);
            assert_eq!(right.recv_from(&mut [0; 8]).await.unwrap(), expected);
        }
        assert!(right.try_recv(&mut [0; 8]).is_err());
    });
}

#[test]
fn a_stream_survives_timeouts_that_keep_cutting_in() {
    const LEN: usize = 20_000;
    let (received, timeouts) = run(async {
        let (mut client, mut server) = tcp_pair().await;
        spawn(async move {
            for chunk in pattern(LEN).chunks(100) {
                sleep(Duration::from_micros(50)).await;
                client.write_all(chunk).await.unwrap();
            }
        });
        let (mut received, mut timeouts) = (Vec::<u8>::new(), 0);
        for round in 0u64.. {
            let read = async {
                let mut buffer = vec![0; 70];
                if round % 4 != 0 {
                    return server.read_owned(buffer).await;
                }
                let count = server.read(&mut buffer).await;
                (count, buffer)
            };
            match timeout(Duration::from_micros(round % 7 * 10), read).await {
                Ok((Ok(0), _)) => break,
                Ok((count, buffer)) => received.extend(&buffer[..count.unwrap()]),
                Err(_) => timeouts += 1,
            }
        }
        (received, timeouts)
    });
    assert!(received == pattern(LEN));
    assert!(timeouts > 0);
}

#[test]
fn an_owned_read_that_is_held_does_not_starve_a_reader_that_was_waiting() {
    run(async {
        let (client, server) = tcp_pair().await;
        let server = std::rc::Rc::new(server);
        let shared = server.clone();
        let reader = spawn(async move { shared.peek(&mut [0]).await });
        sleep(MOMENT).await;
        let mut held = pin!(server.read_owned(vec![0]));
        assert!(poll!(&mut held).is_pending());
        client.try_write(b"x").unwrap();
        assert_eq!(reader.await.unwrap().unwrap(), 1);
        assert_eq!(held.await.1, b"x");
    });
}
