//! hyper on our streams, executor and timer, with no glue and no tokio runtime.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;

use bytes::Bytes;
use futures_util::future::join_all;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn as client;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use twoply::compat::hyper::{Executor, Timer};
use twoply::time::{self, Duration};

use crate::support::{large_text, tcp_pair, without_tokio};

const LIMIT: Duration = Duration::from_secs(5);

async fn echo(request: Request<Incoming>) -> Result<Response<Incoming>, Infallible> {
    Ok(Response::new(request.into_body()))
}

fn post(body: &str) -> Request<Full<Bytes>> {
    let request = Request::post("http://localhost/");
    request.body(body.to_owned().into()).unwrap()
}

async fn body_of(response: hyper::Result<Response<Incoming>>) -> Bytes {
    response.unwrap().collect().await.unwrap().to_bytes()
}

#[test]
fn http1_serves_one_request_after_another() {
    without_tokio(async {
        let (near, far) = tcp_pair().await;
        let mut server = http1::Builder::new();
        let server = twoply::spawn(server.timer(Timer).serve_connection(far, service_fn(echo)));
        let (mut sender, connection) = client::http1::handshake(near).await.unwrap();
        twoply::spawn(connection);
        for text in ["", "small", &large_text()] {
            sender.ready().await.unwrap();
            assert!(body_of(sender.send_request(post(text)).await).await == text);
        }
        drop(sender);
        server.await.unwrap().unwrap();
    });
}

#[test]
fn http2_serves_many_streams_at_once_with_a_service_that_is_not_send() {
    const STREAMS: usize = 8;
    without_tokio(async {
        let (near, far) = tcp_pair().await;
        let begun = Rc::new(Cell::new(0));
        let service = service_fn(move |request: Request<Incoming>| {
            let begun = begun.clone();
            async move {
                let body = request.collect().await?.to_bytes();
                begun.set(begun.get() + 1);
                while begun.get() < STREAMS {
                    time::sleep(Duration::from_millis(1)).await;
                }
                hyper::Result::Ok(Response::new(Full::new(body)))
            }
        });
        twoply::spawn(http2::Builder::new(Executor).serve_connection(far, service));
        let (sender, connection) = client::http2::handshake(Executor, near).await.unwrap();
        twoply::spawn(connection);
        let exchange = async |stream| {
            let text = format!("{stream}{}", large_text());
            assert!(body_of(sender.clone().send_request(post(&text)).await).await == text);
        };
        join_all((0..STREAMS).map(exchange)).await;
    });
}

#[test]
fn a_head_that_never_ends_times_out() {
    without_tokio(async {
        let (mut near, far) = tcp_pair().await;
        near.write_all(b"GET / HTTP/1.1\r\nhost: l").await.unwrap();
        far.readable().await.unwrap();
        time::pause();
        let start = time::now();
        let error = http1::Builder::new()
            .timer(Timer)
            .header_read_timeout(LIMIT)
            .serve_connection(far, service_fn(echo))
            .await;
        assert!(error.unwrap_err().is_timeout());
        assert_eq!(time::now() - start, LIMIT);
        time::resume();
        near.read_to_end(&mut Vec::new()).await.unwrap();
    });
}

#[test]
fn http2_gives_up_on_a_peer_that_answers_no_ping() {
    without_tokio(async {
        let (near, _silent) = tcp_pair().await;
        let (mut sender, connection) = client::http2::Builder::new(Executor)
            .timer(Timer)
            .keep_alive_interval(LIMIT)
            .keep_alive_timeout(LIMIT)
            .handshake(near)
            .await
            .unwrap();
        twoply::spawn(connection);
        time::pause();
        let start = time::now();
        assert!(
            sender
                .send_request(post(""))
                .await
                .unwrap_err()
                .is_timeout()
        );
        assert!(time::now() - start > LIMIT);
    });
}
