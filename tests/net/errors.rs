use std::io::ErrorKind;
use std::net::SocketAddr;

use futures::{AsyncReadExt, AsyncWriteExt};
use twoply::net::{TcpSocket, TcpStream};
use twoply::spawn;
use twoply::time::{Duration, sleep};

use crate::cancel::lose_race;
use crate::support::{ANY_PORT, MOMENT, fill, listener, run, tcp_pair};

async fn reset(stream: TcpStream) {
    sleep(MOMENT).await;
    stream.set_linger(Some(Duration::ZERO)).unwrap();
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "a bound port is silent there")]
fn connecting_goes_on_to_the_next_address_and_reports_the_last_error() {
    run(async {
        // Bound but not listening, so that the port is ours and refuses.
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind(ANY_PORT.parse().unwrap()).unwrap();
        let listener = listener().await;
        let addresses = [closed.local_addr().unwrap(), listener.local_addr().unwrap()];
        let stream = TcpStream::connect(&addresses[..]).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), addresses[1]);
        let error = TcpStream::connect(addresses[0]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
        let none: &[SocketAddr] = &[];
        let error = TcpStream::connect(none).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    });
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Wine shows a reader a reset as the end of the stream"
)]
fn a_reset_reaches_a_waiting_reader_as_an_error() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        spawn(reset(client));
        let error = server.read(&mut [0]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);

        let (client, server) = tcp_pair().await;
        spawn(reset(client));
        let error = server.read_owned(vec![0]).await.0.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    });
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Wine shows a reader a reset as the end of the stream"
)]
fn a_reset_is_not_lost_with_a_cancelled_owned_read() {
    run(async {
        let (client, mut server) = tcp_pair().await;
        lose_race(server.read_owned(vec![0]), reset(client)).await;
        let error = server.read(&mut [0]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    });
}

#[test]
fn a_reset_reaches_a_waiting_writer_as_an_error() {
    run(async {
        for owned in [false, true] {
            let (client, mut server) = tcp_pair().await;
            fill(&server).await;
            spawn(reset(client));
            let written = match owned {
                true => server.write_all_owned(vec![0; 8_000_000]).await.0,
                false => server.write_all(&vec![0; 8_000_000]).await,
            };
            use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
            let kind = written.unwrap_err().kind();
            assert!(matches!(
                kind,
                ConnectionReset | BrokenPipe | ConnectionAborted
            ));
        }
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{self, IoSlice, Write};

    use twoply::Awaitable;
    use twoply::net::UnixStream;

    use super::*;
    use crate::common::isolated;

    #[test]
    #[cfg_attr(twoply_valgrind, ignore = "valgrind only pretends to lower the limit")]
    fn accept_reports_a_lack_of_descriptors_and_keeps_the_connection() {
        isolated(|| {
            run(async {
                let listener = listener().await;
                let client = TcpStream::connect(listener.local_addr().unwrap()).await;
                assert!(crate::support::limit_descriptors(64));
                let open = || std::fs::File::open("/dev/null").ok();
                let hoard: Vec<_> = std::iter::from_fn(open).take(64).collect();
                for _ in 0..2 {
                    let error = listener.accept().await.unwrap_err();
                    assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
                    sleep(MOMENT).await;
                }
                drop(hoard);
                let (_, peer) = listener.accept().await.unwrap();
                assert_eq!(peer, client.unwrap().local_addr().unwrap());
            });
        });
    }

    #[test]
    fn signals_neither_fail_a_wait_nor_cut_it_short() {
        extern "C" fn ignore(_: i32) {}

        isolated(|| {
            // SAFETY: the handler does nothing.
            let this_thread = unsafe {
                libc::signal(libc::SIGUSR1, ignore as extern "C" fn(i32) as usize);
                libc::pthread_self() as usize
            };
            for owned in [false, true] {
                let (client, mut server) = tcp_pair().wait();
                let mut client = client.into_std().unwrap();
                let signaller = std::thread::spawn(move || {
                    for _ in 0..30 {
                        std::thread::sleep(MOMENT / 2);
                        // SAFETY: the thread is alive, since it joins this one.
                        unsafe { libc::pthread_kill(this_thread as _, libc::SIGUSR1) };
                    }
                    client.write_all(b"x").unwrap();
                });
                let start = std::time::Instant::now();
                sleep(MOMENT * 3).wait();
                assert!(start.elapsed() >= MOMENT * 3);
                let count = match owned {
                    true => run(server.read_owned(vec![0])).0,
                    false => run(server.read(&mut [0])),
                };
                assert_eq!(count.unwrap(), 1);
                signaller.join().unwrap();
            }
        });
    }

    #[test]
    fn an_interrupted_call_is_made_again() {
        let (reader, _writer) = io::pipe().unwrap();
        let reader = twoply::io::Async::new(reader).unwrap();
        let mut script = [Err(ErrorKind::Interrupted.into()), Ok(7)].into_iter();
        let outcome = run(reader.read_with(|_| script.next().unwrap()));
        assert_eq!(outcome.unwrap(), 7);
    }

    #[test]
    fn writing_to_a_peer_that_has_gone_raises_no_signal() {
        isolated(|| {
            // SAFETY: this restores the default action, which ends the process.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
            run(async {
                let (mut stream, _) = UnixStream::pair().unwrap();
                let plain = stream.write(b"x").await;
                let vectored = stream.write_vectored(&[IoSlice::new(b"x")]).await;
                spawn(async {});
                for outcome in [plain, vectored, stream.write_owned(vec![0]).await.0] {
                    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::BrokenPipe);
                }
            });
        });
    }
}

#[test]
fn closing_succeeds_after_the_peer_has_reset_the_connection() {
    run(async {
        let (mut client, server) = tcp_pair().await;
        drop(server);
        while client.write_all(b"x").await.is_ok() {
            twoply::time::sleep(crate::support::MOMENT).await;
        }
        client.close().await.unwrap();
    });
}
