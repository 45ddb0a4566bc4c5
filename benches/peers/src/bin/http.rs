//! hyper under wrk, on loopback. The figure is the server's CPU time a request.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread;

use bytes::Bytes;
use harness::Target::Level;
use harness::{Row, Sample, process};
use http_body_util::Full;
use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use peers::{Needs, Runtime, Tasks, Tokio};

static SERVED: AtomicU64 = AtomicU64::new(0);

macro_rules! server {
    ($runtime:ty, $listener:ty, $adapt:expr) => {
        |listening: Sender<SocketAddr>| {
            <$runtime>::run(Needs::Io, async move {
                let listener = <$listener>::bind("127.0.0.1:0").await.unwrap();
                listening.send(listener.local_addr().unwrap()).unwrap();
                loop {
                    let (stream, _) = listener.accept().await.unwrap();
                    stream.set_nodelay(true).unwrap();
                    let io = $adapt(stream);
                    <$runtime>::spawn(
                        http1::Builder::new().serve_connection(io, service_fn(greet)),
                    );
                }
            })
        }
    };
}

fn main() {
    let row = Row::time("hyper", "hyper under wrk, 64 connections")
        .count(1)
        .isolated()
        .turns(5)
        .target(Level)
        .ours("task", |_| {
            under_wrk(server!(
                Tasks,
                twoply::net::TcpListener,
                std::convert::identity
            ))
        })
        .peer("tokio", |_| {
            under_wrk(server!(Tokio, tokio::net::TcpListener, TokioIo::new))
        });
    harness::run_area("http", vec![("sockets-wide", vec![row])]);
}

async fn greet<B>(_: hyper::Request<B>) -> Result<Response<Full<Bytes>>, Infallible> {
    SERVED.fetch_add(1, Relaxed);
    Ok(Response::new(Full::new(Bytes::from_static(b"hello\n"))))
}

/// Loads `server` for a second. The server ends with this process.
fn under_wrk(server: fn(Sender<SocketAddr>)) -> Sample {
    let processors = process::processors();
    let (listening, address) = mpsc::channel();
    process::pin_to(processors[0]);
    thread::spawn(move || server(listening));
    process::pin_to(processors[processors.len() - 1]);
    let address = address.recv().expect("the server did not start");
    harness::wrk::load(address, None, || SERVED.load(Relaxed))
}
