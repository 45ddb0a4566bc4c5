//! The axum example, over loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

use twoply::Pool;

const PATIENCE: Duration = Duration::from_secs(60);

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/axum_pool.rs"]
mod example;

fn serve() -> (tokio::runtime::Runtime, SocketAddr) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, example::app(Pool::new(1))).into_future());
    (runtime, address)
}

/// Sends a request for `table`, all but its last `held_back` bytes.
fn begin(address: SocketAddr, table: &str, held_back: usize) -> TcpStream {
    let mut client = TcpStream::connect(address).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    let (length, sent) = (table.len(), &table[..table.len() - held_back]);
    let head = "POST /sum/price HTTP/1.1\r\nhost: test\r\nconnection: close";
    let request = format!("{head}\r\ncontent-length: {length}\r\n\r\n{sent}");
    client.write_all(request.as_bytes()).unwrap();
    client
}

fn answer(mut client: TcpStream) -> String {
    let mut answer = String::new();
    client.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn one_worker_holds_many_uploads_in_mid_parse() {
    let (_runtime, address) = serve();
    let clients = [(); 30].map(|()| begin(address, "item,price\ntea,3\n\"jam, plum\",4.5\n", 3));
    for mut client in clients.into_iter().rev() {
        client.write_all(b".5\n").unwrap();
        let answer = answer(client);
        assert!(
            answer.starts_with("HTTP/1.1 200") && answer.ends_with("\n7.5\n"),
            "{answer}"
        );
    }
}

#[test]
fn a_bad_or_cut_off_table_is_no_success() {
    let (_runtime, address) = serve();
    for table in ["item\ntea\n", "price\nfree\n", "item,price\ntea\n"] {
        let answer = answer(begin(address, table, 0));
        assert!(answer.starts_with("HTTP/1.1 400"), "{answer}");
    }
    let client = begin(address, "price\n1\n2\n", 2);
    client.shutdown(Shutdown::Write).unwrap();
    assert!(!answer(client).starts_with("HTTP/1.1 200"));
}
