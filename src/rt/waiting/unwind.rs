//! Finishes work that runs foreign wakers and destructors.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work`, and after each panic runs it again, until it returns. The first panic then goes on.
///
/// `work` must pick up where it left off, so that one waker or destructor cannot strand the rest.
#[inline]
pub(crate) fn run_to_end(mut work: impl FnMut()) {
    struct Rest<F: FnMut()>(F);

    impl<F: FnMut()> Drop for Rest<F> {
        #[cold]
        fn drop(&mut self) {
            while catch_unwind(AssertUnwindSafe(&mut self.0)).is_err() {}
        }
    }

    let rest = Rest(&mut work);
    (rest.0)();
    mem::forget(rest);
}
