//! twoply's generators and fibers in a tokio program, with no executor of twoply's.
//!
//! ```text
//! $ cargo run --example on_tokio
//! a generator on a tokio worker: [0, 1, 4, 9]
//! a stream that sleeps on tokio: [3, 2, 1]
//! a fiber parsing a tokio socket: [1, 2, 3]
//! ```

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::compat::TokioAsyncReadCompatExt;
use twoply::io::SyncIo;
use twoply::{stackful, stackless};

const PAUSE: Duration = Duration::from_millis(2);

/// Stackless generators are `Send` when their bodies are, so they can cross tokio's threads.
async fn squares() -> Vec<u32> {
    let generator = stackless::generator(async |mut y| {
        for number in 0..4 {
            y.emit(number * number).await;
        }
    });
    let mut squares = Vec::new();
    for square in generator {
        tokio::task::yield_now().await;
        squares.push(square);
    }
    squares
}

async fn countdown() -> Vec<u32> {
    let stream = stackless::stream(async |mut y| {
        for number in (1..=3).rev() {
            tokio::time::sleep(PAUSE).await;
            y.emit(number).await;
        }
    });
    stream.collect().await
}

/// A fiber stays on its thread, so it goes where tokio allows `!Send` futures: in `block_on` or on a
/// `LocalSet`. From a multi-thread handler, use `twoply::compat::tokio::fiber`.
async fn parse_on_fiber(server: SocketAddr) -> io::Result<Vec<u32>> {
    let socket = TcpStream::connect(server).await?.compat();
    Ok(stackful::awaitable(|| serde_json::from_reader(SyncIo::new(socket))).await?)
}

/// Sends each client a JSON array, a few bytes at a time.
async fn trickle(listener: TcpListener) -> io::Result<()> {
    loop {
        let (mut socket, _) = listener.accept().await?;
        for piece in ["[1", ", 2", ", 3]"] {
            tokio::time::sleep(PAUSE).await;
            socket.write_all(piece.as_bytes()).await?;
        }
    }
}

/// Runs the three cases.
pub fn main() -> Result<(), Box<dyn Error>> {
    let tokio = tokio::runtime::Runtime::new()?;
    let listener = tokio.block_on(TcpListener::bind("127.0.0.1:0"))?;
    let server = listener.local_addr()?;
    tokio.spawn(trickle(listener));

    let squares = tokio.block_on(tokio.spawn(squares()))?;
    println!("a generator on a tokio worker: {squares:?}");
    let countdown = tokio.block_on(tokio.spawn(countdown()))?;
    println!("a stream that sleeps on tokio: {countdown:?}");
    let parsed = tokio.block_on(parse_on_fiber(server))?;
    println!("a fiber parsing a tokio socket: {parsed:?}");
    Ok(())
}
