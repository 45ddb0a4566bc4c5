//! `RwLock`, `watch`, `broadcast` and `CancellationToken`.

use std::cell::Cell;

use peers::Needs;

use super::*;

pub fn wide() -> Vec<Row> {
    let rows = [locks(), watches(), broadcasts(), tokens()];
    rows.into_iter().flatten().collect()
}

/// Shares `count` yields out among `fibers`: a row's suspensions, with nothing to wait for.
fn bare_yields(count: u64, fibers: u64) -> Duration {
    let each = count / fibers;
    let runner = move || async move {
        let mut sum = 0;
        for number in 0..each {
            Fibers::wait(wake_self()).await;
            sum += number;
        }
        sum
    };
    Fibers::run(Needs::Tasks, async move {
        let watch = Stopwatch::start();
        let handles: Vec<_> = (0..fibers).map(|_| Fibers::spawn(runner())).collect();
        watch.stop(join_all::<Fibers>(handles).await, fibers * sum_below(each))
    })
}

/// Has a fiber wait for what is ready, and only charges the budget.
fn bare_waits(count: u64) -> Duration {
    Fibers::run(Needs::Tasks, async move {
        let (watch, mut sum) = (Stopwatch::start(), 0);
        for number in 0..count {
            Fibers::wait(twoply::task::consume_budget()).await;
            sum += black_box(number);
        }
        watch.stop(sum, sum_below(count))
    })
}

fn locks() -> Vec<Row> {
    vec![
        beside_tokio!(
            "rwlock-read",
            "read and release a free `RwLock`",
            1,
            Times(4.0),
            |count| {
                let (one, mut sum) = (RwLock::new(1), 0);
                for number in 0..count {
                    sum += *R::wait(black_box(&one).read()).await * number;
                }
                sum
            }
        ),
        beside_tokio!(
            "rwlock-write",
            "write and release a free `RwLock`",
            1,
            Times(4.0),
            |count| {
                let total = RwLock::new(0);
                for number in 0..count {
                    *R::wait(black_box(&total).write()).await += number;
                }
                total.into_inner()
            }
        ),
        beside_tokio!(
            "rwlock-contended",
            "hold an `RwLock` over a yield, among 90 readers and 10 writers",
            100,
            Times(4.0),
            |count| {
                let lock = Rc::new(RwLock::new(1));
                let contender = |first| {
                    let lock = lock.clone();
                    R::spawn(async move {
                        let mut sum = 0;
                        for number in (first..count).step_by(100) {
                            if first % 10 == 0 {
                                let one = R::wait(lock.write()).await;
                                R::wait(wake_self()).await;
                                sum += *one * number;
                            } else {
                                let one = R::wait(lock.read()).await;
                                R::wait(wake_self()).await;
                                sum += *one * number;
                            }
                        }
                        sum
                    })
                };
                join_all::<R>((0..100).map(contender).collect::<Vec<_>>()).await
            }
        )
        .reference("fiber floor", |count| bare_yields(2 * count, 100)),
    ]
}

fn watches() -> Vec<Row> {
    vec![
        beside_tokio!("watch", "`watch`, ping-pong", 2, Times(4.0), |count| {
            let ((there, mut arrivals), (back, mut returns)) =
                (watch::channel(0), watch::channel(0));
            R::spawn(async move {
                while R::wait(arrivals.changed()).await.is_ok() {
                    back.send_replace(*arrivals.borrow() + 1);
                }
            });
            let mut sum = 0;
            for number in (0..count).step_by(2) {
                there.send(number).unwrap();
                R::wait(returns.changed()).await.unwrap();
                sum += number + *returns.borrow();
            }
            sum
        }),
        beside_tokio!(
            "watch-many",
            "a change seen by one of 100 `watch` receivers",
            100,
            Times(4.0),
            |count| {
                let (sender, done) = (watch::Sender::new(0), Rc::new(Notify::new()));
                let left = Rc::new(Cell::new(0));
                let watcher = |offset| {
                    let (mut receiver, left, done) =
                        (sender.subscribe(), left.clone(), done.clone());
                    R::spawn(async move {
                        let mut sum = 0;
                        while R::wait(receiver.changed()).await.is_ok() {
                            sum += *receiver.borrow() + offset;
                            if left.replace(left.get() - 1) == 1 {
                                done.notify_one();
                            }
                        }
                        sum
                    })
                };
                let watchers: Vec<_> = (0..100).map(watcher).collect();
                for first in (0..count).step_by(100) {
                    left.set(100);
                    sender.send(first).unwrap();
                    R::wait(done.notified()).await;
                }
                drop(sender);
                join_all::<R>(watchers).await
            }
        )
        .reference("fiber floor", |count| bare_yields(count, 100)),
    ]
}

fn broadcasts() -> Vec<Row> {
    vec![
        beside_tokio!(
            "broadcast",
            "`broadcast`, ping-pong",
            2,
            Times(4.0),
            |count| {
                let ((there, mut arrivals), (back, mut returns)) =
                    (broadcast::channel(16), broadcast::channel(16));
                R::spawn(async move {
                    while let Ok(number) = R::wait(arrivals.recv()).await {
                        back.send(number + 1).unwrap();
                    }
                });
                let mut sum = 0;
                for number in (0..count).step_by(2) {
                    there.send(number).unwrap();
                    sum += number + R::wait(returns.recv()).await.unwrap();
                }
                sum
            }
        )
        .reference("fiber floor", |count| bare_yields(count, 2)),
        beside_tokio!(
            "broadcast-many",
            "a message read by one of 10 `broadcast` receivers, 100 at a time",
            1000,
            Times(4.0),
            |count| {
                let sender = broadcast::Sender::new(128);
                let mut receivers: Vec<_> = (0..10).map(|_| sender.subscribe()).collect();
                let mut sum = 0;
                for first in (0..count).step_by(1000) {
                    for number in (first..first + 1000).step_by(10) {
                        sender.send(number).unwrap();
                    }
                    for (offset, receiver) in (0..).zip(&mut receivers) {
                        for _ in 0..100 {
                            sum += R::wait(receiver.recv()).await.unwrap() + offset;
                        }
                    }
                }
                sum
            }
        )
        .reference("fiber floor", bare_waits),
    ]
}

fn tokens() -> Vec<Row> {
    vec![
        beside_tokio!(
            "token-child",
            "make, check and drop a child `CancellationToken`",
            1,
            Times(4.0),
            |count| {
                let root = CancellationToken::new();
                let is_live = |_: &u64| !black_box(root.child_token()).is_cancelled();
                (0..count).filter(is_live).sum()
            }
        ),
        beside_tokio!(
            "token-run",
            "`run_until_cancelled` on a future that yields",
            1,
            Times(4.0),
            |count| {
                let (token, mut sum) = (CancellationToken::new(), 0);
                for number in 0..count {
                    R::wait(token.run_until_cancelled(wake_self()))
                        .await
                        .unwrap();
                    sum += number;
                }
                sum
            }
        )
        .reference("fiber floor", |count| bare_yields(count, 1)),
        beside_tokio!(
            "token-cancel",
            "make, cancel and await one of 100 child tokens",
            100,
            Times(4.0),
            |count| {
                let (mut children, mut sum) = (Vec::new(), 0);
                for first in (0..count).step_by(100) {
                    let root = CancellationToken::new();
                    children.extend((0..100).map(|_| root.child_token()));
                    root.cancel();
                    for (number, child) in (first..).zip(children.drain(..)) {
                        R::wait(child.cancelled()).await;
                        sum += number;
                    }
                }
                sum
            }
        ),
    ]
}
