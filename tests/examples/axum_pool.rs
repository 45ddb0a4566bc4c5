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
    let table = format!("item,price\n{}\"jam, plum\",4.5\n", "tea,3\n".repeat(1000));
    let clients = [(); 30].map(|()| begin(address, &table, 3));
    for mut client in clients.into_iter().rev() {
        client.write_all(b".5\n").unwrap();
        let answer = answer(client);
        assert!(
            answer.starts_with("HTTP/1.1 200") && answer.ends_with("\n3004.5\n"),
            "{answer}"
        );
    }
}

#[test]
fn a_table_has_the_same_sum_however_it_was_saved() {
    let (_runtime, address) = serve();
    for table in [
        "\u{feff}price,item\r\n3,tea\r\n4.5,jam\r\n,\r\n",
        "sep=;\nitem;price\n\"green\ntea\";3\njam;4.5\n",
        "Item, Price\ntea, 3\nTotal, 4.500\n",
    ] {
        let answer = answer(begin(address, table, 0));
        assert!(answer.ends_with("\n7.5\n"), "{table:?}: {answer}");
    }
}

#[test]
fn a_bad_table_is_refused_with_the_cause() {
    let (_runtime, address) = serve();
    for (table, cause) in [
        ("item\ntea\n", "one column named \"price\""),
        ("price,price\n1,2\n", "one column named \"price\""),
        ("price\n1\nfree\n", "row 2: \"free\" is not a number"),
        ("item,price\na,1\nb,2\nTotal,3\n", "total of the rows above"),
        ("price\nNaN\n", "is not a number"),
        ("item;price\ntea;4,5\n", "is not a number"),
        ("item;price\ncar;12.500\n", "thousands separator"),
        ("item,price\ntea\n", "row 1 has 1 fields"),
        (
            "price,item\n1,\"tea\n2,jam\n",
            "quote on line 2 is not closed",
        ),
        ("p\0r\0i\0c\0e\0\n\0", "UTF-16"),
    ] {
        let answer = answer(begin(address, table, 0));
        assert!(
            answer.starts_with("HTTP/1.1 400") && answer.contains(cause),
            "{answer}"
        );
    }
}

#[test]
fn a_cut_off_table_is_no_success() {
    let (_runtime, address) = serve();
    let client = begin(address, "price\n1\n2\n", 2);
    client.shutdown(Shutdown::Write).unwrap();
    assert!(!answer(client).starts_with("HTTP/1.1 200"));
}
