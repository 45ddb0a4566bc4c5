//! The one mechanism behind every stackful type, as a body sees it: emit, suspend, wait.
//!
//! Each suspension has an inlined test for the usual case, and a function that works out the rest.
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::pin::Pin;
use std::task::Poll;
use std::thread::panicking;

use super::cancel::Refusal;
use super::link::{FiberId, FiberKind, Link, LinkRef, State};
use super::parcel::Parcel;
use super::switch::Message;
use crate::chain::{PollBarrier, Position, likely};
use crate::sys::errno::Errno;
use crate::sys::exiting::is_inside_exit;

/// The right to suspend one fiber with its own types. It may outlive that fiber.
pub(super) struct Port<Y, In> {
    link: *mut Link,
    pub(super) id: FiberId,
    types: PhantomData<*mut (Y, In)>,
}

impl<Y, In> Port<Y, In> {
    /// # Safety
    ///
    /// `Y` and `In` are the item and input types of `link`.
    #[inline(always)]
    pub(super) unsafe fn new(link: LinkRef) -> Self {
        let (link, id, types) = (link.as_ptr(), link.id, PhantomData);
        Self { link, id, types }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn emit(&mut self, item: Y) -> Result<In, Refusal> {
        if !LinkRef::is_innermost_and_open(self.link, self.id) || panicking() {
            check_emit(self.id)?;
        }
        let mut place = MaybeUninit::uninit();
        // SAFETY: the innermost link has our id, so it is the one that we were made for (7: finality)
        // and our pointer to it is still good. No barrier is up.
        unsafe {
            let (link, input) = LinkRef::new(self.link).switch(Parcel::pack(item, &mut place));
            link.position().make_current();
            self.link = link.as_ptr();
            if link.is_cancelled() {
                return Err(Refusal::on_cancellation(link));
            }
            Ok(Parcel::unpack(input))
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn check_emit(id: FiberId) -> Result<(), Refusal> {
    let Some(link) = LinkRef::running().next().filter(|link| link.id == id) else {
        panic!(
            "a yielder, a lender, or the reader or writer of a bridge was used outside its own \
             generator, or from a fiber nested in it; use it only in the body that was given it, or \
             in functions that the body calls"
        );
    };
    check_innermost(link, "emit")
}

/// Decides whether the innermost fiber may suspend itself.
#[track_caller]
fn check_innermost(link: LinkRef, call: &str) -> Result<(), Refusal> {
    let refusal = Refusal::of(link);
    if Position::current().is_barred() {
        // A panic in a destructor would abort, where an error may well be ignored.
        return Err(refusal.filter(Refusal::is_unwinding).unwrap_or_else(|| {
            check_not_moved(Position::current(), call);
            panic!(
                "`{call}` was called from a future that an executor or `wait` is polling, which \
                 cannot be suspended; have the future return, and call `{call}` afterwards"
            )
        }));
    }
    refusal.map_or(Ok(()), Err)?;
    check_guards(&link);
    Ok(())
}

#[track_caller]
fn check_not_moved(position: Position, call: &str) {
    assert!(
        !position.has_moved(),
        "`{call}` was called inside `on_thread_stack`, which cannot be suspended; do that before or \
         afterwards, for example by reading all of the input first"
    );
}

#[track_caller]
fn check_guards(link: &Link) {
    assert!(
        link.guards.get() == 0,
        "a fiber tried to suspend while a `NoSuspend` guard was alive; release the state that the \
         guard protects, and drop the guard, first"
    );
}

/// The innermost fiber, which must be a manual one.
#[track_caller]
pub(super) fn innermost_manual(call: &str) -> LinkRef {
    let Some(link) = LinkRef::running().next() else {
        panic!("`{call}` was called outside a fiber; run this code in a `stackful::Fiber`");
    };
    assert!(
        link.kind == FiberKind::Manual,
        "`{call}` needs the innermost fiber to be a `stackful::Fiber`; a generator suspends with \
         `emit`, and an awaitable, a stream or a fiber task with `wait`"
    );
    link
}

#[inline(always)]
#[track_caller]
pub(super) fn suspend() -> Result<(), Refusal> {
    let link = match LinkRef::innermost_unbarred() {
        Some(link) if link.kind == FiberKind::Manual && link.is_open() && !panicking() => link,
        _ => check_suspend()?,
    };
    // SAFETY: the link is innermost, no barrier is up, and a manual fiber's item and input are `()`.
    unsafe {
        let (link, _) = link.switch(Message::uninit());
        link.position().make_current();
        if link.is_cancelled() {
            return Err(Refusal::on_cancellation(link));
        }
    }
    Ok(())
}

#[cold]
#[inline(never)]
#[track_caller]
fn check_suspend() -> Result<LinkRef, Refusal> {
    let link = innermost_manual("suspend");
    check_innermost(link, "suspend").map(|()| link)
}

/// The line of the user's that a wait is reported at.
pub(crate) type Site = &'static Location<'static>;

/// Why a `wait` has no [`Route`].
pub(crate) enum NoRoute {
    /// Nothing can be suspended and nothing forbids blocking: this is a plain thread.
    NoHost,
    Refused(Refusal),
}

/// The fibers that a `wait` would suspend. It is used at once, by the code that found it.
pub(crate) struct Route {
    innermost: LinkRef,
    host: LinkRef,
}

impl Route {
    /// A `wait` needs no other test for cancellation: that closes the host, which this notices.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn find(site: Site) -> Result<Self, NoRoute> {
        let (innermost, host) = match LinkRef::innermost_unbarred() {
            Some(it) if likely(it.is_host() && it.is_open() && !panicking()) => (it, it),
            _ => find_route(site)?,
        };
        Ok(Self { innermost, host })
    }

    /// Polls `future`, and suspends while it is pending. `Pending` means that the host was resumed
    /// in some unusual way, such as to be cancelled, and that the route must be found again.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait<F: Future>(self, mut future: Pin<&mut F>, site: Site) -> Poll<F::Output> {
        let mut context = std::ptr::with_exposed_provenance_mut::<()>(self.host.context.get());
        // A poll that comes to nothing may leave `EAGAIN`, which a blocking call would not.
        let errno = Errno::save();
        // SAFETY: the route has just been found, so no barrier but this one lies between here and
        // the host (5: no barrier). The host is running and not cancelled, so its context is that
        // of a poll in progress (6: messages), which the barrier keeps from returning meanwhile.
        unsafe {
            let mut barrier = PollBarrier::raise(self.innermost.position());
            loop {
                if let Poll::Ready(output) = future.as_mut().poll(&mut *context.cast()) {
                    return Poll::Ready(output);
                }
                let innermost = LinkRef::at(barrier.position());
                let host = match likely(innermost.is_host() && innermost.is_open()) {
                    true => innermost,
                    false => prepare_chain(innermost),
                };
                host.waiting_at.set(Some(site));
                let (host, message) = barrier.across(|| host.switch(Message::uninit()));
                host.waiting_at.set(None);
                if !likely(LinkRef::at(barrier.position()) == host) {
                    host.mark_inner(State::Started);
                }
                errno.restore();
                context = message.assume_init();
                if !likely(!context.is_null()) {
                    return Poll::Pending;
                }
            }
        }
    }
}

/// Readies the fibers of a route for a suspension, after a poll, and returns its host.
#[cold]
#[track_caller]
fn prepare_chain(innermost: LinkRef) -> LinkRef {
    // The future may have taken a guard. It can have changed nothing else that was checked.
    check_guards(&innermost);
    let host = LinkRef::running().find(|link| link.is_host());
    let host = host.expect("a route ends at a host");
    host.mark_inner(State::MidChain);
    host
}

/// Returns the innermost fiber and the host.
#[cold]
#[track_caller]
fn find_route(site: Site) -> Result<(LinkRef, LinkRef), NoRoute> {
    let mut beyond = Position::current();
    let mut passed = None;
    let mut all_open = true;
    for link in LinkRef::running() {
        if beyond.is_barred() {
            break;
        }
        passed = Some((passed.map_or(link, |(innermost, _)| innermost), link));
        all_open &= link.is_open();
        if link.is_host() || link.shares_stack() {
            break;
        }
        beyond = link.parent();
    }
    if let Some((_, outermost)) = passed {
        if (!all_open || panicking())
            && let Some(refusal) = Refusal::of(outermost)
        {
            return Err(NoRoute::Refused(refusal));
        }
        assert!(
            !outermost.shares_stack(),
            "`wait` was called on a shared stack, where a future would not stay in place; give \
             this fiber a stack of its own"
        );
        if !all_open {
            for link in outermost.and_inner() {
                check_guards(&link);
            }
        }
    }
    match passed {
        Some((innermost, host)) if host.is_host() => Ok((innermost, host)),
        _ if !beyond.is_barred() => Err(NoRoute::NoHost),
        _ if panicking() || is_inside_exit() => Err(NoRoute::Refused(Refusal::in_destructor())),
        _ => {
            check_not_moved(beyond, "wait");
            panic!(
                "`wait`, `fiber_scope` or a reader or writer such as `SyncIo` (see {site}) was \
                 called from async code (a future that an executor or another `wait` is polling), \
                 which cannot be suspended; use `.await` there, or run this code in `spawn_fiber` or \
                 `stackful::awaitable`. If it is a destructor, such as that of a \
                 `BufWriter<SyncIo>`, flush or drop the value on a fiber"
            )
        }
    }
}
