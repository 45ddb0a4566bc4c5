//! `ready`, a caller's own system calls, and the `poll_` and `try_` forms.

use std::future::poll_fn;
use std::io::{ErrorKind, IoSlice, IoSliceMut, Read, Result};

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, join, poll};
use socket2::SockRef;
use twoply::io::{Interest, Ready};
use twoply::net::{Backend, TcpStream, set_backend};
use twoply::spawn;
use twoply::task::yield_now;
use twoply::time::sleep;

use crate::support::{MOMENT, fill, listener, run, tcp_pair, udp_pair};

const BOTH: Interest = Interest::READABLE.add(Interest::WRITABLE);

fn would_block<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

#[test]
fn interests_join_and_part() {
    let mut interest = Interest::ERROR;
    interest |= BOTH;
    assert_eq!(interest.remove(BOTH), Some(Interest::ERROR));
    assert_eq!(BOTH.remove(interest), None);
}

#[test]
fn ready_tells_only_what_is_so_and_was_asked() {
    run(async {
        let (near, mut far) = tcp_pair().await;
        assert_eq!(near.ready(BOTH).await.unwrap(), Ready::WRITABLE);
        far.write_all(b"x").await.unwrap();
        assert_eq!(
            near.ready(Interest::READABLE).await.unwrap(),
            Ready::READABLE
        );
        assert_eq!(
            near.ready(BOTH).await.unwrap(),
            Ready::READABLE | Ready::WRITABLE
        );
        near.try_read(&mut [0]).unwrap();
        far.close().await.unwrap();
        let ready = near.ready(Interest::READABLE).await.unwrap();
        assert!(ready.is_readable() && !ready.is_writable());
        assert!(ready.is_read_closed() || !cfg!(target_os = "linux"));
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a full stream to stay full")]
fn a_wait_for_both_directions_ends_at_either() {
    run(async {
        let (near, mut far) = tcp_pair().await;
        let sent = fill(&near).await;
        let (ready, _) = join!(near.ready(BOTH), far.write_all(b"x"));
        assert_eq!(ready.unwrap(), Ready::READABLE);
        near.try_read(&mut [0]).unwrap();
        let mut room = vec![0; sent];
        let (ready, _) = join!(near.ready(BOTH), far.read_exact(&mut room));
        assert_eq!(ready.unwrap(), Ready::WRITABLE);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn waiting_for_errors_and_urgent_data_leaves_readers_alone() {
    run(async {
        let (near, far) = tcp_pair().await;
        far.try_write(b"x").unwrap();
        near.readable().await.unwrap();
        let mut failed = std::pin::pin!(near.ready(Interest::ERROR));
        let mut urgent = std::pin::pin!(near.ready(Interest::PRIORITY));
        assert!(poll!(&mut failed).is_pending() && poll!(&mut urgent).is_pending());
        sleep(MOMENT).await;
        assert!(poll!(&mut failed).is_pending() && poll!(&mut urgent).is_pending());
        assert_eq!((&near).read(&mut [0]).await.unwrap(), 1);
        SockRef::from(&far).send_out_of_band(b"!").unwrap();
        assert!(urgent.await.unwrap().is_priority());
        far.set_zero_linger().unwrap();
        drop(far);
        assert!(failed.await.unwrap().is_error());
        assert!(near.ready(BOTH).await.unwrap().is_write_closed());
    });
}

#[test]
fn a_closure_runs_only_when_the_socket_is_ready_and_again_at_each_event() {
    run(async {
        let (near, far) = tcp_pair().await;
        assert!(would_block(
            near.try_io::<()>(Interest::READABLE, || unreachable!())
        ));
        let mut got = Vec::new();
        let two_bytes = near.async_io(Interest::READABLE, || {
            while got.len() < 2 {
                let mut byte = [0];
                (&*SockRef::from(&near)).read_exact(&mut byte)?;
                got.extend(byte);
            }
            Ok(())
        });
        let peer = async {
            for byte in [b"a", b"b"] {
                sleep(MOMENT).await;
                far.try_io(Interest::WRITABLE, || SockRef::from(&far).send(byte))
                    .unwrap();
            }
        };
        join!(two_bytes, peer).0.unwrap();
        assert_eq!(got, b"ab");
    });
}

#[test]
fn a_closure_never_skips_what_a_cancelled_owned_read_took() {
    for backend in [Backend::Readiness, Backend::IoUring] {
        if set_backend(backend).is_err() {
            continue;
        }
        run(async {
            let (near, far) = tcp_pair().await;
            let mut owned = Box::pin(near.read_owned(Vec::with_capacity(1)));
            assert!(poll!(&mut owned).is_pending());
            far.try_write(b"ab").unwrap();
            sleep(MOMENT).await;
            drop(owned);
            let mut byte = [0];
            let own_read = || (&*SockRef::from(&near)).read(&mut byte);
            if let Err(error) = near.async_io(Interest::READABLE, own_read).await {
                assert_eq!(
                    (error.kind(), backend),
                    (ErrorKind::ResourceBusy, Backend::IoUring)
                );
                near.try_read(&mut byte).unwrap();
            }
            assert_eq!(&byte, b"a");
        });
    }
}

#[test]
fn a_loop_on_a_socket_that_is_always_ready_lets_other_tasks_run() {
    run(async {
        let near = tcp_pair().await;
        let other = spawn(yield_now());
        while !other.is_finished() {
            near.0.ready(BOTH).await.unwrap();
        }
    });
}

#[test]
fn halves_peek_poll_and_try_as_the_stream_does() {
    run(async {
        let (mut near, far) = tcp_pair().await;
        let ((reader, _), (_, writer)) = (TcpStream::split(&mut near), far.into_split());
        let (mut first, mut second) = ([0; 1], [0; 2]);
        assert!(would_block(reader.try_peek(&mut first)));
        poll_fn(|context| writer.poll_write_ready(context))
            .await
            .unwrap();
        let slices = [IoSlice::new(b"a"), IoSlice::new(b"bc")];
        assert_eq!(writer.try_write_vectored(&slices).unwrap(), 3);
        poll_fn(|context| reader.poll_read_ready(context))
            .await
            .unwrap();
        assert_eq!(reader.peek(&mut second).await.unwrap(), 2);
        assert_eq!(&second, b"ab");
        let buffers = &mut [IoSliceMut::new(&mut first), IoSliceMut::new(&mut second)];
        assert_eq!(reader.try_read_vectored(buffers).unwrap(), 3);
        assert_eq!((&first, &second), (b"a", b"bc"));
    });
}

#[test]
fn a_datagram_s_sender_can_be_seen_before_it_is_received() {
    run(async {
        let (near, far) = udp_pair().await;
        assert!(would_block(near.try_peek_sender()));
        let send = poll_fn(|context| far.poll_send(context, b"hello"));
        let (sender, _) = join!(near.peek_sender(), send);
        assert_eq!(sender.unwrap(), far.local_addr().unwrap());
        assert_eq!(near.try_peek(&mut [0; 9]).unwrap(), 5);
        let receive = poll_fn(|context| near.poll_recv(context, &mut [0; 9]));
        assert_eq!(receive.await.unwrap(), 5);
        assert!(
            poll_fn(|context| near.poll_recv_ready(context))
                .now_or_never()
                .is_none()
        );
    });
}

#[test]
fn a_listener_can_be_asked_without_waiting() {
    run(async {
        let listener = listener().await;
        assert!(would_block(listener.try_accept()));
        let client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let peer = loop {
            match listener.try_accept() {
                Ok((_, peer)) => break peer,
                Err(_) => sleep(MOMENT).await,
            }
        };
        assert_eq!(peer, client.local_addr().unwrap());
    });
}

#[test]
#[cfg(feature = "tokio")]
fn the_buf_forms_leave_the_spare_room_alone() {
    run(async {
        let ((near, far), (receiver, sender)) = (tcp_pair().await, udp_pair().await);
        let mut memory = [9; 8];
        let mut room = &mut memory[..];
        far.try_write(b"ab").unwrap();
        near.readable().await.unwrap();
        assert_eq!(near.try_read_buf(&mut room).unwrap(), 2);
        join!(receiver.recv_buf(&mut room), sender.send(b"c"))
            .0
            .unwrap();
        assert_eq!(memory, [b'a', b'b', b'c', 9, 9, 9, 9, 9]);
    });
}

#[test]
#[cfg(feature = "tokio")]
fn the_buf_forms_append() {
    run(async {
        let ((near, far), (receiver, sender)) = (tcp_pair().await, udp_pair().await);
        let mut all = Vec::with_capacity(16);
        assert!(would_block(near.try_read_buf(&mut all)) && all.is_empty());
        far.try_write(b"one").unwrap();
        near.readable().await.unwrap();
        assert_eq!(near.try_read_buf(&mut all).unwrap(), 3);
        let (count, _) = join!(receiver.recv_buf(&mut all), sender.send(b"two"));
        assert_eq!((count.unwrap(), &all[..]), (3, &b"onetwo"[..]));
    });
}
