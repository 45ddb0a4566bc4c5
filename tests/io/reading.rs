use std::io::{BufRead, Error, ErrorKind, Read};

use futures::io::{AsyncBufReadExt, AsyncReadExt, Cursor};
use tokio_test::io::Builder;
use twoply::Awaitable;
use twoply::io::SyncIo;

use crate::common::assert_panics;
use crate::support::{Hesitant, Stalled, on_fiber, scripted};

#[test]
fn a_parser_sees_one_stream_across_short_reads() {
    let source = scripted(
        Builder::new()
            .read(b"[\"ca")
            .read(b"f\xc3")
            .read(b"\xa9\",")
            .read(b" \"\"")
            .read(b"]"),
    );
    let parsed: Vec<String> = on_fiber(|| serde_json::from_reader(source)).unwrap();
    assert_eq!(parsed, ["café", ""]);
}

#[test]
fn lines_span_short_reads() {
    let source = scripted(Builder::new().read(b"on").read(b"e\ntwo\nth").read(b"ree"));
    let lines: Vec<_> = on_fiber(|| source.lines().map(Result::unwrap).collect());
    assert_eq!(lines, ["one", "two", "three"]);
}

#[test]
fn single_bytes_come_from_the_buffer() {
    let text: Vec<u8> = (0..20_000).map(|index| (index % 251) as u8).collect();
    let mut source = SyncIo::new(Hesitant::new(Cursor::new(text.clone())));
    let read: Vec<u8> = (&mut source).bytes().map(Result::unwrap).collect();
    assert_eq!(read, text);
    assert_eq!(source.get_ref().calls, 4, "three buffers and the end");
}

#[test]
fn a_large_read_goes_past_the_buffer() {
    let mut source = SyncIo::new(Cursor::new(vec![7; 100_000]));
    assert_eq!(source.read(&mut [0; 50_000]).unwrap(), 50_000);
    assert_eq!(source.buffer(), b"");
}

#[test]
fn with_no_capacity_nothing_is_read_ahead() {
    let mut source = SyncIo::with_capacity(0, Cursor::new("ab\ncd"));
    assert_eq!(source.read(&mut [0]).unwrap(), 1);
    assert_eq!(source.get_ref().position(), 1);
    assert_eq!(source.skip_until(b'\n').unwrap(), 2);
    assert_eq!(source.get_ref().position(), 3);
}

#[test]
fn an_empty_read_does_not_wait() {
    assert_eq!(on_fiber(|| SyncIo::new(Stalled).read(&mut [])).unwrap(), 0);
}

#[test]
fn an_error_comes_after_the_bytes_before_it_and_loses_none() {
    for capacity in [4, 100_000] {
        let mut script = Builder::new();
        script.read(b"ab");
        script.read_error(ErrorKind::ConnectionReset.into());
        let object = scripted(script.read(b"cd")).into_parts().0;
        drop(script);
        let mut source = SyncIo::with_capacity(capacity, object);
        let mut read = Vec::new();
        let error = source.read_until(b'\n', &mut read).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        assert_eq!(read, b"ab");
        source.read_until(b'\n', &mut read).unwrap();
        assert_eq!(read, b"abcd");
    }
}

#[test]
fn a_parser_reports_the_error_of_its_source() {
    let source = scripted(Builder::new().read(b"[1,").read_error(Error::other("cut")));
    let error = on_fiber(|| serde_json::from_reader::<_, Vec<u8>>(source)).unwrap_err();
    assert_eq!(Error::from(error).to_string(), "cut");
}

#[test]
fn an_interrupted_read_is_retried_as_with_any_reader() {
    let mut source = scripted(
        Builder::new()
            .read(b"a")
            .read_error(ErrorKind::Interrupted.into())
            .read(b"b"),
    );
    let mut read = [0; 2];
    source.read_exact(&mut read).unwrap();
    assert_eq!(&read, b"ab");
}

#[test]
fn taking_the_object_back_loses_no_bytes() {
    let half_read = || {
        let mut source = scripted(Builder::new().read(b"head\nbo").read(b"dy\ntail"));
        source.skip_until(b'\n').unwrap();
        source
    };

    let (mut rest, mut text) = (half_read().into_inner(), String::new());
    rest.read_line(&mut text).wait().unwrap();
    assert_eq!(text, "body\n");
    rest.read_to_string(&mut text).wait().unwrap();
    assert_eq!(text, "body\ntail");

    let (mut object, mut bytes) = half_read().into_parts();
    object.read_to_end(&mut bytes).wait().unwrap();
    assert_eq!(bytes, b"body\ntail");
}

#[test]
fn streams_that_take_turns_do_not_see_each_other() {
    let parse = |digit: u8| {
        let mut script = Builder::new();
        for length in 1..50 {
            script.read(&vec![digit; length]);
        }
        let source = scripted(&mut script);
        twoply::spawn_fiber(move || {
            source
                .bytes()
                .filter(|it| *it.as_ref().unwrap() == digit)
                .count()
        })
    };
    let counts = twoply::block_on(async { futures::future::join_all([1, 2, 3].map(parse)).await });
    for count in counts {
        assert_eq!(count.unwrap(), (1..50).sum::<usize>());
    }
}

#[test]
fn reading_in_an_async_task_names_the_cure() {
    assert_panics("spawn_fiber", || {
        twoply::block_on(async { SyncIo::new(Stalled).read(&mut [0]) })
    });
}
