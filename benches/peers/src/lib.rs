//! One interface to every runtime, so that each workload is written once.

pub mod hand_off;
pub mod library_fibers;
mod ours;
pub mod producers;
mod theirs;

use std::fmt::Debug;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use harness::Side;
pub use ours::{Fibers, Tasks};
pub use theirs::{Compio, Monoio, Smol, Tokio, on_may};

/// What a workload needs of its runtime. Peers are faster without the drivers that it does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Tasks,
    Timers,
    Io,
}

/// A single-thread runtime, in its fastest documented set-up.
pub trait Runtime: 'static {
    const NAME: &str;
    const SIDE: Side = Side::Peer;
    type Handle<T: 'static>: 'static;

    /// Makes a runtime, and runs `future` on it as the main future.
    fn block_on<T>(needs: Needs, future: impl Future<Output = T>) -> T;
    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T>;
    fn join<T: 'static>(handle: Self::Handle<T>) -> impl Future<Output = T>;
    fn sleep(duration: Duration) -> impl Future;

    /// Workloads wait for everything through this, so that [`Fibers`] can use `wait` instead.
    #[inline]
    fn wait<F: Future>(future: F) -> impl Future<Output = F::Output> {
        future
    }

    /// Makes a runtime, and runs `future` on it as a task.
    fn run<T: 'static>(needs: Needs, future: impl Future<Output = T> + 'static) -> T {
        Self::block_on(needs, async { Self::join(Self::spawn(future)).await })
    }
}

/// Adds each runtime to a row, to run `$workload`, a future in which `R` names that runtime.
#[macro_export]
macro_rules! on {
    ($row:expr, [$($runtime:ty),+], $needs:ident, |$count:pat_param| $workload:expr) => {{
        let row = $row;
        $(let row = {
            type R = $runtime;
            row.with(R::SIDE, R::NAME, move |$count| {
                let workload = $workload;
                R::run($crate::Needs::$needs, workload)
            })
        };)+
        row
    }};
}

/// Wakes its own task and is pending once: the cheapest way to yield on every peer.
#[inline]
pub fn wake_self() -> impl Future<Output = ()> {
    let mut woken = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut woken, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Joins every task, and adds up their results.
pub async fn join_all<R: Runtime>(handles: impl IntoIterator<Item = R::Handle<u64>>) -> u64 {
    let mut sum = 0_u64;
    for handle in handles {
        sum = sum.wrapping_add(R::join(handle).await);
    }
    sum
}

/// Awaits every job, and adds up their results.
pub async fn sum_of<E: Debug>(jobs: Vec<impl Future<Output = Result<u64, E>>>) -> u64 {
    let mut sum = 0_u64;
    for job in jobs {
        sum = sum.wrapping_add(job.await.unwrap());
    }
    sum
}
