//! A whole service, on one thread: axum behind TLS, with a WebSocket, an upload parsed and a download
//! made by synchronous libraries on fibers, `tracing`, and a drain on `SIGTERM`. It needs Unix.
//!
//! ```text
//! $ cd examples/service
//! $ openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \
//!     -addext subjectAltName=DNS:localhost -keyout /tmp/key.pem -out /tmp/cert.pem
//! $ cargo run --release -- 127.0.0.1:8443 /tmp/cert.pem /tmp/key.pem
//! listening on 127.0.0.1:8443
//!
//! $ export CURL_CA_BUNDLE=/tmp/cert.pem
//! $ printf 'item,shop\ntea,A\njam,B\ntea,B\n' | curl --data-binary @- https://localhost:8443/tally/item
//! jam,1
//! tea,2
//! $ curl -s https://localhost:8443/squares/2 | gunzip
//! number,square
//! 1,1
//! 2,4
//! ```
//!
//! A WebSocket at `/events` hears of each tally. `SIGTERM` or Ctrl-C lets the requests that are
//! under way finish, and a second signal ends them. The log goes to standard error.

mod blocking;
mod drain;
mod routes;
mod server;
#[path = "../../table/mod.rs"]
mod table;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tracing::info;
use twoply::signal::unix::{SignalKind, signal};
use twoply::time::{Duration, sleep};

use drain::Drain;

const LONGEST_DRAIN: Duration = Duration::from_secs(30);

fn load_tls(certificates: &str, key: &str) -> Result<TlsAcceptor, Box<dyn Error>> {
    let chain = CertificateDer::pem_file_iter(certificates).and_then(Iterator::collect);
    let chain = chain.map_err(|error| format!("cannot read {certificates}: {error}"))?;
    let secret = PrivateKeyDer::from_pem_file(key);
    let secret = secret.map_err(|error| format!("cannot read a key from {key}: {error}"))?;
    // ring is quick to build. To have post-quantum key exchange too, use aws-lc-rs.
    #[allow(deprecated)]
    let config = ServerConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let mut config = (config.with_single_cert(chain, secret))
        .map_err(|error| format!("cannot use {certificates} with {key}: {error}"))?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

async fn run(address: &str, tls: TlsAcceptor) -> Result<(), Box<dyn Error>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut next_signal = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };

    // tokio's, because hyper upgrades only a stream that is `Send`.
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    println!("listening on {}", listener.local_addr()?);

    let drain = Drain::default();
    tokio::select! {
        never = server::serve(listener, tls, routes::app(drain.hold()), &drain) => match never {},
        () = next_signal() => {}
    }

    info!("draining");
    // Whatever is left when this returns is cancelled, and its fibers unwind.
    tokio::select! {
        () = drain.finish() => Ok(()),
        () = next_signal() => Err("a second signal cut the drain short".into()),
        () = sleep(LONGEST_DRAIN) => Err(format!("still busy after {LONGEST_DRAIN:?}").into()),
    }
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [address, certificates, key] = &arguments[..] else {
        eprintln!("usage: service HOST:PORT CERTIFICATES.pem KEY.pem");
        return ExitCode::FAILURE;
    };
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    let serve = |tls| twoply::compat::tokio::block_on(run(address, tls));
    match load_tls(certificates, key).and_then(serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("service: {error}");
            ExitCode::FAILURE
        }
    }
}
