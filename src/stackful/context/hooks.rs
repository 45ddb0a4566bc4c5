//! Thread-bound state that users ask to have carried.

use std::iter::successors;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// Gives each fiber task, awaitable, stream and bridge its own copy of some state that is kept in the
/// thread.
///
/// Each gets a `T::default()`, and `swap` must exchange that with the thread's state. It is called
/// just before the fiber is resumed or cancelled, and again when the fiber has waited, emitted a
/// stream's item or ended. Generators and manual fibers share the state of whoever resumes them.
///
/// This holds on every thread from now on, so call it once, before fibers start. With
/// several calls, the swaps run in that order on the way in, and in reverse on the way out.
///
/// ```
/// use std::cell::RefCell;
/// use twoply::{Awaitable, block_on, spawn_fiber, stackful, task::yield_now};
///
/// thread_local!(static USER: RefCell<String> = RefCell::default());
///
/// stackful::carry(|own: &mut String| USER.with_borrow_mut(|user| std::mem::swap(user, own)));
///
/// let serve = |user: &'static str| {
///     spawn_fiber(move || {
///         USER.set(user.to_owned());
///         yield_now().wait();
///         USER.take()
///     })
/// };
/// block_on(async {
///     let (first, second) = (serve("Ada"), serve("Grace"));
///     assert_eq!([first.await.unwrap(), second.await.unwrap()], ["Ada", "Grace"]);
/// });
/// ```
///
/// # Aborts
///
/// If `swap`, or making or dropping a `T`, panics or tries to suspend. Use
/// [`try_with`](std::thread::LocalKey::try_with) if fibers run in thread-locals' destructors.
pub fn carry<T: Default + 'static>(swap: fn(&mut T)) {
    let hook = Box::leak(Box::new(Hook {
        new_value: Box::new(move || {
            let mut own = T::default();
            Box::new(move || swap(&mut own))
        }),
        next: OnceLock::new(),
    }));
    let mut place = &FIRST;
    while place.set(hook).is_err() {
        place = &place.wait().next;
    }
    ARE_PRESENT.store(true, Ordering::Relaxed);
}

/// One fiber's `T`, which a call swaps with the thread's.
type Value = Box<dyn FnMut()>;

/// An entry in a list that only grows, and so is read with no lock.
struct Hook {
    new_value: Box<dyn Fn() -> Value + Sync>,
    next: OnceLock<&'static Hook>,
}

static FIRST: OnceLock<&Hook> = OnceLock::new();
/// Cheaper to read than the list, which needs an ordering.
static ARE_PRESENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(super) fn are_absent() -> bool {
    !ARE_PRESENT.load(Ordering::Relaxed)
}

/// A fiber's value for each hook, in the order of the list.
#[derive(Default)]
pub(super) struct Values(Vec<Value>);

impl Values {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn swap_in(&mut self) {
        self.with_all(|values| values.iter_mut().for_each(|swap| swap()));
    }

    pub(super) fn swap_out(&mut self, has_ended: bool) {
        self.with_all(|values| {
            values.iter_mut().rev().for_each(|swap| swap());
            if has_ended {
                values.clear();
            }
        });
    }

    /// Adds values for any new hooks, and runs `action` on them all.
    fn with_all(&mut self, action: impl FnOnce(&mut Vec<Value>)) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let new = successors(FIRST.get(), |hook| hook.next.get()).skip(self.0.len());
            self.0.extend(new.map(|hook| (hook.new_value)()));
            action(&mut self.0);
        }));
        if outcome.is_err() {
            crate::sys::abort(format_args!(
                "a function given to `stackful::carry` panicked, which leaves one fiber with \
                 another's state; it must only exchange the two values"
            ));
        }
    }
}
