//! `process::exit` runs thread-local destructors on top of the task or fiber that called it.

// Windows stops the other threads first, so a destructor there cannot count on them.
// LeakSanitizer searches only the stack in use, so an exit from a fiber misleads it.
#![cfg(all(unix, not(twoply_asan)))]

use std::cell::{Cell, RefCell};
use std::process::exit;
use std::time::Duration;

use twoply::stackful::{self, Fiber, FiberFuture};
use twoply::task::yield_now;
use twoply::time::sleep;
use twoply::{Awaitable, Executor, block_on, spawn, spawn_blocking, spawn_fiber};

use crate::common::{OnDrop, in_child, on_drop};
use crate::support::{pause, poll, suspended};

thread_local! {
    static LAST_WORDS: Cell<Option<OnDrop>> = const { Cell::new(None) };
}

fn wait_at_exit() {
    LAST_WORDS.set(Some(on_drop(|| {
        sleep(Duration::from_millis(1)).wait();
        eprint!("{}", spawn_blocking(|| "[waited]").wait().unwrap());
    })));
}

/// Asserts that `body` exits with 7, and that what it prints in brackets is `expected`.
#[track_caller]
fn assert_exits(expected: &str, body: impl FnOnce()) {
    let output = in_child(|| {
        body();
        std::process::abort();
    });
    assert_eq!(output.status.code(), Some(7), "{output:?}");
    // Other C libraries run no thread-local destructors at exit.
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.matches(expected).count(), 1, "{stderr}");
    }
}

#[test]
fn a_thread_local_executor_does_not_drop_the_task_that_exits() {
    thread_local!(static EXECUTOR: Executor = Executor::new());
    assert_exits("[dropped]", || {
        let task = async {
            let value = on_drop(|| eprint!("[dropped]"));
            yield_now().await;
            drop(value);
            exit(7)
        };
        EXECUTOR.with(|executor| drop(executor.block_on(executor.spawn(task))));
    });
}

#[test]
fn a_destructor_cannot_suspend_the_first_fiber_as_it_exits() {
    assert_exits("[Err(Cancelled)]", || {
        let pause = || eprint!("[{:?}]", stackful::try_suspend());
        LAST_WORDS.set(Some(on_drop(pause)));
        std::mem::forget(Fiber::start(|| exit(7)));
    });
}

#[test]
fn a_destructor_waits_in_place_when_a_fiber_task_exits() {
    assert_exits("[waited]", || {
        wait_at_exit();
        block_on(async {
            spawn_fiber(|| {
                yield_now().wait();
                stackful::generator::<(), _>(|_| exit(7)).next();
            });
            yield_now().await;
            yield_now().await;
            std::process::abort();
        });
    });
}

#[test]
fn a_thread_local_that_the_exiting_fiber_was_first_to_use_keeps_the_code() {
    assert_exits("[waited]", || {
        let body = || {
            yield_now().wait();
            wait_at_exit();
            exit(7)
        };
        block_on(async { drop(spawn_fiber(body).await) });
    });
}

// These two need unwind tables for `exit`, which Debian 12 leaves out on RISC-V.
#[test]
#[cfg(not(any(target_arch = "arm", target_arch = "riscv64")))]
fn a_destructor_waits_in_place_when_an_async_task_exits() {
    assert_exits("[waited]", || {
        let task = async {
            wait_at_exit();
            exit(7)
        };
        block_on(async { drop(spawn(task).await) });
    });
}

#[test]
#[cfg(not(any(target_arch = "arm", target_arch = "riscv64")))]
fn a_destructor_can_block_on_when_a_task_exits() {
    assert_exits("[spawned]", || {
        block_on(async {
            LAST_WORDS.set(Some(on_drop(|| {
                let words = block_on(async {
                    sleep(Duration::from_millis(1)).await;
                    spawn(async { "[spawned]" }).await
                });
                eprint!("{}", words.unwrap());
            })));
            let _ = spawn(async { exit(7) }).await;
        });
    });
}

#[test]
fn a_fiber_that_has_ended_is_not_cancelled_when_its_carried_state_exits() {
    thread_local! {
        static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
        static HELD: RefCell<Option<(FiberFuture<()>, OnDrop)>> = const { RefCell::new(None) };
    }
    assert_exits("[dropped]", || {
        stackful::carry(|(): &mut ()| {
            if HAS_ENDED.take() {
                exit(7);
            }
        });
        let fiber = suspended(stackful::awaitable(|| {
            pause().wait();
            HAS_ENDED.set(true);
        }));
        HELD.set(Some((fiber, on_drop(|| eprint!("[dropped]")))));
        _ = HELD.with_borrow_mut(|held| poll(&mut held.as_mut().unwrap().0));
    });
}

#[test]
fn a_fiber_that_has_ended_is_left_alone_when_its_result_exits() {
    type Held = (stackful::Coroutine<(), (), OnDrop>, OnDrop);
    thread_local!(static HELD: RefCell<Option<Held>> = const { RefCell::new(None) });
    assert_exits("[dropped]", || {
        // Used before the pool of stacks is, it is dropped once that has unmapped them.
        HELD.set(None);
        // A thread's first resumption takes the slow path.
        let coroutine = stackful::coroutine(|_, ()| on_drop(|| exit(7)));
        HELD.set(Some((coroutine, on_drop(|| eprint!("[dropped]")))));
        HELD.with_borrow_mut(|held| held.as_mut().unwrap().0.next());
    });
}
