//! Many waiters on one socket, and one waiter on many.

use std::rc::Rc;
use std::task::Poll;

use futures::future::select_all;
use futures::{AsyncReadExt, StreamExt, poll};
use twoply::net::UdpSocket;
use twoply::task::yield_now;
use twoply::{Awaitable, Executor, stackless};

use crate::support::{ANY_PORT, run, tcp_pair, udp_pair};

#[test]
fn a_crowd_of_readers_comes_to_rest() {
    let (_peer, stream) = tcp_pair().wait();
    let (executor, stream) = (Executor::new(), Rc::new(stream));
    for _ in 0..1000 {
        let stream = stream.clone();
        executor.spawn(async move { (&*stream).read(&mut [0]).await });
    }
    assert!((0..1000).any(|_| !executor.tick()));
}

#[test]
fn a_read_in_a_stream_that_is_polled_often_wakes_nobody() {
    let (_peer, mut stream) = tcp_pair().wait();
    let executor = Executor::new();
    executor.spawn(async move {
        let mut items = Box::pin(stackless::stream(async |mut y| {
            y.emit(stream.read(&mut [0]).await).await;
        }));
        for _ in 0..1000 {
            assert!(poll!(items.next()).is_pending());
        }
        items.next().await;
    });
    assert!(!executor.tick());
}

#[test]
fn idle_sockets_cost_no_budget() {
    run(async {
        let (idle, (peer, busy)) = (UdpSocket::bind(ANY_PORT).await.unwrap(), udp_pair().await);
        peer.send(b"x").await.unwrap();
        busy.readable().await.unwrap();
        yield_now().await;
        let sockets = [&idle; 200].into_iter().chain([&busy]);
        let race = select_all(sockets.map(|socket| Box::pin(socket.readable())));
        assert_eq!(poll!(race).map(|(_, index, _)| index), Poll::Ready(200));
    });
}
