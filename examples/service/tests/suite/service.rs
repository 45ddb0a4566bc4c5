//! The service, as a process of its own. Its clients here run on twoply alone.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use twoply::compat::hyper::Executor;
use twoply::net::TcpStream;
use twoply::time::{Duration, sleep};

use crate::support::{ANY_PORT, without_tokio};
use crate::tls::Identity;

const PROGRAM: &str = env!("CARGO_BIN_EXE_service");
const PROTOCOLS: [&str; 2] = ["http/1.1", "h2"];
/// What HTTP/2 lets the service send before the client reads.
const WINDOW: u32 = 4096;

struct Service {
    child: Child,
    address: SocketAddr,
    identity: Identity,
    folder: TempDir,
}

impl Service {
    fn start() -> Self {
        let (identity, folder) = (Identity::new(), tempfile::tempdir().unwrap());
        let path = |name| folder.path().join(name);
        std::fs::write(path("cert"), identity.0.cert.pem()).unwrap();
        std::fs::write(path("key"), identity.0.signing_key.serialize_pem()).unwrap();
        let mut child = Command::new(PROGRAM)
            .args([ANY_PORT.into(), path("cert"), path("key")])
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(path("log")).unwrap())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let line = line.expect("the service did not start").unwrap();
        let address = line.strip_prefix("listening on ").unwrap().parse().unwrap();
        Self {
            child,
            address,
            identity,
            folder,
        }
    }

    async fn connect(&self, protocol: &str) -> TlsStream<TcpStream> {
        let stream = TcpStream::connect(self.address).await.unwrap();
        self.identity.connect(stream, protocol).await
    }

    async fn send(
        &self,
        protocol: &str,
        method: &str,
        path: &str,
        body: &str,
    ) -> Response<Incoming> {
        let request = Request::builder()
            .method(method)
            .uri(format!("https://localhost{path}"));
        let request = request
            .body(Full::new(Bytes::from(body.to_owned())))
            .unwrap();
        let stream = TokioIo::new(self.connect(protocol).await);
        if protocol == "h2" {
            let handshake = http2::Builder::new(Executor)
                .initial_stream_window_size(WINDOW)
                .handshake(stream);
            let (mut sender, connection) = handshake.await.unwrap();
            twoply::spawn(connection);
            return sender.send_request(request).await.unwrap();
        }
        let (mut sender, connection) = http1::handshake(stream).await.unwrap();
        twoply::spawn(connection);
        sender.send_request(request).await.unwrap()
    }

    /// Sends a table all but its last four bytes.
    async fn stall_upload(&self) -> TlsStream<TcpStream> {
        let table = format!("item\n{}", "tea\n".repeat(20_000));
        let head = "POST /tally/item HTTP/1.1\r\nhost: localhost\r\nconnection: close";
        let request = format!(
            "{head}\r\ncontent-length: {}\r\n\r\n{table}",
            table.len() + 4
        );
        let mut stream = self.connect("http/1.1").await;
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        stream
    }

    async fn subscribe(&self) -> WebSocketStream<TlsStream<TcpStream>> {
        let stream = self.connect("http/1.1").await;
        let socket = tokio_tungstenite::client_async("wss://localhost/events", stream);
        socket.await.unwrap().0
    }

    /// Waits until the log has `count` lines with `text`, and returns them.
    async fn logged(&self, count: usize, text: &str) -> Vec<String> {
        loop {
            let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
            let lines =
                Vec::from_iter(log.lines().filter(|it| it.contains(text)).map(String::from));
            if lines.len() >= count {
                return lines;
            }
            sleep(Duration::from_millis(5)).await;
        }
    }

    fn terminate(&self) {
        // SAFETY: this touches no memory. The child has not been waited for, so the id is its own.
        assert_eq!(
            unsafe { libc::kill(self.child.id() as _, libc::SIGTERM) },
            0
        );
    }

    async fn has_succeeded(&mut self) -> bool {
        loop {
            match self.child.try_wait().unwrap() {
                Some(status) => return status.code().expect("a signal killed it") == 0,
                None => sleep(Duration::from_millis(5)).await,
            }
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

async fn body_of(response: Response<Incoming>) -> Bytes {
    response.collect().await.unwrap().to_bytes()
}

async fn finish_upload(mut stream: TlsStream<TcpStream>) {
    stream.write_all(b"jam\n").await.unwrap();
    stream.flush().await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.ends_with("\r\n\r\njam,1\ntea,20000\n"), "{answer}");
}

async fn assert_squares(response: Response<Incoming>, count: u64) {
    let (zipped, mut table) = (body_of(response).await, String::new());
    flate2::read::GzDecoder::new(&*zipped)
        .read_to_string(&mut table)
        .unwrap();
    let rows: String = (1..=count).map(|n| format!("{n},{}\n", n * n)).collect();
    assert!(table == format!("number,square\n{rows}"));
}

#[test]
fn an_upload_is_tallied_and_announced() {
    let service = Service::start();
    without_tokio(async {
        let mut events = service.subscribe().await;
        for protocol in PROTOCOLS {
            let table = "shop,item\nA,tea\nB,\"jam, plum\"\nB,tea\n";
            let response = service.send(protocol, "POST", "/tally/item", table).await;
            assert_eq!(body_of(response).await, "\"jam, plum\",1\ntea,2\n");
            assert_eq!(events.next().await.unwrap().unwrap(), "tallied item".into());
        }
    });
}

#[test]
fn a_bad_table_is_refused_with_the_cause() {
    let service = Service::start();
    without_tokio(async {
        for (table, cause) in [
            ("shop\nA\n", "one column named \"item\""),
            ("shop,item\nA\n", "row 1 has 1 fields"),
            ("item\n\"tea\njam\n", "is not closed"),
        ] {
            let response = service.send("h2", "POST", "/tally/item", table).await;
            assert_eq!(response.status(), 400);
            let answer = body_of(response).await;
            assert!(
                str::from_utf8(&answer).unwrap().contains(cause),
                "{answer:?}"
            );
        }
    });
}

#[test]
fn stalled_uploads_hold_no_thread_and_keep_their_own_spans() {
    const UPLOADS: usize = 20;
    let service = Service::start();
    without_tokio(async {
        let mut uploads = Vec::new();
        for _ in 0..UPLOADS {
            uploads.push(service.stall_upload().await);
        }
        service.logged(UPLOADS, "found the column").await;
        #[cfg(target_os = "linux")]
        {
            let threads = std::fs::read_dir(format!("/proc/{}/task", service.child.id()));
            // One serves, and one passes signals on.
            assert_eq!(threads.unwrap().count(), 2);
        }
        assert_squares(service.send("h2", "GET", "/squares/3", "").await, 3).await;
        for upload in uploads {
            finish_upload(upload).await;
        }
        for line in service.logged(UPLOADS, "parsed the table").await {
            let is_in_its_span = line.contains(r#"request{method=POST path="/tally/item"}"#);
            assert!(
                is_in_its_span && line.matches("request{").count() == 1,
                "{line}"
            );
        }
    });
}

#[test]
fn a_download_is_made_as_it_is_read_and_stops_when_its_client_goes() {
    let service = Service::start();
    without_tokio(async {
        for (index, protocol) in PROTOCOLS.into_iter().enumerate() {
            let mut endless = service
                .send(protocol, "GET", "/squares/4000000000", "")
                .await;
            assert!(endless.frame().await.unwrap().unwrap().is_data());
            assert_squares(
                service.send(protocol, "GET", "/squares/9000", "").await,
                9000,
            )
            .await;
            drop(endless);
            service.logged(index + 1, "gave up").await;
        }
    });
}

#[test]
fn sigterm_lets_requests_finish_and_ends_all_else() {
    let mut service = Service::start();
    without_tokio(async {
        let _before_handshake = TcpStream::connect(service.address).await.unwrap();
        let _idle = service.connect("http/1.1").await;
        let (mut events, upload) = (service.subscribe().await, service.stall_upload().await);
        // This is many times `WINDOW`.
        let download = service.send("h2", "GET", "/squares/9000", "").await;
        service.logged(1, "found the column").await;

        service.terminate();
        let Message::Close(Some(farewell)) = events.next().await.unwrap().unwrap() else {
            panic!("the WebSocket was not closed");
        };
        assert_eq!(farewell.code, CloseCode::Away);
        assert!(TcpStream::connect(service.address).await.is_err());

        finish_upload(upload).await;
        assert_squares(download, 9000).await;
        assert!(service.has_succeeded().await);
    });
}

#[test]
fn a_second_sigterm_cuts_the_drain_short() {
    let mut service = Service::start();
    without_tokio(async {
        let _upload = service.stall_upload().await;
        service.logged(1, "found the column").await;
        service.terminate();
        service.logged(1, "draining").await;
        service.terminate();
        assert!(!service.has_succeeded().await);
        service.logged(1, "cut the drain short").await;
    });
}

#[test]
fn a_missing_certificate_is_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(PROGRAM);
    let output = command
        .args([ANY_PORT, "cert.pem", "key.pem"])
        .current_dir(&folder)
        .output();
    let output = output.unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && message.contains("cannot read cert.pem"),
        "{message}"
    );
}
