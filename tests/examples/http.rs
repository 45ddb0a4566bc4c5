#[allow(dead_code)]
#[path = "../../examples/http/main.rs"]
pub mod example;

use std::io::Write;

use crate::program::{Server, end_and_read, run};

fn head(length: usize) -> String {
    format!("POST /count HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n\r\n")
}

/// The status and the body.
fn parts(response: &str) -> (&str, &str) {
    (&response[9..12], response.split_once("\r\n\r\n").unwrap().1)
}

fn post(server: &Server, body: &[u8]) -> String {
    server.exchange(&[head(body.len()).as_bytes(), body].concat())
}

#[test]
fn each_route_has_its_status() {
    let server = Server::start("http", &[]);
    for (line, status) in [
        ("GET /", "200"),
        ("PUT /", "405"),
        ("GET /count", "405"),
        ("GET /x", "404"),
    ] {
        let response = server.exchange(format!("{line} HTTP/1.1\r\nHost: test\r\n\r\n").as_bytes());
        assert_eq!(parts(&response).0, status, "{line}");
    }
}

#[test]
fn the_elements_of_an_array_are_counted() {
    let server = Server::start("http", &[]);
    let brackets_in_a_string = format!(r#"["\"{}\\", 2]"#, "[".repeat(20_000));
    for (body, count) in [
        ("[]", "0"),
        (r#" [1, "twö", [3, 4], {"five": [6]}, null] "#, "5"),
        (&brackets_in_a_string, "2"),
    ] {
        let response = post(&server, body.as_bytes());
        assert_eq!(parts(&response), ("200", count));
        assert!(response.contains("content-type: text/plain"));
    }
}

#[test]
fn bad_json_is_a_bad_request() {
    let server = Server::start("http", &[]);
    let too_deep = "[".repeat(20_000) + &"]".repeat(20_000);
    let wrong_from_the_start = "x".repeat(2_000_000);
    for body in [
        &b""[..],
        b"[1, 2",
        b"[1, 2,]",
        b"[1] [2]",
        b"{}",
        b"7",
        b"\"text\"",
        b"[\"caf\xe9\"]",
        too_deep.as_bytes(),
        wrong_from_the_start.as_bytes(),
    ] {
        let response = post(&server, body);
        assert_eq!(parts(&response).0, "400", "{response}");
    }
    let cut_off = server.exchange((head(100) + "[1, 2]").as_bytes());
    assert_eq!(parts(&cut_off).0, "400");
}

#[test]
fn chunks_may_end_inside_a_character() {
    let server = Server::start("http", &[]);
    let mut request =
        b"POST /count HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec();
    for byte in "[\"é\\\"€\", 10]".bytes() {
        request.extend([b"1\r\n", &[byte][..], b"\r\n"].concat());
    }
    request.extend(b"0\r\n\r\n");
    assert_eq!(parts(&server.exchange(&request)), ("200", "2"));
}

#[test]
fn a_stalled_body_holds_up_nobody_else() {
    let server = Server::start("http", &[]);
    let mut slow = server.connect();
    slow.write_all((head(7) + "[1,2").as_bytes()).unwrap();
    assert_eq!(parts(&post(&server, b"[1]")), ("200", "1"));
    slow.write_all(b",3]").unwrap();
    assert_eq!(parts(&end_and_read(slow)), ("200", "3"));
}

#[test]
fn an_address_in_use_is_a_clear_error() {
    let server = Server::start("http", &[]);
    let outcome = run("http", &[&server.address.to_string()]);
    assert!(
        !outcome.succeeded && outcome.stderr.contains("cannot listen"),
        "{outcome:?}"
    );
}
