use std::future::{pending, ready};
use std::io;

use twoply::time::{self, Duration, sleep, timeout, timeout_at};
use twoply::{Awaitable, block_on, spawn_fiber};

use crate::common::Counter;
use crate::{SECOND, virtual_time_of};

#[test]
fn a_future_that_is_in_time_gives_its_result_at_once() {
    let took = virtual_time_of(async {
        assert_eq!(timeout(SECOND * 9, sleep(SECOND)).await, Ok(()));
    });
    assert_eq!(took, SECOND);
}

#[test]
fn a_late_future_is_dropped_at_the_deadline() {
    let drops = Counter::default();
    let guard = drops.guard();
    let took = virtual_time_of(async {
        let late = async move {
            let _guard = guard;
            pending::<()>().await;
        };
        assert!(timeout_at(time::now() + SECOND, late).await.is_err());
        assert_eq!(drops.get(), 1);
    });
    assert_eq!(took, SECOND);
}

#[test]
fn a_result_beats_a_deadline_that_comes_with_it() {
    virtual_time_of(async {
        assert_eq!(timeout(Duration::ZERO, ready(1)).await, Ok(1));
        assert_eq!(timeout(SECOND, sleep(SECOND)).await, Ok(()));
    });
}

#[test]
fn a_fiber_can_put_a_limit_on_synchronous_code() {
    let took = virtual_time_of(async {
        let fiber = spawn_fiber(|| {
            let slow = twoply::stackful::awaitable(|| sleep(SECOND * 9).try_wait());
            timeout(SECOND, slow).wait().is_err()
        });
        assert!(fiber.await.unwrap());
    });
    assert_eq!(took, SECOND);
}

#[test]
fn the_error_is_an_io_error_of_the_usual_kind() {
    let elapsed: time::error::Elapsed =
        block_on(timeout(Duration::ZERO, pending::<()>())).unwrap_err();
    assert_eq!(io::Error::from(elapsed).kind(), io::ErrorKind::TimedOut);
}
