//! The `tracing` span and subscriber of a fiber's caller.

use tracing_core::dispatcher::{self, Dispatch};
use tracing_core::subscriber::NoSubscriber;
use tracing_core::{LevelFilter, span::Id};

/// Keeps the span open for as long as it lives.
pub(super) struct Span {
    dispatch: Dispatch,
    id: Option<Id>,
}

impl Span {
    /// None if no subscriber is listening.
    #[inline]
    pub(super) fn current() -> Option<Box<Self>> {
        if LevelFilter::current() == LevelFilter::OFF {
            return None;
        }
        let dispatch = dispatcher::get_default(Dispatch::clone);
        if dispatch.is::<NoSubscriber>() {
            return None;
        }
        let id = (dispatch.current_span().id()).map(|id| dispatch.clone_span(id));
        Some(Box::new(Self { dispatch, id }))
    }

    /// Makes the subscriber the default, and enters the span, until the result is dropped.
    pub(super) fn enter(&self) -> impl Sized {
        struct Exit<'a>(&'a Dispatch, &'a Id);

        impl Drop for Exit<'_> {
            fn drop(&mut self) {
                self.0.exit(self.1);
            }
        }

        let default = dispatcher::set_default(&self.dispatch);
        let exit = self.id.as_ref().map(|id| {
            self.dispatch.enter(id);
            Exit(&self.dispatch, id)
        });
        (exit, default)
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            // A registry closes the span's parents through the default subscriber.
            dispatcher::with_default(&self.dispatch, || self.dispatch.try_close(id));
        }
    }
}
