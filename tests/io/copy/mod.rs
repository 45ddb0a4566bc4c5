//! `io::copy` and `io::copy_bidirectional`.

#[cfg(target_os = "linux")]
mod linux;
mod unfinished;

use std::io::{self, ErrorKind, Read, SeekFrom, Write};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::io::{AsyncRead, AsyncWrite, BufReader, BufWriter, Cursor};
use futures::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, join, poll};
use twoply::fs::File;
use twoply::io::{copy, copy_bidirectional};
use twoply::net::{TcpListener, TcpStream};
use twoply::task::yield_now;
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

/// On both sides of each size at which a copy changes its way.
const SIZES: [usize; 9] = [
    0,
    1,
    8192,
    8193,
    32_767,
    32_768,
    300_000,
    (1 << 20) + 1,
    3 << 20,
];

fn pattern(length: usize) -> Vec<u8> {
    let block =
        Vec::from_iter((0..8191u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8));
    let mut bytes = block.repeat(length / block.len() + 1);
    bytes.truncate(length);
    bytes
}

#[track_caller]
fn assert_same(got: &[u8], expected: &[u8]) {
    assert_eq!(got.len(), expected.len());
    assert!(got == expected, "the bytes differ");
}

async fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

/// A pair that holds little, so that a writer is soon made to wait.
async fn narrow_pair() -> (TcpStream, TcpStream) {
    let (near, far) = pair().await;
    near.set_send_buffer_size(64 << 10).unwrap();
    (near, far)
}

fn stored(bytes: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

async fn send(mut stream: impl AsyncWrite + Unpin, bytes: &[u8]) {
    stream.write_all(bytes).await.unwrap();
    stream.close().await.unwrap();
}

async fn receive(mut stream: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.unwrap();
    bytes
}

/// Copies `reader` to a socket, and returns what came out of its peer.
async fn through_socket(reader: &mut (impl AsyncRead + Unpin)) -> Vec<u8> {
    let (mut near, far) = narrow_pair().await;
    let copying = async {
        let count = copy(reader, &mut near).await.unwrap();
        near.close().await.unwrap();
        count
    };
    let (count, bytes) = join!(copying, receive(far));
    assert_eq!(count, bytes.len() as u64);
    bytes
}

/// Copies in many attempts, each given up after a few polls.
async fn copy_in_fits(
    reader: &mut (impl AsyncRead + Unpin),
    writer: &mut (impl AsyncWrite + Unpin),
) {
    for polls in (1..6).cycle() {
        let mut attempt = copy(reader, writer);
        for _ in 0..polls {
            if let Poll::Ready(count) = poll!(&mut attempt) {
                return count.map(drop).unwrap();
            }
            twoply::time::sleep(Duration::from_micros(50)).await;
        }
    }
}

#[test]
fn every_size_arrives_whole_between_sockets_and_files() {
    block_on(async {
        for bytes in SIZES.map(pattern) {
            let (source, target) = (stored(&bytes), stored(b""));
            let (near, mut far) = pair().await;
            assert_same(
                &join!(send(near, &bytes), through_socket(&mut far)).1,
                &bytes,
            );

            let mut file = File::open(&source).await.unwrap();
            assert_same(&through_socket(&mut file).await, &bytes);
            assert_eq!(file.stream_position().await.unwrap(), bytes.len() as u64);

            file.seek(SeekFrom::Start(0)).await.unwrap();
            let mut sink = File::create(&target).await.unwrap();
            assert_eq!(
                copy(&mut file, &mut sink).await.unwrap(),
                bytes.len() as u64
            );
            let (near, mut far) = pair().await;
            join!(send(near, &bytes), copy(&mut far, &mut sink))
                .1
                .unwrap();
            assert_same(&std::fs::read(&target).unwrap(), &bytes.repeat(2));
        }
    });
}

#[test]
fn foreign_ends_need_no_executor_of_ours_and_make_a_future_that_is_send() {
    fn sendable<T: Send>(value: T) -> T {
        value
    }
    for bytes in SIZES.map(pattern) {
        let mut sink = BufWriter::new(Vec::new());
        let count = futures::executor::block_on(sendable(copy(&mut &bytes[..], &mut sink)));
        assert_eq!(count.unwrap(), bytes.len() as u64);
        assert_same(sink.get_ref(), &bytes);
    }
}

#[test]
fn a_copy_starts_at_the_cursors_keeps_to_a_limit_and_leaves_the_rest() {
    let bytes = pattern(2 << 20);
    let (source, target) = (stored(&bytes), stored(b""));
    block_on(async {
        let mut file = File::open(&source).await.unwrap();
        file.read_exact(&mut [0; 7]).await.unwrap();
        assert_same(
            &through_socket(&mut (&mut file).take(500_000)).await,
            &bytes[7..500_007],
        );

        let mut sink = File::create(&target).await.unwrap();
        sink.write_all(b"head").await.unwrap();
        copy(&mut (&mut file).take(700_000), &mut sink)
            .await
            .unwrap();
        sink.write_all(b"tail").await.unwrap();
        let expected = [b"head", &bytes[500_007..1_200_007], b"tail"].concat();
        assert_same(&std::fs::read(&target).unwrap(), &expected);

        let mut rest = Vec::new();
        file.into_std()
            .await
            .unwrap()
            .read_to_end(&mut rest)
            .unwrap();
        assert_same(&rest, &bytes[1_200_007..]);
    });
}

#[test]
fn a_body_after_a_buffered_header_is_copied_and_the_next_message_is_left() {
    let body = pattern(1 << 20);
    let message = [b"header\n", &body[..], b"next"].concat();
    block_on(async {
        let (near, far) = pair().await;
        let reading = async {
            let mut far = BufReader::new(far);
            far.read_line(&mut String::new()).await.unwrap();
            assert_same(&through_socket(&mut (&mut far).take(1 << 20)).await, &body);
            assert_eq!(receive(far).await, b"next");
        };
        join!(send(near, &message), reading);
    });
}

#[test]
fn a_file_that_appends_gets_the_bytes_at_its_end() {
    let bytes = pattern(300_000);
    let (source, target) = (stored(&bytes), stored(b"old"));
    block_on(async {
        let mut sink = File::options().append(true).open(&target).await.unwrap();
        copy(&mut File::open(&source).await.unwrap(), &mut sink)
            .await
            .unwrap();
    });
    assert_same(
        &std::fs::read(&target).unwrap(),
        &[b"old", &bytes[..]].concat(),
    );
}

#[test]
fn a_copy_sees_a_change_that_was_only_started() {
    let (source, bytes) = (stored(&[0; 200_000]), pattern(200_000));
    block_on(async {
        let mut reader = File::open(&source).await.unwrap();
        let writer = File::options().write(true).open(&source).await.unwrap();
        let mut writing = pin!(writer.write_all_at(&bytes, 0));
        let _ = poll!(&mut writing);
        assert_same(&through_socket(&mut reader).await, &bytes);
    });
}

#[test]
fn a_file_that_is_reused_after_the_copy_does_not_change_what_was_sent() {
    let bytes = pattern(40_000);
    for is_writable in [false, true] {
        let source = stored(&bytes);
        block_on(async {
            let (mut near, far) = pair().await;
            near.set_send_buffer_size(128 << 10).unwrap();
            let mut file = File::options()
                .read(true)
                .write(is_writable)
                .open(&source)
                .await
                .unwrap();
            copy(&mut file, &mut near).await.unwrap();
            match is_writable {
                true => file.write_all_at(&[0; 40_000], 0).await.unwrap(),
                false => twoply::fs::write(&source, [0; 40_000]).await.unwrap(),
            }
            drop(near);
            assert_same(&receive(far).await, &bytes);
        });
    }
}

#[test]
fn copies_to_clones_of_one_file_do_not_overwrite_each_other() {
    let (sources, target) = ([1, 2].map(|byte| stored(&vec![byte; 4 << 20])), stored(b""));
    // The copies overlap only if the blocking thread is not the quicker.
    for _ in 0..4 {
        block_on(async {
            let mut ones = File::open(&sources[0]).await.unwrap();
            let mut twos = File::open(&sources[1]).await.unwrap();
            let mut sink = File::create(&target).await.unwrap();
            let mut clone = sink.try_clone().await.unwrap();
            futures::try_join!(copy(&mut ones, &mut sink), copy(&mut twos, &mut clone)).unwrap();
        });
        let bytes = std::fs::read(&target).unwrap();
        assert_eq!(bytes.len(), 8 << 20);
        assert!(!bytes.contains(&0), "there is a hole");
    }
}

#[test]
fn a_source_that_is_emptied_during_a_copy_leaves_as_many_bytes_as_were_counted() {
    let bytes = vec![1; 8 << 20];
    for _ in 0..4 {
        let (source, target) = (stored(&bytes), stored(b""));
        let length = || target.as_file().metadata().unwrap().len();
        let count = block_on(async {
            let mut file = File::open(&source).await.unwrap();
            let mut sink = File::create(&target).await.unwrap();
            let emptying = async {
                while length() == 0 {
                    twoply::time::sleep(Duration::from_micros(50)).await;
                }
                source.as_file().set_len(0)
            };
            futures::try_join!(copy(&mut file, &mut sink), emptying)
                .unwrap()
                .0
        });
        assert_eq!(count, length());
    }
}

#[test]
fn copies_from_clones_of_one_file_share_its_bytes_out() {
    let (source, targets) = (stored(&pattern(1 << 20)), [stored(b""), stored(b"")]);
    block_on(async {
        let mut file = File::open(&source).await.unwrap();
        let mut clone = file.try_clone().await.unwrap();
        let mut first = File::create(&targets[0]).await.unwrap();
        let mut second = File::create(&targets[1]).await.unwrap();
        let counts = join!(copy(&mut file, &mut first), copy(&mut clone, &mut second));
        assert_eq!(counts.0.unwrap() + counts.1.unwrap(), 1 << 20);
    });
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Wine shows a reader a reset as the end of the stream"
)]
fn a_reset_in_the_middle_is_an_error_and_not_the_end() {
    block_on(async {
        let ((mut near, mut far), (mut sink, mut out)) = (pair().await, pair().await);
        let peers = async {
            let (bytes, mut seen) = (pattern(1 << 20), vec![0; 1 << 20]);
            let (sent, received) = join!(near.write_all(&bytes), out.read_exact(&mut seen));
            sent.and(received).unwrap();
            near.set_zero_linger().unwrap();
            drop(near);
        };
        let error = join!(peers, copy(&mut far, &mut sink)).1.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    });
}

#[test]
fn a_wrapper_of_ones_own_sees_every_byte() {
    #[repr(transparent)]
    struct Inverted(File);
    impl AsyncRead for Inverted {
        fn poll_read(
            mut self: Pin<&mut Self>,
            context: &mut Context<'_>,
            room: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            let count = std::task::ready!(Pin::new(&mut self.0).poll_read(context, room))?;
            room[..count].iter_mut().for_each(|byte| *byte = !*byte);
            Poll::Ready(Ok(count))
        }
    }
    let source = stored(&[0; 100_000]);
    block_on(async {
        let mut inverted = Inverted(File::open(&source).await.unwrap());
        assert_same(&through_socket(&mut inverted).await, &[255; 100_000]);
    });
}

#[test]
fn an_endless_copy_lets_other_tasks_run() {
    block_on(async {
        let endless =
            spawn(async { copy(&mut futures::io::repeat(1), &mut futures::io::sink()).await });
        yield_now().await;
        endless.abort();
        assert!(endless.await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_proxy_flushes_as_it_waits_and_passes_on_each_end_by_itself() {
    let (request, reply) = (pattern(1 << 20), pattern(700_000));
    block_on(async {
        let ((mut client, mut front), (back, mut server)) = (pair().await, narrow_pair().await);
        let proxy =
            spawn_fiber(move || copy_bidirectional(&mut front, &mut BufWriter::new(back)).wait());
        client.write_all(b"hello").await.unwrap();
        server.read_exact(&mut [0; 5]).await.unwrap();
        assert_same(
            &join!(send(&client, &request), receive(&server)).1,
            &request,
        );
        assert_same(&join!(send(&server, &reply), receive(&client)).1, &reply);
        assert_eq!(proxy.await.unwrap().unwrap(), ((1 << 20) + 5, 700_000));
    });
}

#[test]
fn many_proxies_on_one_thread_never_mix_their_bytes() {
    block_on(futures::future::join_all((0..8u8).map(|mark| async move {
        let bytes = vec![mark; 600_000];
        let ((client, mut front), (mut back, server)) = (pair().await, narrow_pair().await);
        let (.., forth, back) = join!(
            async { copy_bidirectional(&mut front, &mut back).await.unwrap() },
            send(&client, &bytes),
            send(&server, &bytes),
            receive(&server),
            receive(&client),
        );
        assert_same(&forth, &bytes);
        assert_same(&back, &bytes);
    })));
}
