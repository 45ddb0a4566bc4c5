//! The redis crate, against a real Redis.

use std::hash::{BuildHasher, RandomState};

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, Client};
use twoply::Awaitable;

use crate::support::{PATIENCE, everywhere, large_text, server_url, with_tokio};

fn client() -> Client {
    Client::open(server_url("TWOPLY_REDIS")).unwrap()
}

async fn connect() -> MultiplexedConnection {
    // The default limits are too short for a busy machine.
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(PATIENCE))
        .set_response_timeout(Some(PATIENCE));
    let client = client();
    let connection = client.get_multiplexed_async_connection_with_config(&config);
    connection.await.unwrap()
}

fn new_key() -> String {
    format!("twoply-test-{:x}", RandomState::new().hash_one(()))
}

#[test]
#[ignore = "needs Redis"]
fn commands_share_a_connection() {
    everywhere(|| async {
        let (mut redis, key) = (connect().await, new_key());
        let add = async |n| redis.clone().incr::<_, _, u32>(&key, n).await;
        try_join_all((1..=100).map(add)).await.unwrap();
        assert_eq!(redis.get::<_, u32>(&key).await.unwrap(), 5050);

        let mut pipeline = redis::pipe();
        pipeline
            .atomic()
            .set(&key, large_text())
            .ignore()
            .get_del(&key);
        let (text,): (String,) = pipeline.query_async(&mut redis).await.unwrap();
        assert!(text == large_text());
    });
}

#[test]
#[ignore = "needs Redis"]
fn a_subscriber_hears_what_is_published() {
    everywhere(|| async {
        let (mut subscriber, channel) = (client().get_async_pubsub().await.unwrap(), new_key());
        subscriber.subscribe(&channel).await.unwrap();
        let heard: u32 = connect().await.publish(&channel, "news").await.unwrap();
        let message = subscriber.on_message().next().await.unwrap();
        assert_eq!((heard, message.get_payload_bytes()), (1, &b"news"[..]));
    });
}

#[test]
#[ignore = "needs Redis"]
fn a_fiber_in_a_blocking_command_leaves_the_thread_to_the_task_that_ends_it() {
    with_tokio(async {
        let (mut waiting, mut pushing, key) = (connect().await, connect().await, new_key());
        let list = key.clone();
        let popped = twoply::spawn_fiber(move || waiting.blpop(list, 0.0).wait());
        let clients = redis::cmd("CLIENT").arg("LIST").clone();
        while !(clients.query_async::<String>(&mut pushing).await.unwrap()).contains("cmd=blpop") {}
        let () = pushing.rpush(&key, "job").await.unwrap();
        let popped: (String, String) = popped.await.unwrap().unwrap();
        assert_eq!(popped, (key, "job".into()));
    });
}
