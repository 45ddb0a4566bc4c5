use std::cell::RefCell;
use std::future::pending;
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};
use std::rc::Rc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::io::{AsyncReadExt, Cursor};
use tokio_test::assert_pending;
use twoply::io::SyncIo;
use twoply::{Awaitable, Cancelled};

use crate::common::{Counter, isolated};
use crate::support::Stalled;

/// Runs `body` until it waits, cancels it, and gives its result unless it was unwound.
fn cancel<T: 'static>(body: impl FnOnce() -> T + 'static) -> Option<T> {
    let outcome = Rc::new(RefCell::new(None));
    let slot = outcome.clone();
    let fiber = twoply::stackful::awaitable(move || drop(slot.replace(Some(body()))));
    let mut task = tokio_test::task::spawn(fiber);
    assert_pending!(task.poll());
    drop(task);
    assert_eq!(Rc::strong_count(&outcome), 1, "the fiber was leaked");
    outcome.take()
}

#[track_caller]
fn assert_cancelled<T: std::fmt::Debug>(result: io::Result<T>) {
    let error = result.unwrap_err();
    assert!(error.get_ref().is_some_and(|cause| cause.is::<Cancelled>()));
    use ErrorKind::{Interrupted, UnexpectedEof, WouldBlock};
    assert!(!matches!(
        error.kind(),
        Interrupted | WouldBlock | UnexpectedEof
    ));
}

#[test]
fn cancellation_is_a_distinct_and_lasting_error() {
    let results = cancel(|| {
        let mut peer = SyncIo::new(Stalled);
        [
            peer.read(&mut [0]).map(drop),
            peer.read(&mut [0]).map(drop),
            peer.read(&mut [0; 2]).map(drop),
            peer.read_exact(&mut [0; 10_000]),
            peer.fill_buf().map(drop),
            peer.write_all(b"x"),
            peer.flush(),
            peer.close(),
        ]
    });
    results.unwrap().into_iter().for_each(assert_cancelled);
}

#[test]
fn a_cancelled_read_to_the_end_is_not_a_short_success() {
    let mut source = SyncIo::new(Cursor::new("the first half").chain(Stalled));
    assert_cancelled(cancel(move || source.read_to_end(&mut Vec::new())).unwrap());
}

#[test]
fn a_cancelled_parser_does_not_accept_the_digits_so_far() {
    let source = SyncIo::new(Cursor::new("12").chain(Stalled));
    let parsed = cancel(|| serde_json::from_reader::<_, u32>(source)).unwrap();
    assert_cancelled(parsed.map_err(io::Error::from));
}

#[test]
fn bytes_read_before_a_cancellation_outlive_the_fiber() {
    let mut source = SyncIo::new(Cursor::new("abc").chain(Stalled));
    let source = cancel(|| {
        source.read_exact(&mut [0]).unwrap();
        std::future::pending::<()>().try_wait().unwrap_err();
        source
    });
    assert_eq!(source.unwrap().buffer(), b"bc");
}

/// Records what becomes of each write.
struct Recorder(SyncIo<Stalled>, Rc<RefCell<Vec<io::Result<usize>>>>);

impl Write for Recorder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.0.write(bytes);
        let seen = result
            .as_ref()
            .copied()
            .map_err(|error| error.kind().into());
        self.1.borrow_mut().push(result);
        seen
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Cancels a fiber that holds a writer with data that it will try to write as it is dropped.
fn cancel_holding<W: Write + 'static>(wrap: fn(Recorder) -> W) {
    for unwinds in [true, false] {
        let (writes, dropped) = (Rc::default(), Counter::default());
        let (recorder, guard) = (
            Recorder(SyncIo::new(Stalled), Rc::clone(&writes)),
            dropped.guard(),
        );
        let returned = cancel(move || {
            let _guard = guard;
            let mut writer = wrap(recorder);
            match unwinds {
                true => std::future::pending::<()>().wait(),
                false => drop(
                    writer
                        .write_all(b"x")
                        .and_then(|()| writer.flush())
                        .unwrap_err(),
                ),
            }
        });
        assert_eq!(returned.is_none(), unwinds);
        assert_eq!(dropped.get(), 1);
        assert!(!std::thread::panicking());
        let writes = writes.take();
        assert!(
            writes.len() > usize::from(!unwinds),
            "the drop did not write"
        );
        writes.into_iter().for_each(assert_cancelled);
    }
}

#[test]
fn a_buffered_writer_in_a_cancelled_fiber_gets_an_error() {
    isolated(|| {
        cancel_holding(|recorder| {
            let mut writer = BufWriter::new(recorder);
            writer.write_all(b"held back").unwrap();
            writer
        })
    });
}

#[test]
fn a_compressor_in_a_cancelled_fiber_gets_an_error() {
    isolated(|| cancel_holding(|recorder| GzEncoder::new(recorder, Compression::fast())));
}

#[test]
fn a_buffered_writer_in_a_panicking_fiber_does_not_suspend_it() {
    isolated(|| {
        let outcome = twoply::block_on(async {
            let fiber = twoply::spawn_fiber(|| {
                let mut writer = BufWriter::new(SyncIo::new(Stalled));
                writer.write_all(b"held back").unwrap();
                panic!("on purpose");
            });
            let bystander = twoply::spawn(async { std::thread::panicking() });
            assert!(!bystander.await.unwrap());
            fiber.await
        });
        assert!(outcome.unwrap_err().is_panic());
    });
}

#[test]
fn a_buffered_file_keeps_its_bytes_however_its_fiber_is_cancelled() {
    let endings: [fn(); 3] = [
        || pending().wait(),
        || assert!(pending::<()>().try_wait().is_err()),
        || assert!(std::panic::catch_unwind(|| pending::<()>().wait()).is_err()),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (index, ending) in endings.into_iter().enumerate() {
        let path = folder.path().join(index.to_string());
        let mut file = SyncIo::new(twoply::fs::File::create(&path).wait().unwrap());
        file.set_write_timeout(Some(Duration::from_secs(3600)))
            .unwrap();
        let mut log = BufWriter::new(file);
        log.write_all(b"held back").unwrap();
        cancel(move || {
            let _log = log;
            ending();
        });
        assert_eq!(std::fs::read(path).unwrap(), b"held back");
    }
}

#[test]
fn clean_up_does_not_wait_for_the_timeout_of_a_stalled_write() {
    let mut peer = SyncIo::new(Stalled);
    peer.set_write_timeout(Some(Duration::from_millis(1)))
        .unwrap();
    let write = cancel(move || {
        pending::<()>().try_wait().unwrap_err();
        peer.write(b"x")
    });
    assert_cancelled(write.unwrap());
}

#[test]
fn a_cancelled_fiber_that_goes_on_writing_is_stopped() {
    let outcome = cancel(|| {
        pending::<()>().try_wait().unwrap_err();
        let mut sink = SyncIo::new(futures::io::sink());
        let writes = (0..20_000).take_while(|_| sink.write(b"x").is_ok()).count();
        (writes, sink.flush())
    });
    let (writes, flush) = outcome.unwrap();
    assert!((1..=10_000).contains(&writes), "{writes} writes");
    assert_cancelled(flush);
}

#[test]
#[expect(clippy::lines_filter_map_ok, reason = "it is what is being tested")]
fn a_parser_that_skips_errors_is_unwound() {
    let lines = cancel(|| SyncIo::new(Stalled).lines().filter_map(Result::ok).count());
    assert_eq!(lines, None);
}
