//! tokio-postgres, against a real PostgreSQL.

use std::io;

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};
use twoply::Awaitable;
use twoply::io::SyncIo;
use twoply::net::TcpStream;
use twoply::time::{Duration, timeout};

use crate::support::{everywhere, server_url, with_tokio, without_tokio};

fn config() -> Config {
    server_url("TWOPLY_POSTGRES").parse().unwrap()
}

async fn connect() -> Client {
    let (client, connection) = config().connect(NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn number(client: &Client, query: &str) -> i64 {
    client.query_one(query, &[]).await.unwrap().get(0)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn transactions_commit_and_roll_back() {
    everywhere(|| async {
        let mut client = connect().await;
        let table = "CREATE TEMPORARY TABLE numbers (n bigint PRIMARY KEY)";
        client.batch_execute(table).await.unwrap();
        let insert = client
            .prepare("INSERT INTO numbers VALUES ($1)")
            .await
            .unwrap();

        let kept = client.transaction().await.unwrap();
        let pipelined = (1..=100_i64).map(async |n| kept.execute(&insert, &[&n]).await);
        try_join_all(pipelined).await.unwrap();
        kept.commit().await.unwrap();

        let dropped = client.transaction().await.unwrap();
        dropped.execute(&insert, &[&101_i64]).await.unwrap();
        let refusal = dropped.execute(&insert, &[&1_i64]).await.unwrap_err();
        assert_eq!(refusal.code(), Some(&SqlState::UNIQUE_VIOLATION));
        drop(dropped);

        assert_eq!(
            number(&client, "SELECT sum(n)::bigint FROM numbers").await,
            5050
        );
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn our_timeout_ends_the_wait_for_a_query_and_the_connection_lives_on() {
    everywhere(|| async {
        let (holder, client) = (connect().await, connect().await);
        let key = number(&holder, "SELECT pg_backend_pid()::bigint").await;
        let lock = format!("SELECT pg_advisory_lock({key})");
        holder.batch_execute(&lock).await.unwrap();
        let blocked = timeout(Duration::from_millis(20), client.batch_execute(&lock));
        assert!(blocked.await.is_err());
        drop(holder);
        assert_eq!(number(&client, "SELECT 42::bigint").await, 42);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_synchronous_parser_on_a_fiber_reads_a_copy() {
    let add_up = || {
        let client = connect().wait();
        let copy =
            client.copy_out("COPY (SELECT generate_series(1, 20000) AS n) TO STDOUT CSV HEADER");
        let bytes = Box::pin(copy.wait().unwrap().map_err(io::Error::other));
        let rows = csv::Reader::from_reader(SyncIo::new(bytes.into_async_read()));
        rows.into_deserialize::<u64>().sum::<csv::Result<u64>>()
    };
    let sum = with_tokio(async { twoply::spawn_fiber(add_up).await });
    assert_eq!(sum.unwrap().unwrap(), 20_000 * 20_001 / 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn over_our_stream_the_client_needs_no_tokio_runtime() {
    without_tokio(async {
        let config = config();
        let ([Host::Tcp(host)], [port]) = (config.get_hosts(), config.get_ports()) else {
            panic!("TWOPLY_POSTGRES must name one host and port");
        };
        let stream = TcpStream::connect((&**host, *port)).await.unwrap();
        let (client, connection) = config.connect_raw(stream, NoTls).await.unwrap();
        twoply::spawn(connection);
        assert_eq!(number(&client, "SELECT 42::bigint").await, 42);
    });
}
