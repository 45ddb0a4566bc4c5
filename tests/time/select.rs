use std::future::{pending, ready};

use futures::future::FusedFuture;
use futures::{FutureExt, select};
use twoply::time::{self, Duration, sleep, timeout};

use crate::{SECOND, virtual_time_of};

#[test]
fn select_takes_sleeps_and_timeouts_as_they_are_and_each_wins_once() {
    let took = virtual_time_of(async {
        let mut nap = sleep(SECOND * 2);
        let mut late = timeout(SECOND * 3, pending::<()>());
        let mut prompt = timeout(SECOND * 9, sleep(SECOND));
        let mut order = Vec::new();
        while order.len() < 9 {
            order.push(select! {
                () = nap => "nap",
                result = late => result.map_or("late", |()| "wrong"),
                result = prompt => result.map_or("wrong", |()| "prompt"),
                complete => break,
            });
        }
        assert_eq!(order, ["prompt", "nap", "late"]);
    });
    assert_eq!(took, SECOND * 3);
}

#[test]
fn a_sleep_is_terminated_from_the_poll_that_ends_it_until_it_is_reset() {
    virtual_time_of(async {
        let mut nap = sleep(Duration::ZERO);
        assert!(nap.is_elapsed() && !nap.is_terminated());
        (&mut nap).await;
        assert!(nap.is_terminated());
        nap.reset(time::now() + SECOND);
        assert!(!nap.is_terminated());
        assert!((&mut nap).now_or_never().is_none() && !nap.is_terminated());
        (&mut nap).await;
        assert!(nap.is_terminated());
    });
}

#[test]
fn a_sleep_that_only_yields_for_the_budget_is_not_terminated() {
    virtual_time_of(async {
        let yielded = (0..100_000).find_map(|_| {
            let mut nap = sleep(Duration::ZERO);
            (&mut nap).now_or_never().is_none().then_some(nap)
        });
        assert!(!yielded.unwrap().is_terminated());
        assert!(!timeout(Duration::ZERO, ready(())).is_terminated());
    });
}
