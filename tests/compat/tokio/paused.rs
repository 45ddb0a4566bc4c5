//! Fibers on the shared pool, beside tokio's paused clock.

use std::future::pending;
use std::time::Duration;

use futures::TryStreamExt;
use tokio::time::{Instant, sleep, timeout};
use twoply::compat::tokio::{fiber, stream_from};
use twoply::{Awaitable, spawn_blocking, task::yield_now};

use super::support::{HOUR, MOMENT};

fn while_paused(test: impl Future<Output = ()>) {
    // Alone, so that no other test's fibers hold the pool for longer than the clock waits.
    crate::common::isolated(|| {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().start_paused(true).build().unwrap();
        runtime.block_on(test);
    });
}

fn work() {
    std::thread::sleep(MOMENT);
}

#[test]
fn the_clock_does_not_jump_past_a_fiber_that_works_or_waits_for_a_job() {
    while_paused(async {
        for _ in 0..20 {
            timeout(HOUR, fiber(work)).await.unwrap().unwrap();
            let job = fiber(|| spawn_blocking(work).wait().unwrap());
            timeout(HOUR, job).await.unwrap().unwrap();
            let body = stream_from(|writer| writer.write_all(&[1; 100_000]));
            let chunks = timeout(HOUR, body.try_collect::<Vec<_>>()).await.unwrap();
            assert_eq!(chunks.unwrap().concat(), [1; 100_000]);
        }
    });
}

#[test]
fn it_jumps_to_the_end_of_a_fibers_sleep_and_no_further() {
    const MINUTE: Duration = Duration::from_secs(60);
    while_paused(async {
        let start = Instant::now();
        let sleeper = fiber(|| (0..20).for_each(|_| (work(), sleep(MINUTE).wait()).1));
        timeout(HOUR, sleeper).await.unwrap().unwrap();
        assert_eq!(start.elapsed().as_secs(), 20 * 60);
    });
}

#[test]
fn a_fiber_that_is_stuck_times_out() {
    while_paused(async {
        let stuck = fiber(|| pending::<()>().wait());
        timeout(HOUR, stuck).await.unwrap_err();
    });
}

#[test]
fn so_does_one_that_never_rests() {
    while_paused(async {
        let spinner = fiber(|| while (work(), yield_now().try_wait()).1.is_ok() {});
        timeout(HOUR, spinner).await.unwrap_err();
    });
}
