//! What running code can learn of its fiber, and the guard that keeps it from suspending.

use std::marker::PhantomData;

use super::link::{FiberId, LinkRef};

/// A description of a fiber, from [`current`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Current {
    id: FiberId,
    name: Option<Box<str>>,
    stack_size: usize,
}

impl Current {
    /// The fiber's id.
    pub fn id(&self) -> FiberId {
        self.id
    }

    /// The name given to [`Builder::name`](super::Builder::name).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The size of the fiber's stack in bytes, which may be more than was asked for.
    pub fn stack_size(&self) -> usize {
        self.stack_size
    }
}

/// Describes the innermost fiber, of whatever kind: the one whose stack the caller is on.
///
/// ```
/// use twoply::stackful::{self, Builder};
///
/// let body = || assert_eq!(stackful::current().name(), Some("parser"));
/// Builder::new().name("parser").fiber(body)?.resume();
/// # std::io::Result::Ok(())
/// ```
///
/// # Panics
///
/// Outside a fiber.
#[track_caller]
pub fn current() -> Current {
    try_current().expect("`stackful::current` was called outside a fiber; use `try_current` there")
}

/// As [`current`], but `None` outside a fiber.
pub fn try_current() -> Option<Current> {
    LinkRef::running().next().map(|link| Current {
        id: link.id,
        name: link.name().map(Box::from),
        stack_size: link.stack().size(),
    })
}

/// How many more bytes of stack the caller can use, or `None` on the thread's own stack.
///
/// Recursive code can use it to refuse input that nests too deeply. Leave some 16 KiB for a panic
/// or a cancellation to unwind in.
pub fn remaining_stack() -> Option<usize> {
    let has_moved = crate::chain::Position::current().has_moved();
    let link = LinkRef::running().next().filter(|_| !has_moved)?;
    let here = super::switch::below_caller().addr();
    Some(here.saturating_sub(link.stack().limit().addr()))
}

/// The most stack that the current fiber has used so far, in bytes, rounded up to whole pages.
///
/// It is `None` outside a fiber, and unless [`Builder::measure_stack`](super::Builder::measure_stack)
/// was set.
pub fn high_water_mark() -> Option<usize> {
    LinkRef::running().next()?.high_water_mark()
}

/// Runs `body`, whose frames a cancellation must not unwind, as when it calls C code that calls back.
///
/// Unwinding into C aborts the process. In here a cancelled fiber that would be unwound, because it
/// uses a plain form or ignores 10,000 errors, is leaked instead, as under `panic = "abort"`. Real
/// panics unwind as usual. Outside a fiber this only calls `body`.
///
/// ```
/// use twoply::stackful::{self, Fiber};
///
/// let fiber = Fiber::start(|| {
///     // Stands for a C library, whose callback reports `Cancelled` as an error code.
///     stackful::without_unwinding(|| while stackful::try_suspend().is_ok() {});
/// });
/// drop(fiber);
/// ```
pub fn without_unwinding<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(LinkRef, bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.forbids_unwinding.set(self.1);
        }
    }

    let innermost = LinkRef::running().next();
    let _restore = innermost.map(|link| Restore(link, link.forbids_unwinding.replace(true)));
    body()
}

/// While this is alive, an attempt to suspend the fiber that made it panics.
///
/// Take one along with [state that belongs to the thread](super#thread-bound-state), before calling
/// code that might suspend. It stops `emit`, `suspend` and `wait` and their `try_` forms, even if
/// the future is ready, and a `wait` in a nested generator too. Fibers that the holder resumes may
/// still suspend back to it. Outside a fiber it does nothing.
///
/// ```should_panic
/// use twoply::stackful::{self, Fiber, NoSuspend};
///
/// static LOG: std::sync::Mutex<String> = std::sync::Mutex::new(String::new());
///
/// let _fiber = Fiber::start(|| {
///     let _guard = NoSuspend::new();
///     let _log = LOG.lock();
///     stackful::suspend(); // Panics: the next fiber to take the lock would hang the thread.
/// });
/// ```
#[derive(Debug)]
#[must_use = "the guard only works while it is alive"]
pub struct NoSuspend {
    fiber: Option<FiberId>,
    thread_bound: PhantomData<*mut ()>,
}

impl NoSuspend {
    /// Forbids the current fiber to suspend.
    #[expect(clippy::new_without_default, reason = "making one has an effect")]
    pub fn new() -> Self {
        let link = LinkRef::running().next().inspect(|link| link.add_guards(1));
        let (fiber, thread_bound) = (link.map(|link| link.id), PhantomData);
        Self {
            fiber,
            thread_bound,
        }
    }
}

impl Drop for NoSuspend {
    fn drop(&mut self) {
        // The fiber cannot have suspended, so if it is not running it has ended.
        if let Some(id) = self.fiber
            && let Some(link) = LinkRef::running().find(|link| link.id == id)
        {
            link.add_guards(-1);
        }
    }
}
