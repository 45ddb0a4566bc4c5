//! tokio-postgres against a real server on loopback. The figure is the elapsed time of a query.

use std::time::Duration;

use harness::Target::Level;
use harness::{Options, Row, Stopwatch, sum_below};
use peers::{Fibers, Needs, Runtime, Tasks, Tokio};
use tokio_postgres::NoTls;
use twoply::{compat, task::JoinHandle};

const SERVER: &str = "TWOPLY_POSTGRES";
const WARM_UP: i64 = 100;

fn main() {
    if std::env::var_os(SERVER).is_none() && !Options::from_arguments().list {
        eprintln!(
            "Skipped `postgres`, which needs a server: run the command under .ci/with-servers, \
             or put a URL in {SERVER}."
        );
        return;
    }
    let row = Row::time("query", "a PostgreSQL query through tokio-postgres")
        // The machine's speed flips from moment to moment, so the turns are short and many.
        .count(300)
        .turns(101)
        .target(Level)
        .ours("task", beside_tokio::<Tasks>)
        .ours("fiber", beside_tokio::<Fibers>)
        .peer("tokio", |count| {
            Tokio::run(Needs::Io, query::<Tokio>(count))
        })
        .reference("tokio with its timers on", |count| {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            let runtime = builder
                .enable_all()
                .build_local(Default::default())
                .unwrap();
            runtime
                .block_on(runtime.spawn_local(query::<Tokio>(count)))
                .unwrap()
        });
    harness::run_area("postgres", vec![("postgres", vec![row])]);
}

fn beside_tokio<R: Runtime<Handle<Duration> = JoinHandle<Duration>>>(count: u64) -> Duration {
    compat::tokio::block_on(async { R::spawn(query::<R>(count)).await.unwrap() })
}

/// The connection is a task of tokio's, as a program that was written for tokio would have it.
async fn query<R: Runtime>(count: u64) -> Duration {
    let url = std::env::var(SERVER).expect("the server's URL is not text");
    let connected = R::wait(tokio_postgres::connect(&url, NoTls)).await;
    let (client, connection) = connected.expect("cannot connect to PostgreSQL");
    tokio::spawn(connection);
    let statement = R::wait(client.prepare("SELECT $1::bigint")).await.unwrap();
    let echo = async |number: i64| {
        let row = R::wait(client.query_one(&statement, &[&number])).await;
        row.unwrap().get::<_, i64>(0) as u64
    };
    for number in 0..WARM_UP {
        echo(number).await;
    }

    let (stopwatch, mut sum) = (Stopwatch::start(), 0);
    for number in 0..count as i64 {
        sum += echo(number).await;
    }
    stopwatch.stop(sum, sum_below(count))
}
