//! Makes a library wait at every read, write or callback, and notes who ran when.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::io::{AsyncRead, AsyncSeek, AsyncWrite, Cursor};
use twoply::{Awaitable, Cancelled, io::SyncIo};

/// The most bytes that pass in one step. It is odd, so that it splits words and headers.
const STEP_BYTES: usize = 251;

/// The copy that took each step, in order.
pub type Trace = Rc<RefCell<Vec<usize>>>;

/// One copy's gate. It suspends the copy before each step, and shuts for good when none are left.
pub struct Gate {
    pub copy: usize,
    steps_left: Cell<usize>,
    has_waited: Cell<bool>,
    is_shut: Cell<bool>,
    trace: Trace,
}

impl Gate {
    pub fn new(copy: usize, steps: usize, trace: &Trace) -> Rc<Self> {
        Rc::new(Self {
            copy,
            steps_left: Cell::new(steps),
            has_waited: Cell::new(false),
            is_shut: Cell::new(false),
            trace: Rc::clone(trace),
        })
    }

    /// Whether the copy is waiting for a step that it will never be given.
    pub fn is_shut(&self) -> bool {
        self.is_shut.get()
    }

    fn poll_step<T>(
        &self,
        context: &mut Context<'_>,
        step: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        if self.steps_left.get() == 0 {
            self.is_shut.set(true);
            return Poll::Pending;
        }
        if !self.has_waited.replace(true) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let outcome = ready!(step(context));
        self.has_waited.set(false);
        self.steps_left.set(self.steps_left.get() - 1);
        self.trace.borrow_mut().push(self.copy);
        Poll::Ready(outcome)
    }

    /// One step, for a callback to take.
    pub fn pass(&self) -> Result<(), Cancelled> {
        poll_fn(|context| self.poll_step(context, |_| Poll::Ready(()))).try_wait()
    }

    pub fn before<T>(self: &Rc<Self>, inner: T) -> Gated<T> {
        let gate = Rc::clone(self);
        Gated { gate, inner }
    }

    /// A file in memory, behind this gate.
    pub fn file(self: &Rc<Self>, bytes: Vec<u8>) -> File {
        SyncIo::seekable(self.before(Cursor::new(bytes)))
    }

    /// Numbers that no other copy has, and that do not compress to nothing.
    pub fn numbers(&self) -> Vec<u32> {
        let first = self.copy as u32 * 1000;
        Vec::from_iter((first..first + 1000).map(|n| n.wrapping_mul(0x9e37_79b9)))
    }

    /// The same as text.
    pub fn text(&self) -> String {
        format!("{:?}", self.numbers())
    }
}

pub type File = SyncIo<Gated<Cursor<Vec<u8>>>>;

/// An asynchronous object whose every read and write is a step.
pub struct Gated<T> {
    gate: Rc<Gate>,
    inner: T,
}

impl<T> std::fmt::Debug for Gated<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "copy {}", self.gate.copy)
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Gated<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let (Self { gate, inner }, most) = (self.get_mut(), target.len().min(STEP_BYTES));
        let target = &mut target[..most];
        gate.poll_step(context, |it| Pin::new(inner).poll_read(it, target))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Gated<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let (Self { gate, inner }, bytes) = (self.get_mut(), &bytes[..bytes.len().min(STEP_BYTES)]);
        gate.poll_step(context, |it| Pin::new(inner).poll_write(it, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_close(context)
    }
}

impl<T: AsyncSeek + Unpin> AsyncSeek for Gated<T> {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.inner).poll_seek(context, target)
    }
}
