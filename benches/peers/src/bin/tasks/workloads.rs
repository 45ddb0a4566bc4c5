//! The workloads that every runtime can do.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::hint::black_box;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::channel::mpsc;
use harness::{Sample, Stopwatch, process, sum_below};
use peers::{Needs, Runtime, join_all, wake_self};

/// Each task's future holds `WORDS` words beside its number.
pub async fn spawn_and_join<R: Runtime, const WORDS: usize>(count: u64, batch: u64) -> Duration {
    let task = |number: u64| {
        let ballast = [number; WORDS];
        R::spawn(async move {
            if WORDS > 0 {
                black_box(&ballast);
            }
            number
        })
    };
    let mut handles = Vec::with_capacity(batch as usize);
    let mut sum = 0;
    let watch = Stopwatch::start();
    if batch == 1 {
        for number in 0..count {
            sum += R::join(task(number)).await;
        }
    } else {
        for first in (0..count).step_by(batch as usize) {
            handles.extend((first..first + batch).map(task));
            sum += join_all::<R>(handles.drain(..)).await;
        }
    }
    watch.stop(sum, sum_below(count))
}

/// Like [`spawn_and_join`], but each task yields once, so a whole burst is in progress together.
pub async fn bursts<R: Runtime>(count: u64, burst: u64) -> Duration {
    let task = |number: u64| {
        R::spawn(async move {
            R::wait(wake_self()).await;
            number
        })
    };
    let mut sum = 0;
    let watch = Stopwatch::start();
    for first in (0..count).step_by(burst as usize) {
        sum += join_all::<R>((first..first + burst).map(task).collect::<Vec<_>>()).await;
    }
    watch.stop(sum, sum_below(count))
}

/// Shares `count` yields out among `tasks`. Ending and joining the tasks is timed too.
pub async fn yield_in_turn<R: Runtime>(count: u64, tasks: u64) -> Duration {
    let runner = move || async move {
        let mut sum = 0;
        for number in 0..count / tasks {
            R::wait(wake_self()).await;
            sum += number;
        }
        sum
    };
    let handles: Vec<_> = (0..tasks).map(|_| R::spawn(runner())).collect();
    let watch = Stopwatch::start();
    watch.stop(
        join_all::<R>(handles).await,
        tasks * sum_below(count / tasks),
    )
}

/// Two tasks pass a turn to and fro. Each pass clones a `Waker` and wakes another.
pub async fn ping_pong<R: Runtime>(count: u64) -> Duration {
    let table = Rc::new((Cell::new(0_u64), Cell::new(None::<Waker>)));
    let player = |first: u64| {
        let table = table.clone();
        R::spawn(async move {
            let (turn, sleeper) = &*table;
            let mut sum = 0;
            for own_turn in (0..count / 2).map(|round| 2 * round + first) {
                R::wait(poll_fn(|context| {
                    if turn.get() == own_turn {
                        return Poll::Ready(());
                    }
                    sleeper.set(Some(context.waker().clone()));
                    Poll::Pending
                }))
                .await;
                sum += turn.replace(own_turn + 1);
                if let Some(waker) = sleeper.take() {
                    waker.wake();
                }
            }
            sum
        })
    };
    let watch = Stopwatch::start();
    let sum = join_all::<R>([player(0), player(1)]).await;
    watch.stop(sum, sum_below(count))
}

/// Two threads, each with a runtime, bounce a number through `futures::channel`.
pub fn across_threads<R: Runtime>(count: u64) -> Duration {
    let start = Instant::now();
    bounce::<R>(count, || {}, move || start.elapsed())
}

/// The same by any `clock`, with a `pause` before each round trip.
pub fn bounce<R: Runtime>(
    count: u64,
    pause: impl Fn() + 'static,
    clock: impl Fn() -> Duration + 'static,
) -> Duration {
    let (there, mut arrivals) = mpsc::unbounded();
    let (back, mut returns) = mpsc::unbounded();
    let mirror = thread::spawn(move || {
        R::run(Needs::Tasks, async move {
            while let Some(number) = arrivals.next().await {
                back.unbounded_send(number).unwrap();
            }
        });
    });
    let elapsed = R::run(Needs::Tasks, async move {
        let mut round_trip = async |number: u64| {
            there.unbounded_send(number).unwrap();
            returns.next().await.unwrap()
        };
        round_trip(0).await;
        let (started, mut sum) = (clock(), 0);
        for number in 0..count {
            pause();
            sum += round_trip(number).await;
        }
        assert_eq!(sum, sum_below(count));
        clock() - started
    });
    mirror.join().unwrap();
    elapsed
}

/// What the runtime holds for tasks that have started and wait. Their handles are not counted.
pub async fn idle_memory<R: Runtime>(count: u64) -> Sample {
    let started = Rc::new(Cell::new(0));
    let mut handles: Vec<_> = (0..count).map(|_| black_box(None)).collect();
    let before = process::memory();
    for handle in &mut handles {
        let started = started.clone();
        *handle = Some(R::spawn(async move {
            started.set(started.get() + 1);
            pending::<()>().await;
        }));
    }
    while started.get() < count {
        R::join(R::spawn(async {})).await;
    }
    Sample::bytes(process::memory() - before)
}
