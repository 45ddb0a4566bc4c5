//! Runtimes to try things on.

use std::time::Duration;

use tokio::runtime::Builder;
use twoply::compat;

use crate::threads::PATIENCE;

pub const MOMENT: Duration = Duration::from_millis(2);
pub const HOUR: Duration = Duration::from_secs(3600);

/// Whether a checker or an emulator makes everything slow.
pub fn is_checked() -> bool {
    cfg!(any(twoply_asan, twoply_tsan, twoply_valgrind, windows))
        || std::env::var_os("TWOPLY_TEST_RUNNER").is_some()
}

/// Fails unless `future` ends by its own wakes: the one that ends the wait does not count.
async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::select! {
        biased;
        () = tokio::time::sleep(PATIENCE) => panic!("it never happened"),
        output = future => output,
    }
}

/// As `compat::tokio::block_on`, but not for ever.
pub fn on_both<T>(future: impl Future<Output = T>) -> T {
    compat::tokio::block_on(in_time(future))
}

/// Runs `test` as a tokio task on each kind of runtime.
pub fn on_every_flavour<F: Future<Output = ()> + Send + 'static>(test: impl Fn() -> F) {
    let as_task = async || tokio::spawn(test()).await.unwrap();
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.worker_threads(2).enable_all().build().unwrap();
        runtime.block_on(in_time(as_task()));
    }
    on_both(as_task());
}

pub async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(MOMENT).await;
    }
}
