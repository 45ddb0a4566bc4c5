//! twoply as a [`Runtime`], once with tasks and once with fibers.

use std::future::ready;
use std::time::Duration;

use futures::FutureExt;
use harness::Side;
use twoply::Awaitable;

use crate::{Needs, Runtime};

/// twoply's stackless tasks.
pub struct Tasks;

impl Runtime for Tasks {
    const NAME: &str = "task";
    const SIDE: Side = Side::Ours;
    type Handle<T: 'static> = twoply::task::JoinHandle<T>;

    fn block_on<T>(_: Needs, future: impl Future<Output = T>) -> T {
        twoply::block_on(future)
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        twoply::spawn(future)
    }

    async fn join<T: 'static>(handle: Self::Handle<T>) -> T {
        handle.await.unwrap()
    }

    fn sleep(duration: Duration) -> impl Future {
        twoply::time::sleep(duration)
    }
}

/// twoply's fiber tasks. A workload's `async` body is never pending here: it runs straight through
/// on the fiber's stack, and each thing that it waits for suspends the fiber.
pub struct Fibers;

impl Runtime for Fibers {
    const NAME: &str = "fiber";
    const SIDE: Side = Side::Ours;
    type Handle<T: 'static> = twoply::task::JoinHandle<T>;

    fn block_on<T>(_: Needs, future: impl Future<Output = T>) -> T {
        twoply::block_on(future)
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        twoply::spawn_fiber(|| future.now_or_never().expect("wait through `Runtime::wait`"))
    }

    async fn join<T: 'static>(handle: Self::Handle<T>) -> T {
        handle.wait().unwrap()
    }

    fn sleep(duration: Duration) -> impl Future {
        twoply::time::sleep(duration)
    }

    #[inline(always)]
    fn wait<F: Future>(future: F) -> impl Future<Output = F::Output> {
        ready(future.wait())
    }

    fn run<T: 'static>(_: Needs, future: impl Future<Output = T> + 'static) -> T {
        twoply::block_on(async { Self::spawn(future).await.unwrap() })
    }
}
