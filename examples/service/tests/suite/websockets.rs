//! axum's WebSockets, with a fiber at the server's end.

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::routing::get;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::{client_async, tungstenite};
use twoply::{Awaitable, compat};

use crate::support::{everywhere, large_text, serve};

fn shout(mut socket: WebSocket) {
    while let Some(Ok(message)) = socket.recv().wait() {
        if let Message::Text(text) = message {
            socket
                .send(Message::text(text.to_uppercase()))
                .wait()
                .unwrap();
        }
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin) {
    let (mut socket, _) = client_async("ws://localhost/", stream).await.unwrap();
    for text in ["small".to_owned(), large_text()] {
        socket.send(text.clone().into()).await.unwrap();
        let reply = socket.next().await.unwrap().unwrap();
        assert!(reply.to_text().unwrap() == text.to_uppercase());
    }
    socket.close(None).await.unwrap();
    let farewell = socket.next().await.unwrap().unwrap();
    assert_eq!(farewell, tungstenite::Message::Close(None));
}

#[test]
fn a_websocket_carries_messages_over_either_librarys_stream() {
    everywhere(|| async {
        let upgrade = async |upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async |socket| compat::tokio::fiber(|| shout(socket)).await.unwrap())
        };
        let address = serve(Router::new().route("/", get(upgrade))).await;
        converse(tokio::net::TcpStream::connect(address).await.unwrap()).await;
        converse(twoply::net::TcpStream::connect(address).await.unwrap()).await;
    });
}
