//! hyper's runtime traits, called by hand. Whole connections are tested in `examples/service`.

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use futures::future::poll_fn;
use futures::poll;
use hyper::rt::{Executor as _, Read, ReadBuf, Sleep, Timer as _, Write};
use twoply::compat::hyper::{Executor, Timer};
use twoply::io::SyncIo;
use twoply::{block_on, time};

use crate::common::assert_panics;
use crate::sockets::{run, tcp_pair};

const HOUR: Duration = Duration::from_secs(3600);

async fn read(mut reader: impl Read + Unpin) -> Vec<u8> {
    let mut room = Box::<[u8]>::new_uninit_slice(16);
    let mut buffer = ReadBuf::uninit(&mut room);
    let read = poll_fn(|context| Pin::new(&mut reader).poll_read(context, buffer.unfilled()));
    read.await.unwrap();
    buffer.filled().to_vec()
}

#[test]
fn a_stream_carries_bytes_and_the_end() {
    run(async {
        let (mut client, server) = tcp_pair().await;
        let write = poll_fn(|context| Pin::new(&mut client).poll_write(context, b"x"));
        assert_eq!(write.await.unwrap(), 1);
        let shutdown = poll_fn(|context| Pin::new(&mut client).poll_shutdown(context));
        shutdown.await.unwrap();
        assert_eq!(read(&server).await, b"x");
        assert_eq!(read(&server).await, b"");
    });
}

#[test]
fn a_file_is_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "two ply").unwrap();
    let bytes = run(async { read(twoply::fs::File::open(&file).await.unwrap()).await });
    assert_eq!(bytes, b"two ply");
}

#[test]
fn a_reader_that_reports_too_much_panics_and_exposes_no_memory() {
    struct Boastful;

    impl futures::AsyncRead for Boastful {
        fn poll_read(
            self: Pin<&mut Self>,
            _: &mut Context<'_>,
            buffer: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            Poll::Ready(Ok(buffer.len() + 1))
        }
    }

    let reader = SyncIo::with_capacity(1, Boastful).into_inner();
    assert_panics("more bytes than its buffer holds", || run(read(reader)));
}

#[test]
fn the_executor_runs_a_future_that_is_not_send() {
    let has_run = Rc::new(Cell::new(false));
    let flag = has_run.clone();
    block_on(async {
        Executor.execute(async move { flag.set(true) });
        twoply::task::yield_now().await;
    });
    assert!(has_run.get());
}

#[test]
fn the_timer_follows_the_virtual_clock() {
    block_on(async {
        time::pause();
        let start = Timer.now();
        let mut sleep = Timer.sleep(HOUR);
        assert!(poll!(&mut sleep).is_pending());
        Timer.reset(&mut sleep, start + 2 * HOUR);
        sleep.await;
        assert_eq!(Timer.now() - start, 2 * HOUR);
        Timer.sleep(HOUR).await;
        assert_eq!(Timer.now() - start, 3 * HOUR);
        assert!(poll!(Timer.sleep(Duration::MAX)).is_pending());
    });
}

struct Nobody;

impl Wake for Nobody {
    fn wake(self: Arc<Self>) {}
}

/// A sleep that is waiting on this thread, and a way to see whether its timer is still set.
fn waiting_sleep() -> (Pin<Box<dyn Sleep>>, impl Fn() -> bool) {
    let (mut sleep, nobody) = (Timer.sleep(HOUR), Arc::new(Nobody));
    let waker = Waker::from(nobody.clone());
    assert!((sleep.as_mut().poll(&mut Context::from_waker(&waker))).is_pending());
    (sleep, move || Arc::strong_count(&nobody) > 1)
}

#[test]
fn dropping_a_sleep_on_any_thread_frees_its_timer() {
    block_on(async {
        let (sleep, is_set) = waiting_sleep();
        assert!(is_set());
        drop(sleep);
        assert!(!is_set());

        let (sleep, is_set) = waiting_sleep();
        thread::spawn(|| drop(sleep)).join().unwrap();
        let _next = waiting_sleep();
        assert!(!is_set());
    });
}

#[test]
fn a_sleep_that_moves_to_another_thread_ends_there() {
    let (sleep, is_set) = thread::spawn(|| block_on(async { waiting_sleep() }))
        .join()
        .unwrap();
    block_on(async {
        time::pause();
        let (start, _neighbour) = (Timer.now(), waiting_sleep());
        sleep.await;
        assert!(Timer.now() - start > HOUR / 2);
    });
    assert!(!is_set());
}

#[test]
fn a_sleep_with_no_executor_panics_with_the_cure() {
    assert_panics("twoply::block_on", waiting_sleep);
}
