//! The program that `without_unwinding.rs` builds with `panic = "abort"`.

use std::ffi::{c_int, c_void};
use std::future::pending;
use std::pin::pin;
use std::task::{Context, Waker};

use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Executor};

type Compare = extern "C" fn(*const c_void, *const c_void) -> c_int;

unsafe extern "C" {
    fn qsort(base: *mut c_void, length: usize, size: usize, compare: Compare);
}

extern "C" fn wait_to_compare(_: *const c_void, _: *const c_void) -> c_int {
    pending().try_wait().unwrap_or(0)
}

struct Loud(&'static str);

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

/// Cancels an awaitable while a generator inside it is in `wait`.
fn cancel_during(wait: fn()) {
    let future = pin!(stackful::awaitable(move || {
        let _outer = Loud("outer");
        let mut items = stackful::generator(move |mut y| {
            let _inner = Loud("inner");
            wait();
            let _ = y.try_emit(());
        });
        items.next()
    }));
    let poll = future.poll(&mut Context::from_waker(Waker::noop()));
    assert!(poll.is_pending());
}

fn main() {
    assert!(cfg!(panic = "abort"));
    match std::env::args().nth(1).unwrap().as_str() {
        "error-path" => cancel_during(|| {
            let mut bytes = [3_u8, 1, 2];
            // SAFETY: the length and size are those of the array.
            unsafe { qsort(bytes.as_mut_ptr().cast(), 3, 1, wait_to_compare) };
        }),
        "plain" => cancel_during(|| pending().wait()),
        "ignoring" => cancel_during(|| while pending::<()>().try_wait().is_err() {}),
        "scoped" => _ = stackful::scoped(|mut y| y.emit(()), |items| items.next()),
        "exit" => drop(Fiber::start(|| stackful::exit())),
        case => panic!("no case is named {case}"),
    }
    let stats = Executor::new().stats();
    println!("{} stacks in use, {} leaked", stats.stacks_in_use, stats.fibers_leaked);
}
