//! Stops panics that have nowhere to go.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs user code, and never unwinds. If that panics, the panic hook has reported it.
#[inline]
pub(crate) fn contain(action: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(action)) {
        drop_payload(payload);
    }
}

#[cold]
pub(crate) fn drop_payload(payload: Box<dyn Any + Send>) {
    // A payload whose destructor panics could throw another such, so that one is not dropped.
    catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
}
