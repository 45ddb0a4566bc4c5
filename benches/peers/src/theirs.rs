//! The peers as [`Runtime`]s.

use std::time::Duration;

use crate::{Needs, Runtime};

/// tokio's `LocalRuntime`.
pub struct Tokio;

impl Tokio {
    pub fn runtime(needs: Needs) -> tokio::runtime::LocalRuntime {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        match needs {
            Needs::Tasks => &mut builder,
            Needs::Timers => builder.enable_time(),
            Needs::Io => builder.enable_io(),
        };
        builder.build_local(Default::default()).unwrap()
    }
}

impl Runtime for Tokio {
    const NAME: &str = "tokio";
    type Handle<T: 'static> = tokio::task::JoinHandle<T>;

    fn block_on<T>(needs: Needs, future: impl Future<Output = T>) -> T {
        Self::runtime(needs).block_on(future)
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        tokio::task::spawn_local(future)
    }

    async fn join<T: 'static>(handle: Self::Handle<T>) -> T {
        handle.await.unwrap()
    }

    fn sleep(duration: Duration) -> impl Future {
        tokio::time::sleep(duration)
    }
}

/// smol's `LocalExecutor`.
pub struct Smol;

thread_local! {
    static SMOL: smol::LocalExecutor<'static> = const { smol::LocalExecutor::new() };
}

impl Runtime for Smol {
    const NAME: &str = "smol";
    type Handle<T: 'static> = smol::Task<T>;

    fn block_on<T>(needs: Needs, future: impl Future<Output = T>) -> T {
        SMOL.with(|executor| match needs {
            Needs::Tasks => smol::future::block_on(executor.run(future)),
            Needs::Timers | Needs::Io => smol::block_on(executor.run(future)),
        })
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        SMOL.with(|executor| executor.spawn(future))
    }

    fn join<T: 'static>(handle: Self::Handle<T>) -> impl Future<Output = T> {
        handle
    }

    fn sleep(duration: Duration) -> impl Future {
        smol::Timer::after(duration)
    }
}

/// monoio: on io_uring for I/O, and otherwise on epoll, where it runs tasks a little faster.
pub struct Monoio;

impl Runtime for Monoio {
    const NAME: &str = "monoio";
    type Handle<T: 'static> = monoio::task::JoinHandle<T>;

    fn block_on<T>(needs: Needs, future: impl Future<Output = T>) -> T {
        let on_epoll = monoio::RuntimeBuilder::<monoio::LegacyDriver>::new();
        match needs {
            Needs::Tasks => on_epoll.build().unwrap().block_on(future),
            Needs::Timers => on_epoll.enable_timer().build().unwrap().block_on(future),
            Needs::Io => {
                let mut ring = monoio_io_uring::IoUring::builder();
                ring.setup_coop_taskrun().setup_single_issuer();
                let builder = monoio::RuntimeBuilder::<monoio::IoUringDriver>::new();
                builder
                    .uring_builder(ring)
                    .build()
                    .unwrap()
                    .block_on(future)
            }
        }
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        monoio::spawn(future)
    }

    fn join<T: 'static>(handle: Self::Handle<T>) -> impl Future<Output = T> {
        handle
    }

    fn sleep(duration: Duration) -> impl Future {
        monoio::time::sleep(duration)
    }
}

/// compio on io_uring.
pub struct Compio;

impl Runtime for Compio {
    const NAME: &str = "compio";
    type Handle<T: 'static> = compio::runtime::JoinHandle<T>;

    fn block_on<T>(_: Needs, future: impl Future<Output = T>) -> T {
        let mut ring = compio::driver::ProactorBuilder::new();
        ring.coop_taskrun(true)
            .taskrun_flag(true)
            .single_issuer(true);
        compio::runtime::Runtime::builder()
            .with_proactor(ring)
            .build()
            .unwrap()
            .block_on(future)
    }

    fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> Self::Handle<T> {
        compio::runtime::spawn(future)
    }

    async fn join<T: 'static>(handle: Self::Handle<T>) -> T {
        handle.await.unwrap()
    }

    fn sleep(duration: Duration) -> impl Future {
        compio::time::sleep(duration)
    }

    /// Unlike the others, compio spawns and joins faster from the main future than from a task.
    fn run<T: 'static>(needs: Needs, future: impl Future<Output = T> + 'static) -> T {
        Self::block_on(needs, future)
    }
}

/// Runs `body` as a coroutine of may's, on one worker and with stacks enough in its pool.
pub fn on_may<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    may::config().set_workers(1).set_pool_capacity(2000);
    may::go!(body).join().unwrap()
}
