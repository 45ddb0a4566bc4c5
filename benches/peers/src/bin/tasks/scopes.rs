//! The children of a scope, beside plain tasks and a set of futures that may borrow.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use harness::Target::Within;
use harness::{Row, Stopwatch, sum_below};
use peers::{Fibers, Needs, Runtime, Tasks, Tokio};
use twoply::{Awaitable, task};

use crate::{BATCH, spawn_and_join};

const CROWD: u64 = 100_000;

pub fn rows() -> Vec<Row> {
    let row = |name: &str, title: &str, batch| {
        Row::time(name, title)
            .batches_of(batch)
            .target(Within(2.0, "plain".into()))
    };
    let children = |name, title, batch| {
        row(name, title, batch)
            .ours("child", move |count| {
                Tasks::run(Needs::Tasks, in_a_scope(count, batch))
            })
            .reference("plain", move |count| plain::<Tasks>(count, batch))
            .peer("tokio", move |count| plain::<Tokio>(count, batch))
            .peer("`FuturesUnordered`", move |count| {
                Tokio::run(Needs::Tasks, unordered(count, batch))
            })
    };
    vec![
        children(
            "scope-batch",
            "spawn and join a child, in batches of 1,000",
            BATCH,
        ),
        children(
            "scope-crowd",
            "spawn and join a child, in batches of 100,000",
            CROWD,
        )
        .count(5 * CROWD),
        children("scope-one", "spawn and join a child, one at a time", 1),
        row(
            "scope-fiber",
            "spawn and join a borrowing fiber, in batches of 1,000",
            BATCH,
        )
        .ours("child", |count| in_a_fiber_scope(count, BATCH))
        .reference("plain", |count| plain::<Fibers>(count, BATCH)),
    ]
}

fn plain<R: Runtime>(count: u64, batch: u64) -> Duration {
    R::run(Needs::Tasks, spawn_and_join::<R, 0>(count, batch))
}

async fn in_a_scope(count: u64, batch: u64) -> Duration {
    task::scope(async |scope| {
        let child = |number: u64| scope.spawn(async move { number });
        let (mut handles, mut sum) = (Vec::with_capacity(batch as usize), 0);
        let watch = Stopwatch::start();
        for first in (0..count).step_by(batch as usize) {
            if batch == 1 {
                sum += child(first).await.unwrap();
                continue;
            }
            handles.extend((first..first + batch).map(child));
            for handle in handles.drain(..) {
                sum += handle.await.unwrap();
            }
        }
        watch.stop(sum, sum_below(count))
    })
    .await
}

fn in_a_fiber_scope(count: u64, batch: u64) -> Duration {
    task::fiber_scope(|scope| {
        let (mut handles, mut sum) = (Vec::with_capacity(batch as usize), 0);
        let watch = Stopwatch::start();
        for first in (0..count).step_by(batch as usize) {
            handles.extend((first..first + batch).map(|number| scope.spawn_fiber(move || number)));
            sum += handles.drain(..).map(|it| it.wait().unwrap()).sum::<u64>();
        }
        watch.stop(sum, sum_below(count))
    })
}

async fn unordered(count: u64, batch: u64) -> Duration {
    let (mut set, mut sum) = (FuturesUnordered::new(), 0);
    let watch = Stopwatch::start();
    for first in (0..count).step_by(batch as usize) {
        set.extend((first..first + batch).map(|number| async move { number }));
        while let Some(number) = set.next().await {
            sum += number;
        }
    }
    watch.stop(sum, sum_below(count))
}
