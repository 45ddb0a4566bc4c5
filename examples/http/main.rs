//! An HTTP server: hyper on twoply, with serde_json reading a request body from a fiber.
//!
//! ```text
//! $ cargo run --release --features hyper --example http -- 127.0.0.1:8080
//! listening on 127.0.0.1:8080
//!
//! $ curl --data '[1, "two", [3]]' http://127.0.0.1:8080/count
//! 3
//! ```

mod json;

use std::cell::Cell;
use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::pin::pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use twoply::compat::hyper::Timer;
use twoply::net::{TcpListener, TcpStream};
use twoply::stackful;
use twoply::time::{sleep, timeout};

/// A connection on which nothing arrives for a whole period of this length is closed.
const IDLE_PERIOD: Duration = Duration::from_secs(60);

type Reply = Response<Full<Bytes>>;

async fn route(request: Request<Incoming>, moved: Rc<Cell<bool>>) -> Result<Reply, Infallible> {
    moved.set(true);
    Ok(match (request.uri().path(), request.method()) {
        ("/", &Method::GET | &Method::HEAD) => {
            text(StatusCode::OK, "POST a JSON array to /count\n")
        }
        ("/", _) => only("GET, HEAD"),
        ("/count", &Method::POST) => count(request.into_body(), moved).await,
        ("/count", _) => only("POST"),
        _ => text(StatusCode::NOT_FOUND, "no such page\n"),
    })
}

async fn count(body: Incoming, moved: Rc<Cell<bool>>) -> Reply {
    let body = body.into_data_stream().inspect(move |_| moved.set(true));
    // The fiber belongs to this future, so a connection that is dropped cancels its parser.
    match stackful::awaitable(|| json::count_elements(body)).await {
        Ok(count) => text(StatusCode::OK, count.to_string()),
        Err(error) => text(StatusCode::BAD_REQUEST, format!("bad JSON: {error}\n")),
    }
}

fn text(status: StatusCode, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    reply.headers_mut().insert(CONTENT_TYPE, plain);
    reply
}

fn only(methods: &'static str) -> Reply {
    let mut reply = text(StatusCode::METHOD_NOT_ALLOWED, format!("use {methods}\n"));
    let allowed = HeaderValue::from_static(methods);
    reply.headers_mut().insert(ALLOW, allowed);
    reply
}

async fn serve_connection(stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let moved = Rc::new(Cell::new(false));
    let connection = http1::Builder::new()
        .half_close(true)
        .timer(Timer)
        .header_read_timeout(IDLE_PERIOD)
        .serve_connection(stream, service_fn(|request| route(request, moved.clone())));
    let mut connection = pin!(connection);
    // hyper has already answered whatever error could be answered.
    while timeout(IDLE_PERIOD, &mut connection).await.is_err() && moved.take() {}
}

async fn serve(address: &str) -> io::Result<Infallible> {
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(twoply::spawn(serve_connection(stream))),
            // Most likely out of descriptors, until some connection ends.
            Err(error) => {
                eprintln!("http: cannot accept: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// The program, apart from where its arguments come from.
pub fn run(arguments: &[OsString]) -> ExitCode {
    let address = match arguments {
        [] => "127.0.0.1:8080".into(),
        [address] if !address.as_encoded_bytes().starts_with(b"-") => address.to_string_lossy(),
        _ => {
            eprintln!("usage: http [HOST:PORT]");
            return ExitCode::FAILURE;
        }
    };
    let Err(error) = twoply::block_on(serve(&address));
    eprintln!("http: cannot listen on {address}: {error}");
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    run(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
