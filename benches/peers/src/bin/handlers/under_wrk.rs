//! The same handlers behind hyper, on loopback.

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use bytes::Bytes;
use futures::TryStreamExt;
use harness::{Sample, wrk};
use http_body_util::{BodyExt, Full};
use hyper::server::conn::http1;
use hyper::{Request, Response, body::Incoming, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::{PIECES, SUM, Threads, Way};

static SERVED: AtomicU64 = AtomicU64::new(0);

/// The server ends with this process.
pub fn measure(way: Way, threads: Threads) -> Sample {
    let (listening, address) = mpsc::channel();
    let server = async move {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        listening.send(listener.local_addr().unwrap()).unwrap();
        loop {
            let (stream, _) = listener.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            let service = service_fn(move |request| answer(way, request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    };
    thread::spawn(move || way.block_on(threads, server));

    let mut script = tempfile::NamedTempFile::new().unwrap();
    let body = PIECES.concat();
    writeln!(script, "wrk.method = 'POST'\nwrk.body = '{body}'").unwrap();
    let address = address.recv().expect("the server did not start");
    wrk::load(address, Some(script.path()), || SERVED.load(Relaxed))
}

async fn answer(way: Way, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let body = request.into_body().into_data_stream();
    assert_eq!(way.sum(body.map_err(io::Error::other)).await, SUM);
    SERVED.fetch_add(1, Relaxed);
    Ok(Response::new(Full::new(Bytes::from_static(b"42\n"))))
}
