//! An HTTP client whose transport must be `Send`, and WebSockets.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use tungstenite::Message;
use twoply::net::{TcpListener, UnixStream};
use twoply::{Awaitable, block_on, io::SyncIo, stackful, time};
use ureq::config::{Config, ConfigBuilder};
use ureq::typestate::AgentScope;

use crate::recipes::ureq::agent;
use crate::trial::{Outcome, Peer, expect_text, trial};

/// A listener on loopback, and its URL.
pub async fn listen() -> io::Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    Ok((listener, url))
}

/// Reads a request, and answers it with `body`.
fn answer(stream: &mut (impl BufRead + Write), headers: &str, body: &str) -> io::Result<()> {
    let mut line = String::new();
    while stream.read_line(&mut line)? > 2 {
        line.clear();
    }
    let length = body.len();
    let reply = format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    stream.write_all(reply.as_bytes())
}

fn direct() -> ConfigBuilder<AgentScope> {
    Config::builder().proxy(None)
}

/// The recipe makes its own socket, so here it is the server that passes the gate.
#[test]
fn ureq_works_with_a_recipe() {
    let agent = agent(direct().build());
    trial(move |gate| {
        let ((listener, url), own) = (listen().try_wait()??, gate.clone());
        let _server = Peer::spawn(move || {
            let mut stream = SyncIo::new(own.before(listener.accept().try_wait()??.0));
            Ok(answer(&mut stream, "Connection: close\r\n", &own.text())?)
        });
        expect_text(gate, agent.get(url).call()?.into_body().into_reader())
    });
}

#[test]
fn ureq_keeps_a_connection_until_the_server_closes_it() -> Outcome {
    block_on(stackful::awaitable(|| {
        let ((listener, url), agent) = (listen().wait()?, agent(direct().build()));
        let (closed, has_closed) = twoply::sync::oneshot();
        let _server = Peer::spawn(move || {
            let mut first = SyncIo::new(listener.accept().wait()?.0);
            answer(&mut first, "", "one")?;
            answer(&mut first, "", "two")?;
            drop(first);
            closed.send(()).unwrap();
            Ok(answer(
                &mut SyncIo::new(listener.accept().wait()?.0),
                "",
                "three",
            )?)
        });
        let get = || agent.get(&url).call()?.body_mut().read_to_string();
        assert_eq!([get()?, get()?], ["one", "two"]);
        has_closed.wait()?;
        // The executor learns of the close when it next looks at its sockets.
        time::sleep(Duration::from_millis(100)).wait();
        assert_eq!(get()?, "three");
        Ok(())
    }))
}

#[test]
fn ureq_keeps_its_timeouts() -> Outcome {
    block_on(stackful::awaitable(|| {
        let (_silent, url) = listen().wait()?;
        let config = direct().timeout_global(Some(Duration::from_millis(20)));
        let error = agent(config.build()).get(url).call().unwrap_err();
        assert!(matches!(error, ureq::Error::Timeout(_)), "{error}");
        Ok(())
    }))
}

#[test]
fn tungstenite_works_as_it_is() {
    trial(|gate| {
        let (near, far) = UnixStream::pair()?;
        let _server = Peer::spawn(|| {
            let mut socket = tungstenite::accept(SyncIo::new(far))?;
            let message = socket.read()?;
            Ok(socket.send(message)?)
        });
        let stream = SyncIo::new(gate.before(near));
        let (mut socket, _) = tungstenite::client("ws://twoply.test/", stream)?;
        socket.send(Message::text(gate.text()))?;
        assert_eq!(socket.read()?, Message::text(gate.text()));
        Ok(())
    });
}
