#[allow(dead_code)]
#[path = "../../examples/ingest.rs"]
pub mod example;

use std::io::{Read, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::program::{Server, end_and_read, run};

const ACCEPTED: &str = "ok: 2 files, 3 rows\n";

fn tar(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.as_ref().len() as u64);
        archive
            .append_data(&mut header, name, text.as_ref())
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
fn zeros_may_follow_the_compressed_data_but_nothing_else_may() {
    let (server, upload) = (Server::start("ingest", &[]), gzip(&sample()));
    for zeros in [1, 10_240 - upload.len(), 200_000] {
        let padded = [upload.clone(), vec![0; zeros]].concat();
        assert_eq!(server.exchange(&padded), ACCEPTED);
        assert_refused(&server, &[&padded[..], b"x"].concat());
        let twice = [&padded[..], &upload].concat();
        assert!(assert_refused(&server, &twice).contains("more follows the archive"));
    }
}

#[test]
fn a_table_has_the_same_count_however_it_was_saved() {
    let server = Server::start("ingest", &[]);
    for table in [
        &b"name;note\nAda;\"two\nlines\"\nAlan;1,5\n"[..],
        b"name\tnote\rAda\t\"two\rlines\"\rAlan\t",
        b"name|note\nAda|\"two\nlines\"\nAlan|\n",
        b"\"last, first, title\";note\nAda;\"two\nlines\"\nAlan;\n",
        b"sep=;\r\nname;note\r\nAda;1\r\nAlan;2\r\n",
        b"\xef\xbb\xbfsep=,\nname\nAda\nAlan\n",
        b"\xef\xbb\xbf\"full\nname\",note\nAda,\"\"\"hi\"\"\"\nAlan,\"\"",
        b"\n;\nname;note\nAda;1\n\n ; \nAlan;2\n;\n",
        b"name,note\nAndr\xe9,5\" tall\nAlan,a;b\n",
    ] {
        let answer = server.exchange(&gzip(&tar(&[("a.csv", table)])));
        assert_eq!(answer, "ok: 1 files, 2 rows\n", "{}", table.escape_ascii());
    }
}

#[test]
fn a_table_that_would_be_miscounted_is_refused_with_the_cause() {
    let server = Server::start("ingest", &[]);
    let units = || "\u{feff}name\r\nAda\r\n".encode_utf16();
    for (table, cause) in [
        (
            &Vec::from_iter(units().flat_map(u16::to_le_bytes))[..],
            "UTF-16",
        ),
        (
            &Vec::from_iter(units().flat_map(u16::to_be_bytes)),
            "UTF-16",
        ),
        (b"a,b\n1,\"open\n2,x\n", "quote on line 2 is not closed"),
        (
            b"sep=;\r\na;b\r\n1;\"open\r\n2;\"x\"\r\n",
            "quote on line 3 is not closed",
        ),
        (b"Report,\na,b\n1,2\n", "title"),
        (b"a,b\n1,2\n3\n", "row 2 has 1 fields, but the header has 2"),
    ] {
        let answer = assert_refused(&server, &gzip(&tar(&[("a.csv", table)])));
        assert!(
            answer.contains("a.csv") && answer.contains(cause),
            "{answer}"
        );
    }
}

#[test]
fn a_link_in_place_of_a_table_is_refused() {
    let server = Server::start("ingest", &[]);
    for kind in [tar::EntryType::Link, tar::EntryType::Symlink] {
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_entry_type(kind);
        header.set_size(0);
        archive.append_link(&mut header, "a.csv", "b.csv").unwrap();
        let upload = gzip(&archive.into_inner().unwrap());
        assert!(assert_refused(&server, &upload).contains("a.csv: it is a link"));
    }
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
