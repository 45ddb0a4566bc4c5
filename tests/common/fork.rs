//! Helpers for tests that fork.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::isolated;

/// Runs a test in a process of its own. Emulators and checkers do not follow a fork well.
pub fn forking(test: impl FnOnce()) {
    if std::env::var_os("TWOPLY_TEST_RUNNER").is_none() {
        isolated(test);
    }
}

/// Gives `inherited` to `body` in a forked child, and then back to the parent.
pub fn in_fork<T>(inherited: T, body: impl FnOnce(T)) -> T {
    let (mut verdict, mut report) = std::io::pipe().unwrap();
    // SAFETY: the child runs only `body`, and never returns. The parent waits for its own child.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0);
        if child == 0 {
            libc::alarm(120);
            if catch_unwind(AssertUnwindSafe(|| body(inherited))).is_ok() {
                report.write_all(b"passed").unwrap();
            }
            libc::_exit(0);
        }
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    drop(report);
    let mut text = String::new();
    verdict.read_to_string(&mut text).unwrap();
    assert_eq!(text, "passed", "the child failed");
    inherited
}
