//! Channels, locks and timers.

mod timers;

use std::hint::black_box;
use std::rc::Rc;
use std::time::Duration;

use harness::Target::{Level, Times};
use harness::{Row, Stopwatch, sum_below};
use peers::{Fibers, Monoio, Runtime, Smol, Tasks, Tokio, join_all, on, wake_self};

fn main() {
    let mut headline = vec![channel(), fiber_channel()];
    headline.extend(timers::headline());
    let mut wide = wide();
    wide.extend(shared_state::wide());
    wide.extend(timers::wide());
    harness::run_area("sync", vec![("sync", headline), ("sync-wide", wide)]);
}

/// Two tasks bounce a number through two channels, each made by `$channel`.
macro_rules! ping_pong {
    ($count:ident, $channel:expr $(, $to_option:ident)?) => {
        async move {
            #[allow(unused_mut, reason = "not every receiver needs it")]
            let ((there, mut arrivals), (back, mut returns)) = ($channel, $channel);
            let mirror = R::spawn(async move {
                #[allow(clippy::match_result_ok, reason = "the other receivers give an `Option`")]
                while let Some(number) = R::wait(arrivals.recv()).await$(.$to_option())? {
                    assert!(R::wait(back.send(number)).await.is_ok());
                }
            });
            let watch = Stopwatch::start();
            let mut sum = 0;
            for number in 0..$count / 2 {
                assert!(R::wait(there.send(number)).await.is_ok());
                sum += R::wait(returns.recv()).await.unwrap();
            }
            let elapsed = watch.stop(sum, sum_below($count / 2));
            drop(there);
            R::join(mirror).await;
            elapsed
        }
    };
}

fn channel() -> Row {
    let row = Row::time("channel", "channel message, ping-pong")
        .batches_of(2)
        .target(Times(4.0));
    let row = on!(row, [Tasks], Tasks, |count| ping_pong!(
        count,
        twoply::sync::channel::<u64>(1)
    ));
    let row = on!(row, [Tokio], Tasks, |count| ping_pong!(
        count,
        tokio::sync::mpsc::channel::<u64>(1)
    ));
    let row = on!(row, [Smol], Tasks, |count| ping_pong!(
        count,
        smol::channel::bounded::<u64>(1),
        ok
    ));
    on!(row, [Monoio], Tasks, |count| ping_pong!(
        count,
        local_sync::mpsc::bounded::channel::<u64>(1)
    ))
}

fn fiber_channel() -> Row {
    let row = Row::time("fiber-channel", "channel message between fibers, ping-pong");
    on!(row.batches_of(2).target(Level), [Fibers], Tasks, |count| {
        ping_pong!(count, twoply::sync::channel::<u64>(1))
    })
    .peer("may", |count| {
        peers::on_may(move || ping_pong_on_may(count))
    })
}

fn ping_pong_on_may(count: u64) -> Duration {
    let (there, arrivals) = may::sync::spsc::channel();
    let (back, returns) = may::sync::spsc::channel();
    let mirror = may::go!(move || arrivals
        .iter()
        .for_each(|number| back.send(number).unwrap()));
    let watch = Stopwatch::start();
    let round_trip = |number: u64| {
        there.send(number).unwrap();
        returns.recv().unwrap()
    };
    let elapsed = watch.stop((0..count / 2).map(round_trip).sum(), sum_below(count / 2));
    drop(there);
    mirror.join().unwrap();
    elapsed
}

/// A row of twoply's tasks and fibers beside tokio. `$body` sees each library's `sync` items by the
/// same names, and must give the sum of the numbers below `$count`.
macro_rules! beside_tokio {
    ($name:literal, $title:literal, $batch:literal, |$count:ident| $body:block) => {
        beside_tokio!($name, $title, $batch, Level, |$count| $body)
    };
    ($name:literal, $title:literal, $batch:literal, $target:expr, |$count:ident| $body:block) => {{
        let row = Row::time($name, $title).batches_of($batch).target($target);
        let row = {
            #[allow(unused_imports, reason = "each workload needs only some")]
            use twoply::sync::{unbounded as unbounded_channel, *};
            beside_tokio!(row, [Tasks, Fibers], $count, $body)
        };
        #[allow(unused_imports, reason = "each workload needs only some")]
        use {
            tokio::sync::{mpsc::*, *},
            tokio_util::sync::CancellationToken,
        };
        beside_tokio!(row, [Tokio], $count, $body)
    }};
    ($row:ident, $runtimes:tt, $count:ident, $body:block) => {
        on!($row, $runtimes, Tasks, |$count| async move {
            let watch = Stopwatch::start();
            let sum: u64 = $body;
            watch.stop(sum, sum_below($count))
        })
    };
}

// It uses the macro above.
mod shared_state;

fn wide() -> Vec<Row> {
    vec![
        beside_tokio!(
            "bounded",
            "message through a channel of 64, from 10 senders",
            10,
            |count| {
                let (sender, mut receiver) = channel(64);
                for first in 0..10 {
                    let sender = sender.clone();
                    R::spawn(async move {
                        for number in (first..count).step_by(10) {
                            R::wait(sender.send(number)).await.unwrap();
                        }
                    });
                }
                drop(sender);
                let mut sum = 0;
                while let Some(number) = R::wait(receiver.recv()).await {
                    sum += number;
                }
                sum
            }
        ),
        large_messages(),
        beside_tokio!(
            "unbounded",
            "message through an unbounded channel, 1,000 at a time",
            1000,
            |count| {
                let (sender, mut receiver) = unbounded_channel();
                let mut sum = 0;
                for first in (0..count).step_by(1000) {
                    (first..first + 1000).for_each(|number| sender.send(number).unwrap());
                    for _ in 0..1000 {
                        sum += R::wait(receiver.recv()).await.unwrap();
                    }
                }
                sum
            }
        ),
        beside_tokio!(
            "oneshot",
            "make a `oneshot`, send and receive",
            1,
            |count| {
                let mut sum = 0;
                for number in 0..count {
                    let (sender, receiver) = black_box(oneshot::channel());
                    sender.send(number).unwrap();
                    sum += R::wait(receiver).await.unwrap();
                }
                sum
            }
        ),
        beside_tokio!(
            "select",
            "`select!` on two channels, a message",
            2,
            |count| {
                let [mut even, mut odd] = [0, 1].map(|first| {
                    let (sender, receiver) = channel(1);
                    R::spawn(async move {
                        for number in (first..count).step_by(2) {
                            R::wait(sender.send(number)).await.unwrap();
                        }
                    });
                    receiver
                });
                let mut sum = 0;
                for _ in 0..count {
                    sum += R::wait(async {
                        tokio::select! {
                            Some(number) = even.recv() => number,
                            Some(number) = odd.recv() => number,
                        }
                    })
                    .await;
                }
                sum
            }
        ),
        beside_tokio!("mutex", "lock and unlock a free `Mutex`", 1, |count| {
            let total = Mutex::new(0);
            for number in 0..count {
                *R::wait(black_box(&total).lock()).await += number;
            }
            total.into_inner()
        }),
        beside_tokio!(
            "mutex-contended",
            "hold a `Mutex` over a yield, among 100",
            100,
            |count| {
                let total = Rc::new(Mutex::new(0));
                let contender = |first| {
                    let total = total.clone();
                    R::spawn(async move {
                        for number in (first..count).step_by(100) {
                            let mut total = R::wait(total.lock()).await;
                            R::wait(wake_self()).await;
                            *total += number;
                        }
                        0
                    })
                };
                join_all::<R>((0..100).map(contender).collect::<Vec<_>>()).await;
                *R::wait(total.lock()).await
            }
        ),
        beside_tokio!(
            "semaphore",
            "hold one of 10 permits over a yield, among 100",
            100,
            |count| {
                let permits = Rc::new(Semaphore::new(10));
                let contender = |first| {
                    let permits = permits.clone();
                    R::spawn(async move {
                        let mut sum = 0;
                        for number in (first..count).step_by(100) {
                            let _permit = R::wait(permits.acquire()).await.unwrap();
                            R::wait(wake_self()).await;
                            sum += number;
                        }
                        sum
                    })
                };
                join_all::<R>((0..100).map(contender).collect::<Vec<_>>()).await
            }
        ),
        beside_tokio!("notify", "`Notify`, ping-pong", 2, |count| {
            let bells = Rc::new([Notify::new(), Notify::new()]);
            let player = |first: u64| {
                let bells = bells.clone();
                R::spawn(async move {
                    let mut sum = 0;
                    for number in (first..count).step_by(2) {
                        R::wait(bells[first as usize].notified()).await;
                        sum += number;
                        bells[1 - first as usize].notify_one();
                    }
                    sum
                })
            };
            bells[0].notify_one();
            join_all::<R>([player(0), player(1)]).await
        }),
    ]
}

/// Calls `.await` and `wait` directly, since `Runtime::wait` would copy each message once more.
fn large_messages() -> Row {
    macro_rules! workload {
        ($count:ident, $channel:path, $($wait:tt)+) => {
            async move {
                let (sender, mut receiver) = $channel(64);
                R::spawn(async move {
                    for number in 0..$count {
                        sender.send([number; 512]).$($wait)+.unwrap();
                    }
                });
                let watch = Stopwatch::start();
                let mut sum = 0;
                while let Some(block) = receiver.recv().$($wait)+ {
                    sum += black_box(&block)[511];
                }
                watch.stop(sum, sum_below($count))
            }
        };
    }
    use tokio::sync::mpsc;
    use twoply::{Awaitable, sync};
    let row = Row::time("large", "message of 4 KiB through a channel of 64").target(Level);
    let row = on!(row, [Tasks], Tasks, |count| workload!(
        count,
        sync::channel,
        await
    ));
    let row = on!(row, [Fibers], Tasks, |count| workload!(
        count,
        sync::channel,
        wait()
    ));
    on!(row, [Tokio], Tasks, |count| workload!(
        count,
        mpsc::channel,
        await
    ))
}
