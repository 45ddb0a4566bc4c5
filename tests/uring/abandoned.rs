use std::io::{ErrorKind, Read, Write};

use futures::future::{join_all, maybe_done};
use futures::{AsyncReadExt, poll};
use twoply::net::{Backend, UnixStream, UnreadBytes, backend};
use twoply::task::yield_now;
use twoply::time::{self, Duration, sleep, timeout};
use twoply::{Awaitable, block_on, spawn};

use crate::common::isolated;
use crate::support::{MOMENT, open_descriptors, run, tcp_pair};

/// More than the submission queue holds.
const CROWD: usize = 400;

/// Makes the descriptors that the thread keeps, and counts them.
fn baseline() -> usize {
    drop(UnixStream::pair());
    let _ = backend();
    open_descriptors()
}

#[test]
fn thousands_of_timed_out_operations_leave_no_descriptor_open() {
    isolated(|| {
        let before = baseline();
        let time_out = async || {
            let (near, _far) = UnixStream::pair().unwrap();
            near.set_send_buffer_size(0).unwrap();
            while near.try_write(&[0; 4096]).is_ok() {}
            for _ in 0..5 {
                let read = timeout(MOMENT, near.read_owned(Vec::with_capacity(64)));
                let write = timeout(MOMENT, near.write_owned(vec![0; 64]));
                let (read, written) = futures::join!(read, write);
                assert!(read.is_err() && written.is_err());
            }
        };
        let outcomes = run(async { join_all((0..CROWD).map(|_| spawn(time_out()))).await });
        assert!(outcomes.iter().all(Result::is_ok));
        assert_eq!(open_descriptors(), before);
    });
}

#[test]
fn a_thread_that_ends_in_mid_operation_closes_everything() {
    isolated(|| {
        let before = open_descriptors();
        let thread = std::thread::spawn(|| {
            block_on(async {
                let mut peers = Vec::new();
                for _ in 0..CROWD {
                    let (near, far) = UnixStream::pair().unwrap();
                    spawn(async move { near.read_owned(vec![0]).await });
                    peers.push(far.into_std().unwrap());
                }
                yield_now().await;
                peers
            })
        });
        for mut peer in thread.join().unwrap() {
            assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        }
        assert_eq!(open_descriptors(), before);
    });
}

#[test]
fn dropping_a_stream_closes_it_at_once_even_if_its_read_was_forgotten() {
    // Alone, as a child that another test is starting would keep the descriptor open.
    isolated(|| {
        run(async {
            for forget in [false, true] {
                let (near, far) = UnixStream::pair().unwrap();
                let mut read = Box::pin(near.read_owned(vec![0]));
                assert!(poll!(&mut read).is_pending());
                sleep(MOMENT).await;
                match forget {
                    true => forget_in_place(read),
                    false => drop(read),
                }
                drop(near);
                assert_eq!(far.try_read(&mut [0]).unwrap(), 0);
            }
        });
    });
}

/// Forgets a future, but not so that a leak checker minds.
fn forget_in_place<F>(future: std::pin::Pin<Box<F>>) {
    static KEPT: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());
    KEPT.lock().unwrap().push(&raw const *future as usize);
    std::mem::forget(future);
}

#[test]
fn a_forgotten_write_never_reaches_the_next_holder_of_its_descriptor() {
    isolated(|| {
        run(async {
            let (old, _old_peer) = UnixStream::pair().unwrap();
            let number = std::os::fd::AsRawFd::as_raw_fd(&old);
            // With another task to run, the write is only queued.
            spawn(async {});
            let mut write = Box::pin(old.write_owned(b"secret".to_vec()));
            let _ = poll!(&mut write);
            forget_in_place(write);
            drop(old);

            let (new, new_peer) = UnixStream::pair().unwrap();
            assert_eq!(std::os::fd::AsRawFd::as_raw_fd(&new), number);
            sleep(MOMENT).await;
            let error = new_peer.try_read(&mut [0; 8]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
        });
    });
}

#[test]
fn the_kernel_does_not_write_to_the_buffer_of_a_dropped_read() {
    run(async {
        let (near, mut far) = UnixStream::pair().unwrap();
        let read = far.read_owned(Vec::with_capacity(512));
        assert!(timeout(MOMENT, read).await.is_err());
        // One of these has the memory that the buffer had.
        let heirs = vec![vec![0u8; 512]; 64];
        near.try_write(&[1; 512]).unwrap();
        sleep(MOMENT).await;
        assert!(
            std::hint::black_box(&heirs)
                .concat()
                .iter()
                .all(|byte| *byte == 0)
        );
        far.read_exact(&mut [0; 512]).await.unwrap();
    });
}

#[test]
fn more_operations_than_either_queue_holds_all_complete() {
    const WRITES: usize = 5000;
    run(async {
        let (client, mut server) = tcp_pair().await;
        // With another task to run, each write is only queued.
        spawn(async {});
        let start = |_| Box::pin(maybe_done(client.write_owned(vec![7])));
        let mut writes: Vec<_> = (0..WRITES).map(start).collect();
        for write in &mut writes {
            let _ = poll!(write);
        }
        let mut received = vec![0; WRITES];
        let (read, _) = futures::join!(server.read_exact(&mut received), join_all(&mut writes));
        read.unwrap();
        assert_eq!(received, [7; WRITES]);
        for write in &mut writes {
            assert_eq!(write.as_mut().take_output().unwrap().0.unwrap(), 1);
        }
    });
}

#[test]
fn leaving_for_std_hands_over_the_bytes_that_a_cancelled_read_took() {
    // Alone, as a child that another test is starting would keep the descriptor open.
    isolated(|| {
        let (near, far) = UnixStream::pair().unwrap();
        run(async {
            let mut read = Box::pin(far.read_owned(Vec::with_capacity(3)));
            assert!(poll!(&mut read).is_pending());
            near.into_std().unwrap().write_all(b"abcdef").unwrap();
            sleep(MOMENT).await;
        });
        let (mut received, mut far) = match far.into_std() {
            Ok(far) => (Vec::new(), far),
            Err(error) => {
                let unread: UnreadBytes = error.downcast().unwrap();
                (unread.bytes, unread.socket.into())
            }
        };
        assert_eq!(received.is_empty(), backend() == Backend::Readiness);
        far.read_to_end(&mut received).unwrap();
        assert_eq!(received, b"abcdef");
    });
}

#[test]
fn a_paused_clock_jumps_over_an_idle_receive_but_not_over_a_queued_send() {
    const LIMIT: Duration = Duration::from_secs(1000);
    time::pause();
    let start = time::now();
    let (near, far) = UnixStream::pair().unwrap();
    assert!(timeout(LIMIT, far.read_owned(vec![0])).wait().is_err());
    let exchange = async { futures::join!(far.read_owned(vec![0]), near.write_owned(vec![1])) };
    assert_eq!(timeout(LIMIT, exchange).wait().unwrap().0.1, [1]);
    assert_eq!(time::now() - start, LIMIT);
}
