use std::io::{ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr};

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use twoply::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use twoply::time::{sleep, timeout};
use twoply::{Awaitable, spawn, spawn_fiber};

use crate::support::{ANY_PORT, MOMENT, listener, pattern, run, tcp_pair};

#[test]
fn a_large_message_goes_through_a_task_and_a_fiber_unchanged() {
    run(async {
        let (client, server) = tcp_pair().await;
        spawn_fiber(move || futures::io::copy(&server, &mut &server).wait());
        let (mut reader, mut writer) = client.into_split();
        let message = pattern(3_000_000);
        let sent = message.clone();
        spawn(async move { writer.write_all(&sent).await });
        let mut echoed = Vec::new();
        reader.read_to_end(&mut echoed).await.unwrap();
        assert!(echoed == message);
    });
}

#[test]
fn a_plain_thread_can_wait_for_one_call_at_a_time() {
    let listener = TcpListener::bind(ANY_PORT).wait().unwrap();
    let address = listener.local_addr().unwrap();
    let client = std::thread::spawn(move || {
        std::thread::sleep(MOMENT);
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        std::thread::sleep(MOMENT);
        stream.write_all(b"hello").unwrap();
        stream.local_addr().unwrap()
    });
    let (mut stream, peer) = listener.accept().wait().unwrap();
    let mut text = String::new();
    stream.read_to_string(&mut text).wait().unwrap();
    assert_eq!((&*text, peer), ("hello", client.join().unwrap()));
}

#[test]
fn vectored_calls_take_any_number_of_slices() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        let mut slices = vec![IoSlice::new(b""); 2000];
        slices.extend([IoSlice::new(b"ab"); 2000]);
        let written = client.write_vectored(&slices).await.unwrap();
        assert!(written > 4);
        let (mut first, mut second) = ([0; 1], [0; 3]);
        let buffers = &mut [IoSliceMut::new(&mut first), IoSliceMut::new(&mut second)];
        assert_eq!(server.read_vectored(buffers).await.unwrap(), 4);
        assert_eq!((&first, &second), (b"a", b"bab"));
    });
}

#[test]
fn peeking_and_empty_reads_take_nothing() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        assert_eq!(server.read(&mut []).await.unwrap(), 0);
        spawn(async move { client.write_all(b"abc").await });
        let mut buffer = [0; 8];
        assert_eq!(server.peek(&mut buffer).await.unwrap(), 3);
        assert_eq!(server.read(&mut buffer).await.unwrap(), 3);
    });
}

#[test]
fn readable_waits_until_there_is_something_to_read() {
    run(async {
        let (client, server) = tcp_pair().await;
        for _ in 0..2 {
            assert!(timeout(MOMENT, server.readable()).await.is_err());
            let error = server.try_read(&mut [0]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
            client.writable().await.unwrap();
            client.try_write(b"x").unwrap();
            server.readable().await.unwrap();
            assert_eq!(server.try_read(&mut [0]).unwrap(), 1);
        }
    });
}

#[test]
fn closing_ends_one_direction() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        let (mut reader, mut writer) = client.split();
        writer.close().await.unwrap();
        assert_eq!(server.read(&mut [0]).await.unwrap(), 0);
        server.write_all(b"bye").await.unwrap();
        server.shutdown(Shutdown::Write).unwrap();
        let mut text = String::new();
        reader.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "bye");
    });
}

#[test]
fn only_halves_of_one_stream_reunite_and_it_stays_open() {
    run(async {
        let (client, server) = tcp_pair().await;
        let (client_reader, client_writer) = client.into_split();
        let (mut server_reader, server_writer) = server.into_split();
        let mismatch = client_reader.reunite(server_writer).unwrap_err();
        let mut client = client_writer.reunite(mismatch.0).unwrap();
        client.write_all(b"x").await.unwrap();
        assert_eq!(server_reader.read(&mut [0]).await.unwrap(), 1);
    });
}

#[test]
fn a_stream_that_has_waited_moves_to_another_thread_and_to_std() {
    let (mut client, mut server) = tcp_pair().wait();
    assert!(timeout(MOMENT, server.read(&mut [0])).wait().is_err());
    let server = server.into_std().unwrap();
    let thread = std::thread::spawn(move || {
        let mut server = TcpStream::from_std(server).unwrap();
        run(server.read_exact(&mut [0])).unwrap();
        let mut server = server.into_std().unwrap();
        server.set_nonblocking(false).unwrap();
        server.read_exact(&mut [0]).unwrap();
    });
    client.write_all(b"xy").wait().unwrap();
    thread.join().unwrap();
}

#[test]
fn a_blocking_listener_is_adopted_without_blocking() {
    run(async {
        let listener = std::net::TcpListener::bind(ANY_PORT).unwrap();
        let listener = TcpListener::from_std(listener).unwrap();
        let address = listener.local_addr().unwrap();
        let client = spawn(async move {
            sleep(MOMENT).await;
            TcpStream::connect(address).await.unwrap()
        });
        let server = listener.incoming().next().await.unwrap().unwrap();
        let client = client.await.unwrap();
        assert_eq!(server.peer_addr().unwrap(), client.local_addr().unwrap());
    });
}

#[test]
fn host_names_resolve_in_every_form() {
    run(async {
        let listener = listener().await;
        let port = listener.local_addr().unwrap().port();
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let mut joined = lookup_host(format!("localhost:{port}")).await.unwrap();
        assert!(joined.any(|found| found == address));
        let mut apart = lookup_host(("localhost", port)).await.unwrap();
        assert!(apart.any(|found| found == address));
        let mut numeric = lookup_host(("127.0.0.1", port)).await.unwrap();
        assert_eq!(numeric.next(), Some(address));
        let error = TcpStream::connect("localhost").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    });
}

#[test]
fn options_set_before_connecting_hold_afterwards() {
    run(async {
        let listener = listener().await;
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_keepalive(true).unwrap();
        socket.bind(ANY_PORT.parse().unwrap()).unwrap();
        let bound = socket.local_addr().unwrap();
        let stream = socket.connect(listener.local_addr().unwrap()).await;
        let stream = stream.unwrap();
        stream.set_ttl(7).unwrap();
        assert!(stream.nodelay().unwrap() && stream.keepalive().unwrap());
        assert_eq!(stream.ttl().unwrap(), 7);
        assert_eq!(listener.accept().await.unwrap().1, bound);
    });
}

#[test]
#[cfg(unix)]
fn listeners_share_a_port_only_if_they_ask_to() {
    let listen = |address| {
        let socket = TcpSocket::for_address(address)?;
        socket.set_reuseport(true)?;
        socket.bind(address)?;
        socket.listen(u32::MAX)
    };
    let first = listen(ANY_PORT.parse().unwrap()).unwrap();
    let address = first.local_addr().unwrap();
    assert_eq!(listen(address).unwrap().local_addr().unwrap(), address);
    let error = TcpListener::bind(address).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
}
