//! Who is woken, and when.

use std::io::Write;
use std::rc::Rc;
use std::time::Instant;

use futures::future::join_all;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::net::TcpStream;
use twoply::task::yield_now;
use twoply::time::{sleep, timeout};
use twoply::{Awaitable, block_on, spawn};

use crate::common::assert_panics;
use crate::support::{MOMENT, PATIENCE, fill, listener, run, tcp_pair, udp_pair};

#[test]
fn a_reader_and_a_writer_of_one_socket_each_get_their_own_event() {
    run(async {
        let (near, mut far) = tcp_pair().await;
        let queued = fill(&near).await;
        let mut writer = tokio_test::task::spawn(near.writable());
        let mut reader = tokio_test::task::spawn(near.readable());
        assert!(writer.poll().is_pending() && reader.poll().is_pending());

        far.write_all(b"x").await.unwrap();
        while !reader.is_woken() {
            sleep(MOMENT).await;
        }
        assert!(reader.poll().is_ready());
        assert!(!writer.is_woken());

        far.read_exact(&mut vec![0; queued]).await.unwrap();
        while !writer.is_woken() {
            sleep(MOMENT).await;
        }
        assert!(writer.poll().is_ready());
    });
}

#[test]
fn several_tasks_accept_from_one_listener() {
    run(async {
        let listener = Rc::new(listener().await);
        let accept = |_| {
            let listener = listener.clone();
            spawn(async move { listener.accept().await.unwrap() })
        };
        let acceptors: Vec<_> = (0..8).map(accept).collect();
        let mut clients = Vec::new();
        for _ in &acceptors {
            sleep(MOMENT).await;
            clients.push(TcpStream::connect(listener.local_addr().unwrap()).await);
        }
        assert!(join_all(acceptors).await.iter().all(Result::is_ok));
    });
}

#[test]
fn several_tasks_receive_from_one_socket() {
    run(async {
        let (sender, receiver) = udp_pair().await;
        let receiver = Rc::new(receiver);
        let receive = |_| {
            let receiver = receiver.clone();
            spawn(async move { receiver.recv(&mut [0; 32]).await.unwrap() })
        };
        let receivers: Vec<_> = (0..20).map(receive).collect();
        for len in 0..20 {
            yield_now().await;
            sender.send(&[0; 32][..len]).await.unwrap();
        }
        let lengths = join_all(receivers).await.into_iter().map(Result::unwrap);
        assert_eq!(lengths.sum::<usize>(), (0..20).sum());
    });
}

#[test]
fn any_number_of_tasks_read_one_stream() {
    for readers in [3, 300] {
        run(async {
            let (mut sender, receiver) = tcp_pair().await;
            let receiver = Rc::new(receiver);
            let read = |_| {
                let receiver = receiver.clone();
                spawn(async move { (&*receiver).read_exact(&mut [0]).await.unwrap() })
            };
            let tasks: Vec<_> = (0..readers).map(read).collect();
            sleep(MOMENT).await;
            sender.write_all(&vec![0; readers]).await.unwrap();
            assert!(join_all(tasks).await.iter().all(Result::is_ok));
        });
    }
}

#[test]
fn the_end_of_a_stream_is_seen_after_a_short_read_that_came_with_it() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        let mut buffer = [0; 64];
        assert!(server.read(&mut buffer).now_or_never().is_none());
        client.write_all(b"last").await.unwrap();
        drop(client);
        assert_eq!(server.read(&mut buffer).await.unwrap(), 4);
        assert_eq!(server.read(&mut buffer).await.unwrap(), 0);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn bytes_behind_urgent_data_are_read() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        let mut buffer = [0; 64];
        assert!(server.read(&mut buffer).now_or_never().is_none());
        client.write_all(b"ab").await.unwrap();
        let raw = socket2::SockRef::from(&client);
        raw.send_out_of_band(b"!").unwrap();
        client.write_all(b"cde").await.unwrap();
        assert_eq!(server.read(&mut buffer).await.unwrap(), 2);
        assert_eq!(server.read(&mut buffer).await.unwrap(), 3);
    });
}

/// Bytes arrive for a waiting reader while `step` keeps another task busy.
fn assert_io_goes_on_beside(mut step: impl AsyncFnMut() + 'static) {
    for owned in [false, true] {
        let (client, mut server) = tcp_pair().wait();
        let mut client = client.into_std().unwrap();
        let read = async {
            match owned {
                true => server.read_owned(Vec::with_capacity(1)).await.0,
                false => server.read(&mut [0]).await,
            }
        };
        let hog = async {
            client.write_all(b"x").unwrap();
            let start = Instant::now();
            while start.elapsed() < PATIENCE / 4 {
                step().await;
            }
        };
        let race = futures::future::select(Box::pin(read), Box::pin(hog));
        assert!(matches!(block_on(race), futures::future::Either::Left(_)));
    }
}

#[test]
fn io_goes_on_beside_a_task_that_always_yields() {
    assert_io_goes_on_beside(async || yield_now().await);
}

#[test]
fn io_goes_on_beside_a_socket_that_is_always_ready() {
    let (_, mut ended) = tcp_pair().wait();
    assert_eq!(ended.read(&mut [0]).wait().unwrap(), 0);
    let ended = Rc::new(ended);
    let shared = ended.clone();
    assert_io_goes_on_beside(async move || assert_eq!((&*ended).read(&mut [0]).await.unwrap(), 0));
    assert_io_goes_on_beside(async move || shared.readable().await.unwrap());
}

#[test]
fn data_that_came_in_time_beats_its_timeout_on_a_busy_thread() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        spawn(async move {
            client.try_write(b"x").unwrap();
            std::thread::sleep(MOMENT * 30);
            loop {
                yield_now().await;
            }
        });
        assert!(timeout(MOMENT * 25, server.read(&mut [0])).await.is_ok());
    });
}

#[test]
fn another_thread_wakes_a_thread_that_waits_for_io() {
    run(async {
        let (_client, server) = tcp_pair().await;
        let server = Rc::new(server);
        for owned in [false, true] {
            let server = server.clone();
            spawn(async move {
                match owned {
                    true => server.read_owned(Vec::with_capacity(1)).await.0,
                    false => (&*server).read(&mut [0]).await,
                }
            });
            for _ in 0..3 {
                let (sender, receiver) = futures::channel::oneshot::channel();
                std::thread::spawn(|| {
                    std::thread::sleep(MOMENT);
                    sender.send(())
                });
                receiver.await.unwrap();
            }
        }
    });
}

#[test]
fn a_wait_that_nothing_would_end_panics_and_the_socket_stays_usable() {
    let (mut client, mut server) = tcp_pair().wait();
    let listener = listener().wait();
    let cure = "no twoply executor is running";
    assert_panics(cure, || listener.accept().now_or_never());
    assert_panics(cure, || server.read(&mut [0]).now_or_never());
    assert_panics(cure, || server.read_owned(vec![0]).now_or_never());
    client.write_all(b"x").wait().unwrap();
    assert_eq!(run(server.read(&mut [0])).unwrap(), 1);
}

#[test]
fn a_long_wait_for_io_is_not_taken_for_a_deadlock() {
    let (client, mut server) = tcp_pair().wait();
    let mut client = client.into_std().unwrap();
    let thread = std::thread::spawn(move || {
        for _ in 0..2 {
            std::thread::sleep(MOMENT * 60);
            client.write_all(b"x").unwrap();
        }
    });
    assert_eq!(block_on(server.read_owned(vec![0])).0.unwrap(), 1);
    assert_eq!(block_on(server.read(&mut [0])).unwrap(), 1);
    thread.join().unwrap();
}

#[test]
fn waits_that_were_given_up_do_not_hide_a_deadlock() {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let listener = listener().wait();
        let (_client, mut server) = tcp_pair().wait();
        assert!(timeout(MOMENT, listener.accept()).wait().is_err());
        assert!(timeout(MOMENT, server.read(&mut [0])).wait().is_err());
        drop(server);
        assert_panics("deadlock", || block_on(std::future::pending::<()>()));
        sender.send(()).unwrap();
    });
    receiver.recv_timeout(PATIENCE).unwrap();
}

#[cfg(unix)]
#[test]
fn a_ready_socket_waits_for_no_more_than_two_slow_polls() {
    let (near, far) = twoply::net::UnixStream::pair().unwrap();
    let polls = crate::common::Counter::default();
    let counted = polls.clone();
    twoply::block_on(async {
        spawn(async move {
            far.try_write(b"x").unwrap();
            while counted.get() < 100 {
                std::thread::sleep(MOMENT);
                twoply::task::yield_now().await;
                counted.add();
            }
        });
        near.read_owned(vec![0]).await.0.unwrap();
    });
    assert!(polls.get() <= 2, "{} polls", polls.get());
}
