//! Thread-bound state that users ask to have carried.

use std::iter::successors;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Failure, keep_first};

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
/// # Panics in `swap`
///
/// If `swap`, or making or dropping a `T`, panics or tries to suspend, the fiber is cancelled, and
/// whoever polled or dropped it gets the panic: a fiber task's handle reports it. A `swap` that
/// panics is taken to have changed nothing, so the fiber's destructors may see its resumer's state,
/// or the resumer be left with the fiber's. Use [`try_with`](std::thread::LocalKey::try_with) if
/// fibers run in thread-locals' destructors.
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
type Swap = Box<dyn FnMut()>;

/// An entry in a list that only grows, and so is read with no lock.
struct Hook {
    new_value: Box<dyn Fn() -> Swap + Sync>,
    next: OnceLock<&'static Hook>,
}

static FIRST: OnceLock<&Hook> = OnceLock::new();
/// Cheaper to read than the list, which needs an ordering.
static ARE_PRESENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(super) fn are_absent() -> bool {
    !ARE_PRESENT.load(Ordering::Relaxed)
}

struct Value {
    swap: Swap,
    /// The thread has the fiber's state, and `swap` holds the resumer's.
    is_in: bool,
}

/// A fiber's value for each hook, in the order of the list.
#[derive(Default)]
pub(super) struct Values(Vec<Value>);

impl Values {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn swap_in(&mut self) -> Failure {
        let mut failure = self.add_new(false);
        for value in &mut self.0 {
            value.swap_to(true, &mut failure);
        }
        failure
    }

    pub(super) fn swap_out(&mut self, has_ended: bool) -> Failure {
        let mut failure = self.add_new(true);
        for value in self.0.iter_mut().rev() {
            value.swap_to(false, &mut failure);
        }
        if has_ended {
            for value in self.0.drain(..) {
                attempt(&mut failure, || drop(value));
            }
        }
        failure
    }

    /// Adds values for any new hooks. One that cannot be made swaps nothing.
    fn add_new(&mut self, is_in: bool) -> Failure {
        let mut failure = None;
        for hook in successors(FIRST.get(), |hook| hook.next.get()).skip(self.0.len()) {
            let swap = attempt(&mut failure, &hook.new_value).unwrap_or_else(|| Box::new(|| ()));
            self.0.push(Value { swap, is_in });
        }
        failure
    }
}

impl Value {
    fn swap_to(&mut self, is_in: bool, failure: &mut Failure) {
        if self.is_in != is_in && attempt(failure, &mut self.swap).is_some() {
            self.is_in = is_in;
        }
    }
}

/// Runs a user's code, and keeps the first panic.
fn attempt<T>(failure: &mut Failure, action: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(action));
    outcome
        .map_err(|panic| keep_first(failure, Some(panic)))
        .ok()
}
