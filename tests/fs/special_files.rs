use std::io::{ErrorKind, Read, SeekFrom, Write};
use std::time::Duration;

use futures::future::join;
use futures::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use twoply::fs::{self, File};
use twoply::io::SyncIo;
use twoply::time::timeout;
use twoply::{Awaitable, block_on};

use crate::support::{Scratch, fifo, on_each_executor, pattern, poll_once};

async fn both_ends(fifo: &Scratch) -> (File, File) {
    let (reader, writer) = join(File::open(fifo), File::create(fifo)).await;
    (reader.unwrap(), writer.unwrap())
}

#[test]
fn one_thread_can_serve_both_ends_of_a_fifo() {
    let (fifo, contents) = (fifo(), pattern(300_000));
    on_each_executor(async || {
        let (read, written) = join(fs::read(&fifo), fs::write(&fifo, &contents)).await;
        written.unwrap();
        assert!(read.unwrap() == contents);

        let ((mut reader, mut writer), mut read) = (both_ends(&fifo).await, Vec::new());
        let writing = async {
            writer.write_all(&contents).await.unwrap();
            writer.close().await.unwrap();
        };
        join(reader.read_to_end(&mut read), writing)
            .await
            .0
            .unwrap();
        assert!(read == contents);
    });
}

#[test]
fn a_timed_out_read_of_a_fifo_loses_no_byte() {
    let fifo = fifo();
    block_on(async {
        let (mut reader, mut writer) = both_ends(&fifo).await;
        let brief = Duration::from_millis(2);
        timeout(brief, reader.read(&mut [0; 100]))
            .await
            .unwrap_err();
        writer.write_all(b"abc").await.unwrap();
        writer.close().await.unwrap();
        let (mut first, mut rest) = ([0], String::new());
        reader.read_exact(&mut first).await.unwrap();
        reader.read_to_string(&mut rest).await.unwrap();
        assert_eq!((&first, &*rest), (b"a", "bc"));
    });
}

#[test]
fn a_fifo_has_no_positions() {
    let fifo = fifo();
    block_on(async {
        let (mut reader, writer) = both_ends(&fifo).await;
        let errors = [
            reader.seek(SeekFrom::Start(0)).await.unwrap_err(),
            reader.read_at(&mut [0], 0).await.unwrap_err(),
            writer.write_at(b"x", 0).await.unwrap_err(),
        ];
        assert_eq!(
            errors.map(|error| error.kind()),
            [ErrorKind::NotSeekable; 3]
        );

        assert!(poll_once(reader.read(&mut [0])).is_pending());
        reader.into_std().await.unwrap();
    });
}

#[test]
fn writing_to_a_fifo_that_nobody_reads_is_an_error() {
    let fifo = fifo();
    block_on(async {
        let (reader, mut writer) = both_ends(&fifo).await;
        drop(reader);
        // A child that another test is starting may hold the read end for a moment.
        let error = writer.write_all(&[0; 1 << 20]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_waiting_read_of_a_fifo_does_not_hold_up_a_write() {
    let fifo = fifo();
    on_each_executor(async || {
        let (mut file, mut byte) = (fifo.open_to_update().await, [0]);
        assert!(poll_once(file.read(&mut byte)).is_pending());
        file.write_all(b"x").await.unwrap();
        file.read_exact(&mut byte).await.unwrap();
        assert_eq!(&byte, b"x");
    });
}

#[test]
fn a_synchronous_write_to_a_fifo_keeps_what_was_read_ahead() {
    let fifo = fifo();
    let mut file = SyncIo::new(fifo.open_to_update().wait());
    let mut read = [0; 3];
    file.write_all(b"ab").unwrap();
    file.read_exact(&mut read[..1]).unwrap();
    file.write_all(b"c").unwrap();
    file.read_exact(&mut read[1..]).unwrap();
    assert_eq!(&read, b"abc");
}

#[cfg(target_os = "linux")]
#[test]
fn files_that_misstate_their_size_are_read_whole() {
    on_each_executor(async || {
        for path in ["/proc/version", "/proc/filesystems", "/dev/null"] {
            let expected = std::fs::read(path).unwrap();
            assert_eq!(fs::read(path).await.unwrap(), expected);
            let (mut file, mut read) = (File::open(path).await.unwrap(), Vec::new());
            file.read_to_end(&mut read).await.unwrap();
            assert_eq!(read, expected);
        }
    });
}
