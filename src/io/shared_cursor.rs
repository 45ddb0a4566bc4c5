//! Finds out whether an object reads and writes at one cursor, for a wrapper whose `Write` cannot
//! demand `AsyncSeek`.
//!
//! A socket's two directions are separate. A file has one cursor, so bytes that were read ahead must
//! be given back before a write. Two things tell the one from the other: our own `File` reports each
//! read, through whatever wraps it, and any other such object has `AsyncSeek`.

use std::cell::Cell;
use std::io::{self, SeekFrom};
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_io::AsyncSeek;

pub(super) type PollSeek<T> = fn(&mut T, &mut Context<'_>, SeekFrom) -> Poll<io::Result<u64>>;

/// How far a `File`'s cursor, as its caller sees it, is ahead of the system's. Its users take turns:
/// it is atomic only so that it can be sent.
#[derive(Default)]
pub(crate) struct Lead {
    distance: AtomicI64,
    /// Bytes that were read ahead, for the file to take back if the write in progress reaches it.
    offer: AtomicI64,
}

impl Lead {
    #[inline]
    pub(crate) fn get(&self) -> i64 {
        self.distance.load(Relaxed)
    }

    pub(crate) fn add(&self, distance: i64) {
        self.distance.fetch_add(distance, Relaxed);
    }

    pub(crate) fn accept_offer(&self) {
        self.add(-self.offer.swap(0, Relaxed));
    }

    /// Offers `unread` bytes back for as long as `write` runs, and says whether they were taken.
    pub(super) fn offer<R>(&self, unread: usize, write: impl FnOnce() -> R) -> (R, bool) {
        self.offer.store(unread as i64, Relaxed);
        (write(), self.offer.swap(0, Relaxed) == 0)
    }
}

/// What is known of an object's cursor.
pub(super) enum Sharing<T> {
    /// No `File` has reported a read.
    Unreported,
    Separate,
    /// The object has been declared, or seen, to seek.
    Seeks(PollSeek<T>),
    /// The bytes came straight from a `File`.
    File(Arc<Lead>),
    /// They came from a `File`, by way of something that keeps or changes them.
    Hidden,
}

enum Report {
    None,
    Stream,
    File(Arc<Lead>, Fill),
    /// Bytes of an object with one cursor came from a buffer.
    Buffered,
}

/// Enough of a read to tell whether a wrapper has passed it on as it was.
#[derive(PartialEq)]
struct Fill {
    address: usize,
    length: usize,
    ends: [Option<[u8; 8]>; 2],
}

impl Fill {
    fn of(bytes: &[u8]) -> Self {
        Self {
            address: bytes.as_ptr().addr(),
            length: bytes.len(),
            ends: [bytes.first_chunk().copied(), bytes.last_chunk().copied()],
        }
    }
}

thread_local! {
    static IS_LISTENING: Cell<bool> = const { Cell::new(false) };
    // Spares most reads a look at the report.
    static HAS_REPORT: Cell<bool> = const { Cell::new(false) };
    // Taken at the end of each poll that listens. With no destructor it serves those of others.
    static REPORT: Cell<ManuallyDrop<Report>> =
        const { Cell::new(ManuallyDrop::new(Report::None)) };
}

fn replace_report(report: Report) -> Report {
    HAS_REPORT.set(!matches!(report, Report::None));
    ManuallyDrop::into_inner(REPORT.replace(ManuallyDrop::new(report)))
}

/// Says that a `File` is a pipe or a terminal, and is being read.
#[inline]
pub(crate) fn report_stream() {
    if IS_LISTENING.get() {
        replace_report(Report::Stream);
    }
}

/// Says that a `File` has just filled `bytes` and moved its cursor past them.
#[inline]
pub(crate) fn report_file(cursor: impl FnOnce() -> Arc<Lead>, bytes: &[u8]) {
    if IS_LISTENING.get() {
        replace_report(Report::File(cursor(), Fill::of(bytes)));
    }
}

impl<T> Sharing<T> {
    pub(super) fn is_separate(&self) -> bool {
        match self {
            Self::Unreported => !has_seek::<T>(),
            known => matches!(known, Self::Separate),
        }
    }

    /// Tells a wrapper further out that it has been given bytes which were read ahead here.
    #[inline]
    pub(super) fn report_buffered(&self) {
        if IS_LISTENING.get() && !self.is_separate() {
            replace_report(Report::Buffered);
        }
    }

    /// Has `read` fill `buffer` from the object, and learns what it can from that.
    #[inline]
    pub(super) fn observe(
        &mut self,
        buffer: &mut [u8],
        read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if let Self::Seeks(_) | Self::Separate = self {
            return read(buffer);
        }
        let outer = HAS_REPORT
            .get()
            .then(|| Box::new(replace_report(Report::None)));
        let was_listening = IS_LISTENING.replace(true);
        let polled = read(buffer);
        IS_LISTENING.set(was_listening);
        if HAS_REPORT.get() || outer.is_some() || !matches!(self, Self::Unreported) {
            let filled = match polled {
                Poll::Ready(Ok(count)) => buffer.get(..count),
                _ => None,
            };
            self.learn(filled, outer);
        }
        polled
    }

    /// Takes the report of a read, and puts back the one that came before it.
    #[inline(never)]
    fn learn(&mut self, filled: Option<&[u8]>, outer: Option<Box<Report>>) {
        match replace_report(outer.map_or(Report::None, |it| *it)) {
            Report::File(cursor, fill) if filled.is_some_and(|it| Fill::of(it) == fill) => {
                *self = Self::File(cursor);
            }
            Report::None if matches!(self, Self::Unreported) => {}
            Report::Stream => *self = Self::Separate,
            Report::File(..) | Report::Buffered | Report::None => *self = Self::Hidden,
        }
    }
}

/// Whether `T` has `AsyncSeek`.
///
/// Generic code cannot ask that directly. But `Fuse` is documented to pass calls straight on to a
/// `FusedIterator`, and the probe is one exactly when `T` has the trait.
fn has_seek<T>() -> bool {
    struct Probe<'a, T>(&'a Cell<u8>, PhantomData<fn(T)>);

    impl<T> Iterator for Probe<'_, T> {
        type Item = ();

        fn next(&mut self) -> Option<()> {
            self.0.update(|calls| calls + 1);
            None
        }
    }

    impl<T: AsyncSeek> FusedIterator for Probe<'_, T> {}

    fn is_fused<T>() -> bool {
        let calls = Cell::new(0);
        let mut probe = Probe::<T>(&calls, PhantomData).fuse();
        let _ = (probe.next(), probe.next());
        calls.get() == 2
    }

    // Should the probe ever stop working, every object counts as seeking: an error, not a wrong write.
    is_fused::<T>() || !is_fused::<Pin<Box<dyn AsyncSeek>>>()
}
