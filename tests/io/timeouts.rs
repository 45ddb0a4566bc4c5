use std::io::{self, BufRead, ErrorKind, IoSlice, Read, Write};

use futures::{TryStreamExt, channel::mpsc};
use twoply::io::SyncIo;
use twoply::time::{self, Duration, sleep, timeout};
use twoply::{Awaitable, Cancelled, stackful};

use crate::support::{Hesitant, Stalled, on_fiber};

const LIMIT: Duration = Duration::from_secs(10);

fn limited<T>(object: T) -> SyncIo<T> {
    let mut io = SyncIo::new(object);
    io.set_read_timeout(Some(LIMIT)).unwrap();
    io.set_write_timeout(Some(2 * LIMIT)).unwrap();
    io
}

#[track_caller]
fn time_to_fail<T: std::fmt::Debug>(call: impl FnOnce() -> io::Result<T>) -> Duration {
    let start = time::now();
    assert_eq!(call().unwrap_err().kind(), ErrorKind::TimedOut);
    time::now() - start
}

#[test]
fn each_call_has_the_limit_of_its_direction_on_a_fiber_and_on_a_thread() {
    fn check() {
        let mut peer = limited(Stalled);
        let reads = [
            time_to_fail(|| peer.read(&mut [0])),
            time_to_fail(|| peer.read(&mut [0; 10_000])),
            time_to_fail(|| peer.fill_buf().map(drop)),
        ];
        let writes = [
            time_to_fail(|| peer.write(b"x")),
            time_to_fail(|| peer.write_vectored(&[IoSlice::new(b"x")])),
            time_to_fail(|| peer.flush()),
            time_to_fail(|| peer.close()),
        ];
        assert_eq!((reads, writes), ([LIMIT; 3], [2 * LIMIT; 4]));
    }
    time::pause();
    on_fiber(check);
    check();
}

#[test]
fn the_limit_is_on_silence_and_a_read_that_meets_it_loses_nothing() {
    time::pause();
    on_fiber(|| {
        let (sender, chunks) = mpsc::unbounded::<io::Result<&str>>();
        twoply::spawn(async move {
            for (seconds, chunk) in [(9, "a"), (9, "b"), (11, "c\n")] {
                sleep(Duration::from_secs(seconds)).await;
                sender.unbounded_send(Ok(chunk)).unwrap();
            }
        });
        let (mut peer, mut line) = (limited(chunks.into_async_read()), String::new());
        assert_eq!(time_to_fail(|| peer.read_line(&mut line)).as_secs(), 28);
        peer.read_line(&mut line).unwrap();
        assert_eq!(line, "abc\n");
    });
}

#[test]
fn giving_way_to_other_tasks_is_not_a_timeout() {
    time::pause();
    on_fiber(|| {
        let mut source = SyncIo::with_capacity(0, Hesitant::new(futures::io::repeat(7)));
        source
            .set_read_timeout(Some(Duration::from_nanos(1)))
            .unwrap();
        for _ in 0..1000 {
            assert_eq!(source.read(&mut [0; 2]).unwrap(), 2);
        }
    });
}

#[test]
fn a_limit_can_be_lifted_but_cannot_be_zero() {
    time::pause();
    let mut peer = limited(Stalled);
    let zero = Some(Duration::ZERO);
    for refused in [peer.set_read_timeout(zero), peer.set_write_timeout(zero)] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(peer.read_timeout(), Some(LIMIT));
    assert_eq!(peer.write_timeout(), Some(2 * LIMIT));

    peer.set_read_timeout(None).unwrap();
    let reader = stackful::awaitable(move || peer.read(&mut [0]));
    assert!(timeout(100 * LIMIT, reader).wait().is_err());
}

#[test]
fn a_fiber_that_is_cancelled_under_a_limit_gets_the_cancellation() {
    time::pause();
    let (report, mut outcome) = twoply::sync::oneshot();
    let reader = stackful::awaitable(|| report.send(limited(Stalled).read(&mut [0])));
    assert!(timeout(LIMIT / 2, reader).wait().is_err());
    let error = outcome.try_recv().unwrap().unwrap_err();
    assert!(error.get_ref().unwrap().is::<Cancelled>());
}
