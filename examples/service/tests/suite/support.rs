//! Where the tests run, and the servers that they talk to.

use std::net::SocketAddr;
use std::pin::pin;

use futures_util::future::{Either, select};
use twoply::net::{TcpListener, TcpStream};
use twoply::time::{Duration, sleep};
use twoply::{Awaitable, compat};

pub const ANY_PORT: &str = "127.0.0.1:0";
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Makes a hang a failure. Unlike `timeout`, it does not poll a future that is late, which would
/// hide a lost wake.
async fn promptly<T>(future: impl Future<Output = T>) -> T {
    match select(sleep(PATIENCE), pin!(future)).await {
        Either::Left(_) => panic!("the test is stuck"),
        Either::Right((output, _)) => output,
    }
}

pub fn without_tokio<T>(future: impl Future<Output = T>) -> T {
    twoply::block_on(promptly(future))
}

pub fn with_tokio<T>(future: impl Future<Output = T>) -> T {
    compat::tokio::block_on(promptly(future))
}

/// Runs `work` as the main future, as a task of each library, and on each kind of fiber, at once.
pub fn everywhere<F: Future<Output = ()> + 'static>(work: fn() -> F) {
    with_tokio(async {
        let task = twoply::spawn(work());
        let tokios_task = tokio::task::spawn_local(work());
        let fiber = twoply::spawn_fiber(move || work().wait());
        let handlers_fiber = compat::tokio::fiber(move || work().wait());
        work().await;
        task.await.unwrap();
        tokios_task.await.unwrap();
        fiber.await.unwrap();
        handlers_fiber.await.unwrap();
    });
}

/// Has `axum::serve` run `app` on this thread.
pub async fn serve(app: axum::Router) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind(ANY_PORT).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

pub async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    let (client, server) = (client.unwrap(), listener.accept().await.unwrap().0);
    client.set_nodelay(true).unwrap();
    server.set_nodelay(true).unwrap();
    (client, server)
}

/// There is no default, which could be somebody's real database.
pub fn server_url(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run this under .ci/with-servers"))
}

/// More than the windows and buffers on its way hold.
pub fn large_text() -> String {
    (0..40_000).map(|line| format!("line {line}\n")).collect()
}
