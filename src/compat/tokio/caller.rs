//! What a fiber takes along from the task that started it.

use std::cell::Cell;

use tokio::runtime::{Handle, Id};

thread_local! {
    /// The runtime that this thread's executor is a guest of, which all its tasks see anyway.
    pub(super) static HOST: Cell<Option<Id>> = const { Cell::new(None) };
}

pub(super) struct Caller {
    runtime: Option<Handle>,
    #[cfg(feature = "tracing")]
    span: Option<Box<super::span::Span>>,
}

impl Caller {
    pub(super) fn current() -> Self {
        let runtime = Handle::try_current().ok();
        Self {
            runtime: runtime.filter(|runtime| HOST.get() != Some(runtime.id())),
            #[cfg(feature = "tracing")]
            span: super::span::Span::current(),
        }
    }

    /// Whether there is nothing to enter.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        #[cfg(feature = "tracing")]
        if self.span.is_some() {
            return false;
        }
        self.runtime.is_none()
    }

    /// Runs `action` as if the caller did. Fibers of several callers take turns on one thread, so
    /// this goes round each resumption, and not round the whole fiber.
    #[inline]
    pub(super) fn enter<R>(&self, action: impl FnOnce() -> R) -> R {
        let _runtime = self.runtime.as_ref().map(Handle::enter);
        #[cfg(feature = "tracing")]
        let _span = self.span.as_ref().map(|span| span.enter());
        action()
    }
}
