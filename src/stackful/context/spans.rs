//! Has `tracing`'s entered spans, and a scoped default dispatcher, follow the host.
//!
//! A host runs inside its resumer's spans. Those that it enters itself are exited when it leaves,
//! and entered again when it comes back. A switch cannot fail, so a subscriber's panic goes no
//! further than the panic hook.

use std::cell::Cell;
use std::{iter, ptr};

use tracing_core::dispatcher::{self, DefaultGuard, Dispatch};
use tracing_core::subscriber::NoSubscriber;
use tracing_core::{LevelFilter, span::Id};

use crate::sys::panics::contain;

/// Ends the listing of a subscriber whose current span does not change on `exit`.
const MAX_DEPTH: usize = 4096;

/// Whether no subscriber in the process wants anything.
#[inline(always)]
pub(super) fn are_off() -> bool {
    LevelFilter::current() == LevelFilter::OFF
}

#[derive(Default)]
pub(super) struct Spans {
    /// The suspended host's spans, outermost first.
    own: Vec<Exited>,
    /// Restores the default dispatcher of the side that is not running, if the two differ.
    other_default: Option<DefaultGuard>,
    /// While the host runs, its resumer's dispatcher and spans.
    resumer: (Current, Vec<Id>),
}

impl Spans {
    pub(super) fn is_empty(&self) -> bool {
        self.own.is_empty() && self.other_default.is_none()
    }

    pub(super) fn arrive(&mut self) {
        if are_off() && self.is_empty() {
            return;
        }
        contain(|| {
            let (resumer, entered) = &mut self.resumer;
            *resumer = Current::get();
            entered.extend(exit_all(&resumer.dispatch).into_iter().map(Exited::enter));
        });
        // This happens even after a panic, so that no subscriber is left to be dropped uncontained.
        contain(|| {
            if let Some(own) = self.other_default.take() {
                self.other_default = Some(dispatcher::set_default(&Dispatch::none()));
                drop(own);
            }
            self.own.drain(..).for_each(|span| _ = span.enter());
        });
    }

    pub(super) fn depart(&mut self, has_ended: bool) {
        contain(|| {
            let (resumer, mut entered) = std::mem::take(&mut self.resumer);
            let resumers_default = self.other_default.take();
            if has_ended || are_off() && resumers_default.is_none() {
                return;
            }
            let host = Current::get();
            let is_shared = host.is_same_as(&resumer);
            // The host's is the newer, if a global default has been set meanwhile.
            let shared = if is_shared { &host } else { &resumer };
            for span in exit_all(&shared.dispatch) {
                match entered.iter().position(|id| *id == span.id) {
                    Some(index) => _ = (entered.remove(index), span.enter()),
                    None => self.own.push(span),
                }
            }
            if !is_shared {
                self.own.extend(exit_all(&host.dispatch));
                self.other_default = Some(dispatcher::set_default(&resumer.dispatch));
                drop(resumers_default.or_else(|| resumer.unsetter()));
            }
        });
    }
}

/// A span that is kept open until it is entered again.
struct Exited {
    dispatch: Dispatch,
    id: Id,
}

impl Exited {
    fn enter(self) -> Id {
        self.dispatch.enter(&self.id);
        self.dispatch.try_close(self.id.clone());
        self.id
    }
}

/// Exits every span of the thread, and returns them outermost first.
///
/// There is no other way to list them. To stop at the resumer's innermost span would miss a second
/// entry of one of the resumer's, which subscribers do not show as current.
fn exit_all(dispatch: &Dispatch) -> Vec<Exited> {
    let exit_one = || {
        let id = dispatch.clone_span(dispatch.current_span().id()?);
        dispatch.exit(&id);
        let dispatch = dispatch.clone();
        Some(Exited { dispatch, id })
    };
    let mut spans: Vec<_> = iter::from_fn(exit_one).take(MAX_DEPTH).collect();
    spans.reverse();
    spans
}

/// The thread's default dispatcher at some time.
struct Current {
    dispatch: Dispatch,
    is_scoped: bool,
}

impl Default for Current {
    fn default() -> Self {
        Self {
            dispatch: Dispatch::none(),
            is_scoped: false,
        }
    }
}

impl Current {
    fn get() -> Self {
        thread_local! {
            /// Where `tracing` keeps this thread's scoped default.
            static SCOPED_AT: Cell<usize> = const { Cell::new(0) };
        }
        let address = |dispatch: &Dispatch| ptr::from_ref(dispatch).addr();
        if SCOPED_AT.get() == 0 {
            let _probe = dispatcher::set_default(&Dispatch::none());
            SCOPED_AT.set(dispatcher::get_default(address));
        }
        dispatcher::get_default(|dispatch| Self {
            dispatch: dispatch.clone(),
            is_scoped: address(dispatch) == SCOPED_AT.get(),
        })
    }

    fn is_same_as(&self, other: &Self) -> bool {
        // Dispatchers cannot be compared, but a global one's `Debug` text ends in its subscriber's
        // address. Two that are not global always differ, so a host keeps the one it started under.
        let subscriber = |current: &Self| {
            let mut text = format!("{:?}", current.dispatch);
            text.split_off(text.find('(').unwrap_or(0))
        };
        !(self.is_scoped || other.is_scoped) || subscriber(self) == subscriber(other)
    }

    /// If this is no dispatcher at all, a guard that leaves the thread with no scoped default.
    ///
    /// An empty one in its place would hide a global default that is set later. Only a thread that
    /// has no scoped default can make such a guard, and the host has just given this thread one.
    fn unsetter(&self) -> Option<DefaultGuard> {
        if self.is_scoped || !self.dispatch.is::<NoSubscriber>() {
            return None;
        }
        let make = || dispatcher::set_default(&Dispatch::none());
        std::thread::Builder::new().spawn(make).ok()?.join().ok()
    }
}
