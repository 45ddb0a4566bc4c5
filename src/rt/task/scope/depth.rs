//! Keeps scopes that nest deeply from overflowing the stack.

use std::cell::Cell;

use crate::chain::while_polling;
use crate::rt::task::{Nesting, contain};
use crate::stackful::{Builder, remaining_stack};
use crate::sys::primitives::per_thread;

/// This many levels stay on their caller's stack, however little is left of it.
const SHALLOW: u32 = 8;
/// A deeper level starts with this much room at least.
const ROOM: usize = 512 << 10;
const FRESH_STACK: usize = 4 << 20;

per_thread! {
    static DEPTH: Cell<u32> = Cell::new(0);
    static RELAYS: Nesting = Nesting::new();
}

/// Runs one more level, which must not unwind, behind a barrier and with room on the stack.
///
/// A level cannot be put off until later, because it borrows from the one above. So a deep one moves
/// to a fresh stack.
#[inline(always)]
pub(super) fn descend(level: impl FnOnce()) {
    let depth = DEPTH.with(|depth| depth.replace(depth.get() + 1));
    let mut level = Some(level);
    let mut run = || {
        if let Some(level) = level.take() {
            while_polling(level);
        }
    };
    if depth >= SHALLOW {
        try_on_fresh_stack(&mut run);
    }
    run();
    DEPTH.with(|outer| outer.set(depth));
}

/// Calls `run` if the stack in use may be short of room, and another can be had.
#[cold]
#[inline(never)]
fn try_on_fresh_stack(run: &mut dyn FnMut()) {
    if remaining_stack().is_none_or(|room| room < ROOM) {
        let builder = Builder::new().stack_size(FRESH_STACK);
        let _ = builder.scoped::<(), _>(|_| run(), |fiber| fiber.next());
    }
}

/// Wakes or drops a waker, which may do the same to that of the next scope out. It never unwinds.
#[inline(never)]
pub(super) fn relay<W: 'static>(waker: Option<W>, action: fn(W)) {
    if let Some(waker) = waker {
        let act = move || contain(|| action(waker));
        while_polling(|| RELAYS.with(|relays| relays.run(act)));
    }
}
