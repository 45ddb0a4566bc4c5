//! Fibers that are resumed by hand, and the calls that their bodies make.

use super::builder::{Builder, or_panic};
use super::cancel::{Cancelled, Refusal};
use super::link::FiberId;
use super::raw::Raw;
use super::resume::Reply;
use super::suspend::innermost_manual;
use crate::Status;
use crate::chain::Position;

/// A function with a stack of its own, which runs when it is resumed and until it calls [`suspend`].
///
/// A fiber may resume others; each suspension returns to whoever resumed. Dropping a fiber before
/// its end [cancels](super#cancellation) it.
///
/// ```
/// use twoply::Status;
/// use twoply::stackful::{self, Fiber};
///
/// let mut fiber = Fiber::new(|| {
///     println!("first turn");
///     stackful::suspend();
///     println!("second turn");
/// });
/// assert_eq!(fiber.resume(), Status::Suspended);
/// assert_eq!(fiber.resume(), Status::Finished);
/// ```
#[must_use = "dropping a fiber cancels it"]
pub struct Fiber {
    raw: Raw<(), (), ()>,
    id: FiberId,
}

impl Fiber {
    /// Makes a fiber that runs `body` from its first resumption on.
    ///
    /// # Panics
    ///
    /// If no stack can be had. [`Builder::fiber`] returns an error instead.
    #[inline]
    #[track_caller]
    pub fn new(body: impl FnOnce() + 'static) -> Self {
        or_panic(Builder::new().fiber(body))
    }

    /// Makes a fiber and runs it until it first suspends, or ends.
    ///
    /// # Panics
    ///
    /// As [`new`](Self::new) and [`resume`](Self::resume).
    #[inline]
    #[track_caller]
    pub fn start(body: impl FnOnce() + 'static) -> Self {
        let mut fiber = Self::new(body);
        fiber.resume();
        fiber
    }

    #[inline]
    pub(super) fn from_raw(raw: Raw<(), (), ()>) -> Self {
        let id = raw.0.link().expect("the fiber is new").id;
        Self { raw, id }
    }

    /// Runs the fiber until it suspends or ends, and says which. Does nothing once it has ended.
    ///
    /// # Panics
    ///
    /// If the body panics. The fiber has then finished.
    #[inline(always)]
    #[track_caller]
    pub fn resume(&mut self) -> Status {
        self.raw.resume((), |reply| match reply {
            Reply::Item(()) => Status::Suspended,
            _ => Status::Finished,
        })
    }

    /// The id that [`current`](super::current()) reports inside this fiber.
    #[inline]
    pub fn id(&self) -> FiberId {
        self.id
    }

    inspectors!(self.raw => status, high_water_mark);
}

impl_format!(Debug for Fiber, |this, formatter| this.raw.describe("Fiber", formatter));

/// Returns control to whoever resumed the current [`Fiber`], until it is resumed again.
///
/// If the fiber is [cancelled](super#cancellation), this unwinds its stack.
///
/// # Panics
///
/// Unless the innermost fiber is a [`Fiber`]; in a future that an executor or `wait` is polling; or
/// while a [`NoSuspend`](super::NoSuspend) guard is alive. In a destructor during unwinding it
/// aborts the process.
#[inline(always)]
#[track_caller]
pub fn suspend() {
    if let Err(refusal) = super::suspend::suspend() {
        refusal.unwind();
    }
}

/// As [`suspend`], but reports cancellation as an error.
///
/// # Errors
///
/// If the fiber is cancelled or is unwinding.
#[inline(always)]
#[track_caller]
pub fn try_suspend() -> Result<(), Cancelled> {
    super::suspend::suspend().map_err(Refusal::into_error)
}

/// Ends the current [`Fiber`] from any depth, running the destructors on its stack.
///
/// The fiber cancels itself and unwinds. Its resumer sees [`Status::Finished`].
///
/// # Panics
///
/// Unless the innermost fiber is a [`Fiber`]; in a future that an executor or `wait` is polling; or
/// under `panic = "abort"`. In a destructor during unwinding it aborts the process.
#[track_caller]
pub fn exit() -> ! {
    let link = innermost_manual("exit");
    assert!(
        !Position::current().is_barred(),
        "`exit` was called from a future that an executor or `wait` is polling; have the future \
         return, and call `exit` afterwards"
    );
    if !cfg!(panic = "unwind") {
        panic!("`exit` needs unwinding, which `panic = \"abort\"` turns off; return instead");
    }
    link.cancel();
    Refusal::of(link).expect("the fiber is cancelled").unwind()
}
