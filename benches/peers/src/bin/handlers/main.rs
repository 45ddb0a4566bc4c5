//! A tokio handler that runs a synchronous parser: on a fiber, or with `spawn_blocking`.

mod bare_threads;
mod in_process;
mod under_wrk;

use std::io::{self, BufReader};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use harness::Row;
use harness::Target::{Ahead, Times};
use tokio::runtime::Builder;
use tokio_util::io::{StreamReader, SyncIoBridge};
use twoply::{compat, io::SyncIo};

const PIECES: [&str; 3] = ["[10, 11", ", 12, 4", ", 5]"];
const SUM: u64 = 42;

#[derive(Clone, Copy)]
enum Threads {
    One,
    Two,
}

/// How a handler gets its parser run.
#[derive(Clone, Copy)]
enum Way {
    Fiber,
    SpawnBlocking,
    /// Holds the whole body in memory, and parses it in the task.
    Collect,
    /// Does the same on another thread, with the least that takes it there and back.
    BareThreads,
}

impl Way {
    fn block_on<T>(self, threads: Threads, main: impl Future<Output = T>) -> T {
        let mut builder = match (threads, self) {
            (Threads::One, Self::Fiber) => return compat::tokio::block_on(main),
            (Threads::One, _) => Builder::new_current_thread(),
            (Threads::Two, _) => Builder::new_multi_thread(),
        };
        let runtime = builder.worker_threads(2).enable_all().build();
        runtime.unwrap().block_on(main)
    }

    /// Adds up the JSON array in `body`.
    async fn sum(
        self,
        body: impl Stream<Item = io::Result<Bytes>> + Send + Unpin + 'static,
    ) -> u64 {
        let numbers: serde_json::Result<Vec<u64>> = match self {
            Self::Fiber => {
                let parse = || serde_json::from_reader(SyncIo::new(body.into_async_read()));
                compat::tokio::fiber(parse).await.unwrap()
            }
            Self::SpawnBlocking => {
                let reader = SyncIoBridge::new(StreamReader::new(body));
                let parse = || serde_json::from_reader(BufReader::new(reader));
                tokio::task::spawn_blocking(parse).await.unwrap()
            }
            Self::Collect => collect_and_parse(body).await,
            Self::BareThreads => {
                bare_threads::run(|| futures::executor::block_on(collect_and_parse(body))).await
            }
        };
        numbers.unwrap().iter().sum()
    }
}

async fn collect_and_parse(
    body: impl Stream<Item = io::Result<Bytes>>,
) -> serde_json::Result<Vec<u64>> {
    let pieces: Vec<_> = body.try_collect().await.unwrap();
    serde_json::from_slice(&pieces.concat())
}

fn contenders<S: Into<harness::Sample>>(
    row: Row,
    run: impl Fn(Way, u64) -> S + Copy + 'static,
) -> Row {
    row.ours("fiber", move |count| run(Way::Fiber, count))
        .peer("spawn_blocking", move |count| {
            run(Way::SpawnBlocking, count)
        })
        .reference("whole body first", move |count| run(Way::Collect, count))
}

fn main() {
    let mut rows = Vec::new();
    for (threads, name, setting, times) in [
        (Threads::One, "one-thread", "on one thread", 15.0),
        (Threads::Two, "multi-thread", "on multi-thread tokio", 10.0),
    ] {
        let title = format!("parse a small body in three pieces, 50 at once, {setting}");
        let row = Row::time(name, title).batches_of(in_process::AT_ONCE);
        let run = move |way: Way, count| way.block_on(threads, in_process::handle(way, count));
        let row = contenders(row.target(Times(times)), run);
        rows.push(match threads {
            Threads::One => row,
            Threads::Two => row.reference("floor: whole body, on bare threads", move |count| {
                run(Way::BareThreads, count)
            }),
        });
        let title = format!("parse a small body under wrk, {setting}, server CPU");
        let row = Row::time(format!("wrk-{name}"), title).count(1).isolated();
        rows.push(contenders(row.turns(5).target(Ahead), move |way, _| {
            under_wrk::measure(way, threads)
        }));
    }
    harness::run_area("handlers", vec![("handlers", rows)]);
}
