//! What every way to spawn shares.

use super::{SchedulerRef, with_entered};

/// Evaluates `$spawn` with a large `$future` boxed. Without optimisation each call on the way to
/// the cell would keep a copy on the stack, and so would a function that did this.
macro_rules! boxing_if_large {
    ($future:ident: $type:ty => $spawn:expr) => {
        if const { size_of::<$type>() > 16 << 10 } {
            let $future = Box::pin($future);
            $spawn
        } else {
            $spawn
        }
    };
}
pub(crate) use boxing_if_large;

/// Calls `action` with the running executor, on behalf of the public function `caller`.
#[inline(always)]
#[track_caller]
pub(crate) fn with_executor<R>(caller: &str, action: impl FnOnce(SchedulerRef<'_>) -> R) -> R {
    let Some(result) = with_entered(|scheduler| scheduler.map(action)) else {
        no_executor(caller)
    };
    result
}

#[cold]
#[track_caller]
fn no_executor(caller: &str) -> ! {
    panic!(
        "`{caller}` was called where no twoply executor is running; call it inside the `async` \
         block of `twoply::block_on(async {{ .. }})`, or use the methods of an `Executor`, \
         `Handle` or `Pool`"
    )
}
