//! Our streams and files through tokio's I/O traits. No tokio runtime is running.

use std::io::{ErrorKind, IoSlice, SeekFrom};
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::process::Stdio;

use futures::future::{join, poll_fn};
use futures::{SinkExt, StreamExt, poll};
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt, AsyncWrite, AsyncWriteExt,
    ReadBuf,
};
use tokio_util::codec::{Framed, FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};
use twoply::fs::{File, OpenOptions};
use twoply::io::{SyncIo, stderr, stdin, stdout};
use twoply::process::Command;
use twoply::task::yield_now;

use crate::common::child_command;
use crate::sockets::{run, tcp_pair};

fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

/// Sends more than any buffer on the way holds, and then the end.
async fn carries(mut writer: impl AsyncWrite + Unpin, mut reader: impl AsyncRead + Unpin) {
    let (sent, mut received) = (pattern(300_000), Vec::new());
    let send = async {
        writer.write_all(&sent).await.unwrap();
        writer.shutdown().await.unwrap();
    };
    (join(send, reader.read_to_end(&mut received)).await.1).unwrap();
    assert!(received == sent);
}

macro_rules! carries_in_every_form {
    ($pair:expr) => {
        run(async {
            let (mut left, mut right) = $pair;
            carries(&mut left, &mut right).await;
            carries(&right, &left).await;
            let (mut left, mut right) = $pair;
            carries(left.split().1, right.split().0).await;
            carries(right.into_split().1, left.into_split().0).await;
        })
    };
}

#[test]
fn a_tcp_stream_and_its_halves_carry_bytes_and_the_end() {
    carries_in_every_form!(tcp_pair().await);
}

#[cfg(unix)]
#[test]
fn a_unix_stream_and_its_halves_carry_bytes_and_the_end() {
    carries_in_every_form!(twoply::net::UnixStream::pair().unwrap());
}

#[test]
fn a_codec_frames_a_stream() {
    run(async {
        let (client, server) = tcp_pair().await;
        let (replies, requests) = Framed::new(server, LengthDelimitedCodec::new()).split();
        twoply::spawn(requests.map(|it| Ok(it?.freeze())).forward(replies));
        let mut client = Framed::new(client, LengthDelimitedCodec::new());
        for length in [0, 1, 100_000] {
            client.send(&pattern(length)[..]).await.unwrap();
            assert!(client.next().await.unwrap().unwrap() == pattern(length));
        }
    });
}

#[test]
fn a_codec_frames_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lines");
    run(async {
        let mut lines = FramedWrite::new(File::create(&path).await.unwrap(), LinesCodec::new());
        lines.send("one").await.unwrap();
        lines.send("two").await.unwrap();
        let lines = FramedRead::new(File::open(&path).await.unwrap(), LinesCodec::new());
        let lines: Vec<_> = lines.map(Result::unwrap).collect().await;
        assert_eq!(lines, ["one", "two"]);
    });
}

#[test]
fn a_stream_gathers_slices() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        assert!(client.is_write_vectored());
        let slices = [b"ab", b"cd"].map(|it| IoSlice::new(it));
        assert_eq!(client.write_vectored(&slices).await.unwrap(), 4);
        assert_eq!(server.read_u32().await.unwrap().to_be_bytes(), *b"abcd");
    });
}

/// Reads once into a megabyte that is not initialised. Returns the bytes, and how many now are.
async fn read_into_uninit(mut reader: impl AsyncRead + Unpin) -> (Vec<u8>, usize) {
    let mut room = Box::<[u8]>::new_uninit_slice(1 << 20);
    let mut buffer = ReadBuf::uninit(&mut room);
    buffer.put_slice(b">");
    let read = poll_fn(|context| Pin::new(&mut reader).poll_read(context, &mut buffer));
    read.await.unwrap();
    (buffer.filled().to_vec(), buffer.initialized().len())
}

#[test]
fn a_stream_initialises_only_what_it_reads() {
    run(async {
        let (mut client, server) = tcp_pair().await;
        client.write_all(b"x").await.unwrap();
        assert_eq!(read_into_uninit(&server).await, (b">x".to_vec(), 2));

        let mut full = ReadBuf::uninit(&mut [] as &mut [MaybeUninit<u8>]);
        let read = poll_fn(|context| Pin::new(&mut &server).poll_read(context, &mut full));
        assert!(poll!(read).is_ready());
    });
}

#[test]
fn what_a_cancelled_owned_read_took_comes_first() {
    run(async {
        let (mut client, mut server) = tcp_pair().await;
        {
            let mut read = pin!(server.read_owned(Vec::with_capacity(8000)));
            assert!(poll!(&mut read).is_pending());
            yield_now().await;
            client.write_all(&pattern(10_000)).await.unwrap();
            twoply::time::sleep(crate::sockets::MOMENT).await;
        }
        drop(client);
        let mut received = Vec::with_capacity(20_000);
        server.read_to_end(&mut received).await.unwrap();
        assert!(received == pattern(10_000));
    });
}

async fn file_of(bytes: &[u8], folder: &tempfile::TempDir) -> File {
    let path = folder.path().join("file");
    std::fs::write(&path, bytes).unwrap();
    let mut options = OpenOptions::new();
    options.read(true).write(true).open(path).await.unwrap()
}

#[test]
fn a_small_read_of_a_file_does_not_zero_a_huge_buffer() {
    let folder = tempfile::tempdir().unwrap();
    let (bytes, initialised) = run(async { read_into_uninit(file_of(b"x", &folder).await).await });
    assert_eq!(bytes, b">x");
    assert!(initialised < 1 << 18, "{initialised}");
}

#[test]
fn a_file_reads_writes_and_seeks() {
    let folder = tempfile::tempdir().unwrap();
    run(async {
        let mut file = file_of(b"0123456789", &folder).await;
        assert_eq!(file.seek(SeekFrom::End(-4)).await.unwrap(), 6);
        assert_eq!(file.read_u8().await.unwrap(), b'6');
        assert_eq!(file.seek(SeekFrom::Current(-5)).await.unwrap(), 2);
        file.write_all(b"ab").await.unwrap();
        assert!(file.seek(SeekFrom::Current(-5)).await.is_err());
        assert_eq!(file.stream_position().await.unwrap(), 4);

        let (mut file, mut text) = (tokio::io::BufReader::new(file), String::new());
        assert_eq!(file.read_u8().await.unwrap(), b'4');
        assert_eq!(file.seek(SeekFrom::Current(-4)).await.unwrap(), 1);
        file.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "1ab456789");
    });
}

#[test]
fn a_seek_that_was_only_started_is_made_once_before_the_next_call() {
    let folder = tempfile::tempdir().unwrap();
    run(async {
        let mut file = file_of(b"0123456789", &folder).await;
        let skip_two = |file: &mut File| Pin::new(file).start_seek(SeekFrom::Current(2));
        skip_two(&mut file).unwrap();
        assert_eq!(skip_two(&mut file).unwrap_err().kind(), ErrorKind::Other);
        assert_eq!(file.read_u8().await.unwrap(), b'2');
        skip_two(&mut file).unwrap();
        file.write_all(b"x").await.unwrap();
        skip_two(&mut file).unwrap();
        let position = futures::AsyncSeekExt::stream_position(&mut file).await;
        assert_eq!(position.unwrap(), 8);
        assert_eq!(file.stream_position().await.unwrap(), 8);
    });
    let contents = std::fs::read(folder.path().join("file")).unwrap();
    assert_eq!(contents, b"01234x6789");
}

#[test]
fn what_synchronous_code_read_ahead_is_not_lost() {
    let mut input = SyncIo::new(&b"head\none\ntwo"[..]);
    std::io::BufRead::skip_until(&mut input, b'\n').unwrap();
    run(async {
        let (mut rest, mut text) = (input.into_inner(), String::new());
        assert_eq!(rest.read_line(&mut text).await.unwrap(), 4);
        rest.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "one\ntwo");
    });
}

#[test]
fn what_a_closure_writes_is_read() {
    let mut reader = twoply::io::reader_from(|writer| writer.write_all(&pattern(300_000)));
    let mut received = Vec::new();
    run(reader.read_to_end(&mut received)).unwrap();
    assert!(received == pattern(300_000));
}

#[cfg(unix)]
#[test]
fn a_pipe_carries_bytes() {
    use twoply::io::Async;

    run(async {
        let (reader, writer) = std::io::pipe().unwrap();
        let (reader, writer) = (Async::new(reader).unwrap(), Async::new(writer).unwrap());
        let send = async move { (&writer).write_all(&pattern(300_000)).await.unwrap() };
        let mut received = Vec::new();
        (join(send, { reader }.read_to_end(&mut received)).await.1).unwrap();
        assert!(received == pattern(300_000));
    });
}

#[test]
fn a_childs_pipes_and_its_standard_streams_carry_bytes_and_the_end() {
    let mut command = Command::from(child_command(|| {
        run(async {
            let copied = tokio::io::copy(&mut stdin(), &mut stdout()).await.unwrap();
            stderr().write_u64(copied).await.unwrap();
        })
    }));
    command.stdin(Stdio::piped()).kill_on_drop(true);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    run(async {
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.as_mut(), child.stdout.as_mut());
        let (input, sent, mut received) = (input.unwrap(), pattern(100_000), Vec::new());
        let send = async {
            input.write_all(&sent).await.unwrap();
            input.shutdown().await.unwrap();
        };
        (join(send, output.unwrap().read_to_end(&mut received))
            .await
            .1)
            .unwrap();
        // The test harness prints first, and a checker may too.
        assert!(received.ends_with(&sent));
        received.clear();
        child
            .stderr
            .take()
            .unwrap()
            .read_to_end(&mut received)
            .await
            .unwrap();
        assert!(
            received
                .windows(8)
                .any(|it| it == 100_000_u64.to_be_bytes())
        );
        assert!(child.wait().await.unwrap().success());
    });
}
