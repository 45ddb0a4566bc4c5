//! What a fiber takes along from the task that started it.

use std::cell::Cell;
use std::sync::Arc;

use tokio::runtime::{Handle, Id};

use super::shutdown::Runtime;
use crate::pool::Pool;

thread_local! {
    /// The runtime that this thread's executor is a guest of, which all its tasks see anyway.
    pub(super) static HOST: Cell<Option<Id>> = const { Cell::new(None) };
}

pub(super) struct Caller {
    /// The caller's runtime is in one of these two, or in neither.
    runtime: Option<Handle>,
    pub(super) watched: Option<Arc<Runtime>>,
    #[cfg(feature = "tracing")]
    span: Option<Box<super::span::Span>>,
}

impl Caller {
    /// `shared_pool` is given if the fiber is to run there.
    pub(super) fn current(shared_pool: Option<&'static Pool>) -> Self {
        let runtime = (Handle::try_current().ok()).filter(|it| HOST.get() != Some(it.id()));
        let watched =
            (runtime.as_ref().zip(shared_pool)).map(|(it, pool)| Runtime::share(it, pool));
        Self {
            runtime: runtime.filter(|_| watched.is_none()),
            watched,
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
        self.runtime.is_none() && self.watched.is_none()
    }

    /// Runs `action` as if the caller did. Fibers of several callers take turns on one thread, so
    /// this goes round each resumption, and not round the whole fiber.
    #[inline]
    pub(super) fn enter<R>(&self, action: impl FnOnce() -> R) -> R {
        let watched = self.watched.as_ref().map(|it| &it.handle);
        let _runtime = watched.or(self.runtime.as_ref()).map(Handle::enter);
        #[cfg(feature = "tracing")]
        let _span = self.span.as_ref().map(|span| span.enter());
        action()
    }
}
