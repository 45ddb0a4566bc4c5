#[allow(dead_code)]
#[path = "../../examples/ingest.rs"]
pub mod example;

use std::io::{Read, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::program::{Server, end_and_read, run};

const ACCEPTED: &str = "ok: 2 files, 3 rows\n";

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive
            .append_data(&mut header, name, text.as_bytes())
            .unwrap();
    }
    archive.into_inner().unwrap()
}

fn sample() -> Vec<u8> {
    tar(&[
        ("people.csv", "name,note\nAda,\"two\nlines\"\nAlan,\n"),
        ("README", "not,counted\n1\n"),
        ("more/PLACES.CSV", "place\r\nParis"),
    ])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused(server: &Server, upload: &[u8]) -> String {
    let answer = server.exchange(upload);
    assert!(
        answer.starts_with("error: "),
        "{} bytes: {answer}",
        upload.len()
    );
    answer
}

#[test]
fn the_rows_of_each_csv_file_are_counted() {
    let (server, archive) = (Server::start("ingest", &[]), sample());
    assert_eq!(server.exchange(&gzip(&archive)), ACCEPTED);
    let in_two_members = [gzip(&archive[..700]), gzip(&archive[700..])].concat();
    assert_eq!(server.exchange(&in_two_members), ACCEPTED);
}

#[test]
fn an_upload_cut_off_at_any_byte_is_an_error() {
    let (server, upload) = (Server::start("ingest", &[]), gzip(&sample()));
    for length in 0..upload.len() {
        assert_refused(&server, &upload[..length]);
    }
}

#[test]
fn an_archive_cut_off_before_compression_is_an_error() {
    let (server, archive) = (Server::start("ingest", &[]), sample());
    for length in (0..archive.len())
        .step_by(256)
        .chain([522, archive.len() - 1])
    {
        assert_refused(&server, &gzip(&archive[..length]));
    }
}

#[test]
fn damaged_data_is_an_error() {
    let (server, mut upload) = (Server::start("ingest", &[]), gzip(&sample()));
    let checksum = upload.len() - 8;
    upload[checksum] ^= 1;
    assert_refused(&server, &upload);
    assert_refused(&server, &vec![b'x'; 2_000_000]);
    let ragged = gzip(&tar(&[("ragged.csv", "a,b\n1\n")]));
    assert!(assert_refused(&server, &ragged).contains("ragged.csv"));
}

#[test]
fn rows_are_limited_in_length_but_not_in_number() {
    let server = Server::start("ingest", &[]);
    let many = gzip(&tar(&[("a.csv", &("x".repeat(999) + "\n").repeat(1200))]));
    assert_eq!(server.exchange(&many), "ok: 1 files, 1199 rows\n");
    let long = gzip(&tar(&[("a.csv", &"x".repeat(1_200_000))]));
    assert!(assert_refused(&server, &long).contains("a row is longer"));
}

#[test]
fn a_stalled_upload_times_out_and_frees_its_place() {
    let server = Server::start("ingest", &["0.05", "1"]);
    for _ in 0..2 {
        let (mut stalled, mut answer) = (server.connect(), String::new());
        stalled.write_all(&gzip(&sample())[..40]).unwrap();
        stalled.read_to_string(&mut answer).unwrap();
        assert_eq!(answer, "error: the upload did not end within 50ms\n");
    }
}

#[test]
fn an_upload_over_the_limit_waits_its_turn() {
    let (server, upload) = (Server::start("ingest", &["600", "2"]), gzip(&sample()));
    let begin = || {
        let mut stream = server.connect();
        stream.write_all(&upload[..40]).unwrap();
        stream
    };
    let mut first = begin();
    assert_eq!(server.exchange(&upload), ACCEPTED);
    let (_second, mut third) = (begin(), begin());
    third.write_all(&upload[40..]).unwrap();
    third.shutdown(std::net::Shutdown::Write).unwrap();
    third
        .set_read_timeout(Some(Duration::from_millis(150)))
        .unwrap();
    third.peek(&mut [0]).unwrap_err();

    first.write_all(&upload[40..]).unwrap();
    assert_eq!(end_and_read(first), ACCEPTED);
    let mut answer = String::new();
    third
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    third.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, ACCEPTED);
}

#[test]
fn bad_limits_get_the_usage() {
    for limits in [["-1", "1"], ["soon", "1"], ["1", "0"]] {
        let outcome = run("ingest", &["127.0.0.1:0", limits[0], limits[1]]);
        assert!(
            !outcome.succeeded && outcome.stderr.contains("usage"),
            "{outcome:?}"
        );
    }
}
