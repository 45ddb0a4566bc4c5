//! Runs a closure on the thread's own stack, in the middle of a fiber.
//!
//! The outermost fiber's resumer is on that stack. The caller suspends the whole chain to it, as if
//! that fiber had ended, and it runs the closure and resumes the chain before it looks any further.
//! So this needs nothing of a switch but to switch.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cancel::rethrow;
use super::link::{LinkRef, State};
use super::switch::Message;
use crate::chain::Position;

/// What the resumer is to run. It does not unwind.
type Call<'a> = &'a mut dyn FnMut();

/// Runs `body` on the thread's own stack, and returns its result or passes on its panic.
///
/// Use it for code that checks its depth against the thread's stack, as parsers built on pest do
/// through `stacker`: on a fiber they fail with "stack limit reached". It also lets a fiber with a
/// small stack make a deep call.
///
/// `body` may borrow, and sees the caller's task-local values. It may run fibers of its own. Outside
/// a fiber this only calls it.
///
/// ```
/// use twoply::stackful::{self, Builder};
///
/// let mut sums = Builder::new().stack_size(32 * 1024).generator(|mut y| {
///     let one = 1;
///     let sum = stackful::on_thread_stack(|| {
///         let large = std::hint::black_box([one; 16 * 1024]);
///         large.iter().sum::<u32>()
///     });
///     y.emit(sum);
/// })?;
/// assert_eq!(sums.next(), Some(16 * 1024));
/// # std::io::Result::Ok(())
/// ```
///
/// # Panics
///
/// If `body` tries to suspend the calling fiber, with `wait`, `emit` or `suspend`.
pub fn on_thread_stack<T>(body: impl FnOnce() -> T) -> T {
    let (mut body, mut outcome) = (Some(body), None);
    call_on_thread_stack(&mut || {
        outcome = body.take().map(|body| catch_unwind(AssertUnwindSafe(body)));
    });
    let outcome = outcome.expect("the closure was called");
    outcome.unwrap_or_else(|payload| rethrow(payload))
}

fn call_on_thread_stack(call: Call<'_>) {
    let here = Position::current();
    let outermost = LinkRef::running().find(|link| link.parent().is_on_thread_stack());
    let Some(outermost) = outermost.filter(|_| !here.is_on_thread_stack()) else {
        return call();
    };
    let mut call: Call<'_> = &mut || {
        // SAFETY: the chain counts as running, and this barrier keeps it from being suspended.
        unsafe { here.moved_to_thread_stack().make_current() };
        call();
    };
    let state = outermost.state.replace(State::OnThreadStack);
    // SAFETY: the resumer runs nothing but the call before it comes back (6: messages), so neither
    // a barrier nor a cancellation can tell that the chain was suspended.
    unsafe {
        outermost.switch(Message::new((&raw mut call).cast()));
        here.make_current();
    }
    outermost.state.set(state);
}

/// Runs each call that `link` hands over, and returns its next real message.
///
/// # Safety
///
/// `message` has just come from `link`, which the caller resumed.
#[cold]
#[inline(never)]
pub(super) unsafe extern "C" fn serve(link: LinkRef, mut message: Message) -> Message {
    while link.state.get() == State::OnThreadStack {
        // SAFETY: the call is on a stack that stays as it is until the switch, and the slot holds the
        // point that waits for it.
        unsafe {
            (*message.assume_init().cast::<Call<'_>>())();
            (_, message) = link.switch(Message::uninit());
            link.parent().make_current();
        }
    }
    message
}
