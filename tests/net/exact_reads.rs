//! Streams that one read empties time after time, and that then change their habits.

use std::cell::Cell;
use std::rc::Rc;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, future::join_all, join};
use twoply::task::yield_now;
use twoply::{spawn, time};

use crate::support::{PATIENCE, pattern, run, tcp_pair};

const FRAME: usize = 8;

/// Sends `singles` frames one at a time, and then three at once and the end of the stream.
async fn converse<S: AsyncRead + AsyncWrite + Unpin>((mut near, mut far): (S, S), singles: usize) {
    let sent = pattern(FRAME * (singles + 3));
    let (one_by_one, together) = sent.split_at(FRAME * singles);
    let send = async {
        for frame in one_by_one.chunks(FRAME) {
            far.write_all(frame).await.unwrap();
            far.read_exact(&mut [0]).await.unwrap();
        }
        far.write_all(together).await.unwrap();
        // No further event comes until the reader has had all of that.
        far.read_exact(&mut [0]).await.unwrap();
        far.close().await.unwrap();
    };
    let receive = async {
        let mut frame = [0; FRAME];
        for (index, expected) in sent.chunks(FRAME).enumerate() {
            near.read_exact(&mut frame).await.unwrap();
            assert_eq!(frame, expected);
            if index < singles || index == singles + 2 {
                near.write_all(&[0]).await.unwrap();
            }
        }
        assert_eq!(near.read(&mut frame).await.unwrap(), 0);
    };
    join!(receive, send);
}

#[test]
fn bytes_beyond_the_usual_read_arrive_on_a_thread_that_sleeps() {
    run(async {
        for singles in 0..40 {
            converse(tcp_pair().await, singles).await;
            converse(twoply::net::UnixStream::pair().unwrap(), singles).await;
        }
    });
}

#[test]
fn they_arrive_on_a_thread_that_never_sleeps() {
    run(async {
        let is_over = Rc::new(Cell::new(false));
        let seen = is_over.clone();
        spawn(async move {
            while !seen.get() {
                yield_now().await;
            }
        });
        converse(tcp_pair().await, 10).await;
        is_over.set(true);
    });
}

#[test]
fn they_arrive_on_many_streams_at_once() {
    run(async {
        let mut tasks = Vec::new();
        for _ in 0..70 {
            tasks.push(spawn(converse(tcp_pair().await, 10)));
        }
        join_all(tasks).await.into_iter().for_each(Result::unwrap);
    });
}

#[test]
fn a_paused_clock_does_not_jump_past_them() {
    twoply::block_on(async {
        time::pause();
        let talk = converse(twoply::net::UnixStream::pair().unwrap(), 10);
        time::timeout(PATIENCE, talk).await.unwrap();
    });
}

#[test]
#[cfg(feature = "tokio")]
fn they_arrive_while_tokio_does_the_sleeping() {
    twoply::compat::tokio::block_on(async {
        let talk = converse(tcp_pair().await, 10);
        tokio::select! {
            biased;
            () = time::sleep(PATIENCE) => panic!("the test is stuck"),
            () = talk => {}
        }
    });
}
