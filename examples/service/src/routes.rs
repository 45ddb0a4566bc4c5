//! The handlers. Where one would call `spawn_blocking` it has a fiber, and so holds no thread.

use std::io;

use axum::body::Body;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{RequestExt, Router};
use futures_util::TryStreamExt;
use tokio::sync::broadcast::{self, error::RecvError};
use tracing::{Instrument, info, info_span};
use twoply::compat::tokio::{fiber, stream_from};
use twoply::io::SyncIo;

use crate::blocking;
use crate::drain::Hold;
use crate::server::PATIENCE;

/// A tally's memory grows with the number of different values.
const LARGEST_UPLOAD: usize = 16 << 20;

#[derive(Clone)]
struct Shared {
    events: broadcast::Sender<String>,
    hold: Hold,
}

pub fn app(hold: Hold) -> Router {
    let events = broadcast::Sender::new(256);
    Router::new()
        .route("/tally/{column}", post(tally))
        .route("/squares/{count}", get(squares))
        .route("/events", get(subscribe))
        .layer(DefaultBodyLimit::max(LARGEST_UPLOAD))
        .layer(from_fn(trace))
        .with_state(Shared { events, hold })
}

/// What a request's fiber logs is in this span too, however often it waits.
async fn trace(request: Request, next: Next) -> Response {
    let span = info_span!("request", method = %request.method(), path = request.uri().path());
    let response = next.run(request).instrument(span.clone()).await;
    info!(parent: &span, status = response.status().as_u16(), "answered");
    response
}

async fn tally(
    State(shared): State<Shared>,
    Path(column): Path<String>,
    request: Request,
) -> Response {
    let event = format!("tallied {column}");
    let body = request.into_limited_body().into_data_stream();
    let outcome = fiber(move || {
        let mut input = SyncIo::new(body.map_err(io::Error::other).into_async_read());
        input.set_read_timeout(Some(PATIENCE))?;
        blocking::tally(input, &column)
    });
    match outcome.await {
        Ok(Ok(counts)) => {
            // This fails only if nobody is listening.
            let _ = shared.events.send(event);
            ([(CONTENT_TYPE, "text/csv")], counts).into_response()
        }
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, format!("{error}\n")).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
    }
}

/// The fiber writes no faster than the client reads, and is cancelled if that goes.
async fn squares(Path(count): Path<u32>) -> impl IntoResponse {
    let body = stream_from(move |output| {
        blocking::write_squares(output, count).inspect_err(|error| info!(%error, "gave up"))
    });
    (
        [(CONTENT_TYPE, "application/gzip")],
        Body::from_stream(body),
    )
}

async fn subscribe(State(shared): State<Shared>, upgrade: WebSocketUpgrade) -> Response {
    let events = shared.events.subscribe();
    upgrade.on_upgrade(async move |socket| {
        if let Err(error) = report(socket, events, shared.hold).await {
            info!(%error, "WebSocket failed");
        }
    })
}

async fn report(
    mut socket: WebSocket,
    mut events: broadcast::Receiver<String>,
    mut hold: Hold,
) -> Result<(), axum::Error> {
    loop {
        let text = tokio::select! {
            event = events.recv() => match event {
                Ok(event) => event,
                Err(RecvError::Lagged(count)) => format!("missed {count} events"),
                Err(RecvError::Closed) => break,
            },
            // Reading is what answers pings, and a close.
            message = socket.recv() => match message.transpose()? {
                Some(_) => continue,
                None => return Ok(()),
            },
            () = hold.draining() => break,
        };
        socket.send(Message::text(text)).await?;
    }
    let (code, reason) = (close_code::AWAY, "the service is stopping".into());
    socket
        .send(Message::Close(Some(CloseFrame { code, reason })))
        .await
}
