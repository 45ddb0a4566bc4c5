//! `CancellationToken`.

use std::future::{pending, ready};
use std::pin::pin;
use std::task::Poll;

use futures::future::{Either, select};
use tokio_test::assert_pending;
use tokio_test::task::spawn;
use twoply::block_on;
use twoply::sync::{CancellationToken, Mutex};

use crate::common::{Counter, assert_panics};

/// Enough to overflow the stack of a recursive walk, and to stall a quadratic one.
const MANY: usize = 100_000;

fn chain() -> Vec<CancellationToken> {
    let tokens = std::iter::successors(Some(CancellationToken::new()), |last| {
        Some(last.child_token())
    });
    tokens.take(MANY).collect()
}

#[test]
fn a_deep_chain_is_cancelled_from_either_end() {
    let tokens = chain();
    tokens[1].cancel();
    assert!(!tokens[0].is_cancelled() && tokens[MANY - 1].is_cancelled());

    let tokens = chain();
    for token in tokens.iter().rev() {
        assert!(!token.is_cancelled());
        token.cancel();
    }
}

#[test]
fn many_leaves_outlive_a_deep_chain_that_is_dropped_from_either_end() {
    for upwards in [false, true] {
        let mut tokens = chain();
        let leaves = Vec::from_iter((0..MANY).map(|_| tokens[MANY - 1].child_token()));
        let root = tokens.remove(0);
        if upwards {
            tokens.reverse();
        }
        drop(tokens);
        assert!(!leaves[0].is_cancelled());
        root.cancel();
        assert!(leaves.iter().all(CancellationToken::is_cancelled));
    }
}

#[test]
fn the_future_wins_a_tie_but_is_not_started_after_a_cancellation() {
    let token = CancellationToken::new();
    let (reply, answer) = twoply::sync::oneshot();
    let drops = Counter::default();
    let held = drops.guard();
    let mut tie = spawn(token.run_until_cancelled(answer));
    let mut stuck = spawn(token.run_until_cancelled(async move {
        let _held = held;
        pending::<()>().await;
    }));
    assert_pending!(tie.poll());
    assert_pending!(stuck.poll());
    token.cancel();
    reply.send(1).unwrap();
    assert_eq!(tie.poll(), Poll::Ready(Some(Ok(1))));
    assert!(stuck.is_woken());
    assert_eq!((stuck.poll(), drops.get()), (Poll::Ready(None), 1));
    assert_eq!(
        spawn(token.run_until_cancelled(ready(1))).poll(),
        Poll::Ready(None)
    );
}

#[test]
fn work_that_spends_the_whole_budget_cannot_hide_a_cancellation() {
    let busy = async |token: &CancellationToken| {
        token.cancel();
        for _ in 0..10_000 {
            drop(Mutex::new(()).lock().await);
        }
    };
    block_on(async {
        let token = CancellationToken::new();
        assert_eq!(token.run_until_cancelled(busy(&token)).await, None);
        let work = pin!(busy(&token));
        assert!(matches!(
            select(work, token.cancelled()).await,
            Either::Right(_)
        ));
    });
}

#[test]
fn a_borrowing_guard_cancels_on_a_panic_unless_it_is_disarmed() {
    let token = CancellationToken::new();
    assert_eq!(token.drop_guard_ref().disarm(), &token);
    assert!(!token.is_cancelled());
    assert_panics("on purpose", || {
        let _guard = token.drop_guard_ref();
        panic!("on purpose");
    });
    assert!(token.is_cancelled());
}

#[test]
fn only_the_latest_waker_is_woken_and_a_new_child_inherits_no_waiter() {
    let root = CancellationToken::new();
    let mut cancelled = root.child_token().cancelled_owned();
    let mut first = spawn(());
    assert_pending!(first.enter(|cx, _| pin!(&mut cancelled).poll(cx)));
    let mut dropped = spawn(());
    assert_pending!(dropped.enter(|cx, _| pin!(root.child_token().cancelled_owned()).poll(cx)));
    let mut second = spawn(cancelled);
    assert_pending!(second.poll());
    let _new_child = root.child_token();
    root.cancel();
    assert!(second.is_woken() && !first.is_woken() && !dropped.is_woken());
}
