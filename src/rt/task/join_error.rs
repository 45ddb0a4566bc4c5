//! The ways in which a task can fail to produce its output.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};
use std::task::Waker;
use std::{fmt, io};

use super::Id;
pub(crate) use crate::sys::panics::contain;
use crate::sys::panics::drop_payload;

type Payload = Box<dyn Any + Send>;

enum Cause {
    /// The lock only makes the payload `Sync`.
    Panic(Mutex<Payload>),
    CouldNotStart(io::Error),
}

/// One word, so that it does not enlarge a task's cell. No cause means cancellation.
pub(crate) struct Failure(Option<Box<Cause>>);

impl Failure {
    pub(crate) const CANCELLED: Self = Self(None);

    #[cold]
    pub(crate) fn panicked(payload: Payload) -> Self {
        Self(Some(Box::new(Cause::Panic(Mutex::new(payload)))))
    }

    #[cold]
    pub(crate) fn could_not_start(error: io::Error) -> Self {
        Self(Some(Box::new(Cause::CouldNotStart(error))))
    }

    pub(crate) fn is_panic(&self) -> bool {
        matches!(self.0.as_deref(), Some(Cause::Panic(_)))
    }

    #[inline]
    pub(crate) fn of_task(self, id: Id) -> JoinError {
        JoinError {
            id: Some(id),
            failure: self,
        }
    }
}

/// Runs `poll` on `body`. If that panics, `clear` drops the body while the panic is still under way,
/// so that its destructors see it: a lock is poisoned, and a transaction rolls back.
#[inline(always)]
pub(super) fn catch_and_clear<B, T>(
    body: *mut B,
    poll: impl FnOnce(*mut B) -> T,
    clear: impl Fn(*mut B) + Copy,
) -> Result<T, Failure> {
    struct Clear<B, F: Fn(*mut B)>(*mut B, F);

    impl<B, F: Fn(*mut B)> Drop for Clear<B, F> {
        fn drop(&mut self) {
            contain(|| (self.1)(self.0));
        }
    }

    let guarded = || {
        let guard = Clear(body, clear);
        let output = poll(body);
        std::mem::forget(guard);
        output
    };
    catch_unwind(AssertUnwindSafe(guarded)).map_err(Failure::panicked)
}

/// As [`Waker::wake`], but it cannot abort the process.
///
/// That would drop the waker during the unwinding of a panic in its `wake`, where a second panic is
/// fatal. Here the first panic goes to the caller, unless the caller is unwinding already.
#[inline(never)]
pub(crate) fn wake_and_drop(waker: Waker) {
    let woken = catch_unwind(AssertUnwindSafe(|| waker.wake_by_ref()));
    let dropped = catch_unwind(AssertUnwindSafe(|| drop(waker)));
    let mut panics = [woken, dropped].into_iter().filter_map(Result::err);
    let Some(first) = panics.next() else { return };
    panics.for_each(drop_payload);
    if std::thread::panicking() {
        return drop_payload(first);
    }
    resume_unwind(first)
}

/// Drops a result that nobody will look at. It never unwinds.
#[inline]
pub(super) fn discard<T>(result: Result<T, Failure>) {
    discard_as("fiber task", result);
}

/// As [`discard`], for a result that is not a local task's. `what` names its source.
#[inline]
pub(crate) fn discard_as<T>(what: &str, result: Result<T, Failure>) {
    contain(|| {
        if let Err(Failure(Some(cause))) = result
            && let Cause::CouldNotStart(error) = *cause
        {
            // Unlike a panic, this would otherwise leave no trace.
            eprintln!("twoply: a detached {what} could not start: {error}");
        }
    });
}

/// The first panic is the cause, and a second only its consequence.
#[cold]
pub(super) fn after_destructor_panicked<T>(
    result: Result<T, Failure>,
    panic: Failure,
) -> Result<T, Failure> {
    if result.as_ref().is_err_and(Failure::is_panic) {
        discard::<T>(Err(panic));
        result
    } else {
        discard(result);
        Err(panic)
    }
}

/// Why a task has no output: it was cancelled, it panicked, or there was no stack for its fiber.
pub struct JoinError {
    id: Option<Id>,
    failure: Failure,
}

impl JoinError {
    /// Whether the task was aborted, or dropped with its executor.
    pub fn is_cancelled(&self) -> bool {
        self.failure.0.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.failure.is_panic()
    }

    /// What the system refused, if the task never started for want of a stack or a thread.
    pub fn start_error(&self) -> Option<&io::Error> {
        match self.failure.0.as_deref()? {
            Cause::CouldNotStart(error) => Some(error),
            Cause::Panic(_) => None,
        }
    }

    /// The task's id. Jobs sent to other threads have none.
    pub fn id(&self) -> Option<Id> {
        self.id
    }

    /// The task's panic, to hand to [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self.try_into_panic() {
            Ok(payload) => payload,
            Err(error) => panic!("`into_panic` was called, but {error}; check `is_panic` first"),
        }
    }

    /// The task's panic, or this error if it is of another kind.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.failure.0.map(|cause| *cause) {
            Some(Cause::Panic(lock)) => {
                Ok(lock.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            cause => Err(Self {
                id: self.id,
                failure: Failure(cause.map(Box::new)),
            }),
        }
    }
}

impl From<Failure> for JoinError {
    fn from(failure: Failure) -> Self {
        Self { id: None, failure }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id {
            Some(id) => write!(formatter, "task {id}")?,
            None => formatter.write_str("the task")?,
        }
        match self.failure.0.as_deref() {
            None => formatter.write_str(" was cancelled"),
            Some(Cause::CouldNotStart(error)) => write!(formatter, " could not start: {error}"),
            Some(Cause::Panic(lock)) => {
                let payload = lock.lock().unwrap_or_else(PoisonError::into_inner);
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                match formatted.or(payload.downcast_ref::<&str>().copied()) {
                    Some(message) => write!(formatter, " panicked: {message}"),
                    None => formatter.write_str(" panicked"),
                }
            }
        }
    }
}

impl_format!(Debug for JoinError, |this, formatter| write!(formatter, "JoinError({this})"));

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
