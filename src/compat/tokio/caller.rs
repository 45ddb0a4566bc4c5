//! What a fiber takes along from the task that started it.

use tokio::runtime::Handle;

pub(super) struct Caller {
    runtime: Option<Handle>,
}

impl Caller {
    pub(super) fn current() -> Self {
        Self {
            runtime: Handle::try_current().ok(),
        }
    }

    /// Runs `action` as if the caller did. Fibers of several callers take turns on one thread, so
    /// this goes round each resumption, and not round the whole fiber.
    pub(super) fn enter<R>(&self, action: impl FnOnce() -> R) -> R {
        let _runtime = self.runtime.as_ref().map(Handle::enter);
        action()
    }
}
