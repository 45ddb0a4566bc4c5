//! Connections: TLS, then HTTP/1 or HTTP/2, until the client goes or the service drains.

use std::convert::Infallible;
use std::error::Error;
use std::pin::{Pin, pin};

use axum::Router;
use hyper::server::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};
use twoply::compat::hyper::{Executor, Timer};
use twoply::time::{Duration, sleep, timeout};

use crate::drain::{Drain, Hold};

/// How long a client may take over a handshake or a request's head, or between pieces of a body.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub async fn serve(
    listener: TcpListener,
    tls: TlsAcceptor,
    app: Router,
    drain: &Drain,
) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let connection = connect(stream, tls.clone(), app.clone(), drain.hold());
                twoply::spawn(async move {
                    if let Err(error) = connection.await {
                        info!(%peer, %error, "connection failed");
                    }
                });
            }
            // Most likely out of descriptors, until some connection ends.
            Err(error) => {
                warn!(%error, "cannot accept");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn connect(
    stream: TcpStream,
    tls: TlsAcceptor,
    app: Router,
    mut hold: Hold,
) -> Result<(), Box<dyn Error>> {
    stream.set_nodelay(true)?;
    let stream = tokio::select! {
        stream = timeout(PATIENCE, tls.accept(stream)) => stream??,
        () = hold.draining() => return Ok(()),
    };
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let (stream, app) = (TokioIo::new(stream), TowerToHyperService::new(app));
    if is_http2 {
        let connection = http2::Builder::new(Executor)
            .timer(Timer)
            .keep_alive_interval(PATIENCE)
            .serve_connection(stream, app);
        drive(connection, hold, |it| it.graceful_shutdown()).await?;
    } else {
        let connection = http1::Builder::new()
            .timer(Timer)
            .header_read_timeout(PATIENCE)
            .serve_connection(stream, app)
            .with_upgrades();
        drive(connection, hold, |it| it.graceful_shutdown()).await?;
    }
    Ok(())
}

/// Runs `connection` to its end, and has it refuse new requests once the service drains.
async fn drive<C: Future>(connection: C, mut hold: Hold, wind_up: fn(Pin<&mut C>)) -> C::Output {
    let mut connection = pin!(connection);
    tokio::select! {
        outcome = &mut connection => return outcome,
        () = hold.draining() => wind_up(connection.as_mut()),
    }
    connection.await
}
