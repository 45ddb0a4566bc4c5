//! tonic's client and server. The messages are plain text, so nothing is generated.

use std::convert::Infallible;

use bytes::{Buf, BufMut};
use futures_util::{TryStreamExt, stream};
use hyper::http::uri::PathAndQuery;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status, Streaming, body::Body, client, server};
use tower::service_fn;
use twoply::time::{Duration, sleep};
use twoply::{Awaitable, compat};

use crate::support::{ANY_PORT, everywhere, large_text};

struct Text;

impl Codec for Text {
    type Encode = String;
    type Decode = String;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Text {
    type Item = String;
    type Error = Status;

    fn encode(&mut self, text: String, target: &mut EncodeBuf<'_>) -> Result<(), Status> {
        target.put_slice(text.as_bytes());
        Ok(())
    }
}

impl Decoder for Text {
    type Item = String;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<String>, Status> {
        let bytes = source.copy_to_bytes(source.remaining());
        Ok(Some(String::from_utf8(bytes.into()).unwrap()))
    }
}

/// Answers from a fiber, after one of our timers.
async fn shout(text: String) -> Result<String, Status> {
    let answer = compat::tokio::fiber(move || {
        match &*text {
            "" => return Err(Status::invalid_argument("nothing to shout")),
            "never" => std::future::pending().wait(),
            _ => sleep(Duration::from_micros(100)).wait(),
        }
        Ok(text.to_uppercase())
    });
    answer.await.unwrap()
}

async fn route(request: hyper::Request<Body>) -> Result<hyper::Response<Body>, Infallible> {
    let one = async |it: Request<String>| shout(it.into_inner()).await.map(Response::new);
    let each =
        async |it: Request<Streaming<String>>| Ok(Response::new(it.into_inner().and_then(shout)));
    let mut grpc = server::Grpc::new(Text);
    Ok(match request.uri().path() {
        "/Shout/One" => grpc.unary(service_fn(one), request).await,
        _ => grpc.streaming(service_fn(each), request).await,
    })
}

async fn connect() -> client::Grpc<Channel> {
    let incoming = TcpIncoming::bind(ANY_PORT.parse().unwrap()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    twoply::spawn(Server::builder().serve_with_incoming(service_fn(route), incoming));
    let channel = Endpoint::from_shared(url).unwrap().connect().await;
    client::Grpc::new(channel.unwrap())
}

async fn call(
    grpc: &mut client::Grpc<Channel>,
    request: Request<String>,
) -> Result<String, Status> {
    grpc.ready().await.unwrap();
    let path = PathAndQuery::from_static("/Shout/One");
    Ok(grpc.unary(request, path, Text).await?.into_inner())
}

#[test]
fn a_call_gives_its_answer_its_error_or_its_timeout() {
    everywhere(|| async {
        let mut grpc = connect().await;
        let mut late = Request::new("never".to_owned());
        late.set_timeout(Duration::from_millis(20));
        let status = call(&mut grpc, late).await.unwrap_err();
        assert!(
            matches!(status.code(), Code::Cancelled | Code::DeadlineExceeded),
            "{status}"
        );

        let refusal = call(&mut grpc, Request::new(String::new())).await;
        assert_eq!(refusal.unwrap_err().code(), Code::InvalidArgument);
        let answer = call(&mut grpc, Request::new(large_text())).await;
        assert!(answer.unwrap() == large_text().to_uppercase());
    });
}

#[test]
fn messages_stream_both_ways() {
    everywhere(|| async {
        let mut grpc = connect().await;
        grpc.ready().await.unwrap();
        let words = Request::new(stream::iter(["two", "ply"].map(String::from)));
        let path = PathAndQuery::from_static("/Shout/Each");
        let replies = grpc
            .streaming(words, path, Text)
            .await
            .unwrap()
            .into_inner();
        assert_eq!(
            replies.try_collect::<Vec<_>>().await.unwrap(),
            ["TWO", "PLY"]
        );
    });
}
