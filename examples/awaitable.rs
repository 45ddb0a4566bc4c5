//! A future written by hand, which another thread completes. The same type is awaited in a task,
//! waited for on a fiber, and waited for on a plain thread.
//!
//! ```text
//! $ cargo run --example awaitable
//! a task awaited 5050
//! a fiber waited for 3628800
//! the main thread waited for "ylpowt"
//! ```

use std::panic::{self, UnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread;

use twoply::Awaitable;

struct Shared<T> {
    outcome: Option<thread::Result<T>>,
    waiter: Option<Waker>,
}

/// The result of a job on a thread of its own. `twoply::spawn_blocking` is the ready-made form.
struct OnThread<T>(Arc<Mutex<Shared<T>>>);

fn on_thread<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + UnwindSafe + 'static,
) -> OnThread<T> {
    let shared = Arc::new(Mutex::new(Shared {
        outcome: None,
        waiter: None,
    }));
    let future = OnThread(shared.clone());
    thread::spawn(move || {
        // A panic is an outcome too: without one, the waiter would wait for ever.
        let outcome = panic::catch_unwind(job);
        let mut shared = shared.lock().unwrap();
        shared.outcome = Some(outcome);
        let waiter = shared.waiter.take();
        drop(shared);
        if let Some(waiter) = waiter {
            waiter.wake();
        }
    });
    future
}

impl<T> Future for OnThread<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // Looking and leaving the waker happen under one lock, so no wake falls between them.
        let mut shared = self.0.lock().unwrap();
        match shared.outcome.take() {
            Some(Ok(value)) => Poll::Ready(value),
            Some(Err(payload)) => panic::resume_unwind(payload),
            None => {
                shared.waiter = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

pub(crate) fn main() {
    twoply::block_on(async {
        let task = twoply::spawn(async { on_thread(|| (1..=100).sum::<u32>()).await });
        let fiber = twoply::spawn_fiber(|| on_thread(|| (1..=10).product::<u32>()).wait());
        println!("a task awaited {}", task.await.unwrap());
        println!("a fiber waited for {}", fiber.await.unwrap());
    });

    let reversed = on_thread(|| String::from_iter("twoply".chars().rev())).wait();
    println!("the main thread waited for {reversed:?}");
}
