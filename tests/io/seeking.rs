use std::io::{BufRead, Read, Seek, SeekFrom, Write};

use futures::io::{AsyncRead, AsyncWrite, BufReader, Cursor};
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use twoply::Awaitable;
use twoply::fs::File;
use twoply::io::SyncIo;

use crate::support::Hesitant;

fn digits() -> Cursor<Vec<u8>> {
    Cursor::new(b"0123456789".to_vec())
}

fn file_of_digits() -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(digits().get_ref()).unwrap();
    file.rewind().unwrap();
    File::from_std(file)
}

fn next(source: &mut impl Read) -> u8 {
    let mut byte = [0];
    source.read_exact(&mut byte).unwrap();
    byte[0]
}

#[test]
fn asking_the_position_keeps_the_buffer() {
    let mut source = SyncIo::new(digits());
    next(&mut source);
    assert_eq!(source.stream_position().unwrap(), 1);
    assert_eq!(source.seek(SeekFrom::Current(2)).unwrap(), 3);
    assert_eq!(source.buffer(), b"3456789");
}

#[test]
fn a_failed_seek_moves_nothing() {
    let mut source = SyncIo::new(digits());
    next(&mut source);
    source.seek(SeekFrom::Current(-2)).unwrap_err();
    source.seek(SeekFrom::Current(i64::MIN)).unwrap_err();
    assert_eq!(next(&mut source), b'1');
}

#[test]
fn a_write_lands_where_the_reader_stopped() {
    fn read_then_write(mut object: impl Read + Write) {
        next(&mut object);
        object.write_all(b"xy").unwrap();
        assert_eq!(next(&mut object), b'3');
    }
    const EXPECTED: &[u8] = b"0xy3456789";

    let mut foreign = Hesitant::new(digits());
    read_then_write(SyncIo::seekable(&mut foreign));
    assert_eq!(foreign.inner.get_ref(), EXPECTED);

    let mut foreign = SyncIo::new(Hesitant::new(digits()));
    foreign.rewind().unwrap();
    read_then_write(&mut foreign);
    assert_eq!(foreign.get_ref().inner.get_ref(), EXPECTED);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("digits");
    let on_file = |test: fn(File)| {
        std::fs::write(&path, digits().into_inner()).unwrap();
        test(
            File::options()
                .read(true)
                .write(true)
                .open(&path)
                .wait()
                .unwrap(),
        );
        assert_eq!(std::fs::read(&path).unwrap(), EXPECTED);
    };
    on_file(|file| read_then_write(SyncIo::new(file)));
    on_file(|mut file| read_then_write(SyncIo::new(&mut file)));
    on_file(|file| read_then_write(SyncIo::new(Box::pin(file))));
    on_file(|file| read_then_write(SyncIo::new(Box::new(file) as Box<dyn Duplex>)));
    on_file(|file| read_then_write(SyncIo::new(Hesitant::new(file))));
}

#[test]
fn a_write_to_one_file_does_not_move_the_reading_of_another() {
    use tokio_util::compat::{FuturesAsyncReadCompatExt, FuturesAsyncWriteCompatExt};
    let sink = tempfile::tempfile().unwrap();
    let source = futures::AsyncReadExt::take(file_of_digits(), 10);
    let pair = tokio::io::join(source.compat(), File::from_std(sink).compat_write());
    let mut pair = SyncIo::new(tokio_util::compat::TokioAsyncReadCompatExt::compat(pair));
    assert_eq!(next(&mut pair), b'0');
    pair.write_all(b"seen").unwrap();
    assert_eq!(std::io::read_to_string(pair).unwrap(), "123456789");
}

/// Hides `AsyncSeek`.
trait Duplex: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

#[test]
fn a_write_that_could_land_elsewhere_is_refused_with_the_cure() {
    fn assert_refused(object: impl Duplex) {
        let mut object = SyncIo::with_capacity(4, object);
        next(&mut object);
        let error = object.write(b"xy").unwrap_err().to_string();
        assert!(error.contains("SyncIo::seekable"), "{error}");
        assert_eq!(next(&mut object), b'1');
    }
    assert_refused(digits());
    assert_refused(Box::new(Hesitant::new(digits())));

    assert_refused(Box::new(BufReader::new(file_of_digits())) as Box<dyn Duplex>);

    let mut first = SyncIo::new(file_of_digits());
    first.fill_buf().unwrap();
    assert_refused(Box::new(first.into_inner()) as Box<dyn Duplex>);
}

#[test]
fn a_stream_of_another_library_is_written_with_bytes_read_ahead() {
    let script = tokio_test::io::Builder::new()
        .read(b"ab")
        .write(b"x")
        .build();
    let mut stream = SyncIo::new(tokio_util::compat::TokioAsyncReadCompatExt::compat(script));
    assert_eq!(next(&mut stream), b'a');
    stream.write_all(b"x").unwrap();
    assert_eq!(next(&mut stream), b'b');
}

#[test]
fn it_is_send_if_its_object_is() {
    let mut source = SyncIo::new(digits());
    assert_eq!(
        std::thread::spawn(move || next(&mut source))
            .join()
            .unwrap(),
        b'0'
    );
}

#[derive(Clone, Debug)]
enum Call {
    Read(u64),
    ReadUntil(u8),
    Write(Vec<u8>),
    Seek(SeekFrom),
}

/// What the call read, and the position after it. `None` if it failed.
fn perform(call: &Call, object: &mut (impl BufRead + Write + Seek)) -> Option<(Vec<u8>, u64)> {
    let mut read = Vec::new();
    let position = match call {
        Call::Read(count) => object.take(*count).read_to_end(&mut read).map(|_| 0),
        Call::ReadUntil(byte) => object.read_until(*byte, &mut read).map(|_| 0),
        Call::Write(bytes) => object.write_all(bytes).map(|_| 0),
        Call::Seek(target) => object.seek(*target),
    };
    Some((read, position.ok()?))
}

#[test]
fn any_mix_of_calls_behaves_as_it_does_unbuffered() {
    let call = prop_oneof![
        (0..20u64).prop_map(Call::Read),
        (0..64u8).prop_map(Call::ReadUntil),
        prop::collection::vec(0..64u8, 1..5).prop_map(Call::Write),
        (0..70u64).prop_map(|at| Call::Seek(SeekFrom::Start(at))),
        (-12..12i64).prop_map(|by| Call::Seek(SeekFrom::Current(by))),
        (-70..3i64).prop_map(|by| Call::Seek(SeekFrom::End(by))),
    ];
    let config = Config {
        failure_persistence: None,
        ..Config::with_cases(100)
    };
    let seed = prop::test_runner::TestRng::deterministic_rng(config.rng_algorithm);
    let programs = (0..12usize, prop::collection::vec(call, 0..30));
    let outcome = TestRunner::new_with_rng(config, seed).run(&programs, |(capacity, calls)| {
        let mut model = std::io::Cursor::new((0..64).collect::<Vec<u8>>());
        let object = Hesitant::new(Cursor::new(model.get_ref().clone()));
        let mut subject = SyncIo::with_capacity(capacity, object);
        subject.rewind().unwrap();
        for call in &calls {
            prop_assert_eq!(perform(call, &mut subject), perform(call, &mut model));
        }
        prop_assert_eq!(subject.get_ref().inner.get_ref(), model.get_ref());
        Ok(())
    });
    outcome.unwrap();
}
