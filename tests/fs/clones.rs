//! `try_clone`: two files, one cursor.

use std::io::SeekFrom;

use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, join};

use crate::support::{Scratch, on_each_executor, pattern, poll_once};

#[test]
fn clones_that_write_the_same_bytes_at_once_both_write_them() {
    on_each_executor(async || {
        let scratch = Scratch::holding("");
        let mut file = scratch.open_to_update().await;
        let mut clone = file.try_clone().await.unwrap();
        let (first, second) = join!(file.write_all(b"ab"), clone.write_all(b"ab"));
        first.and(second).unwrap();
        file.close().await.unwrap();
        clone.write_all(b"!").await.unwrap();
        assert_eq!(scratch.contents(), b"abab!");
    });
}

#[test]
fn a_seek_comes_after_a_clone_s_write_that_has_started() {
    on_each_executor(async || {
        let (scratch, bytes) = (Scratch::holding(""), pattern(500_000));
        let mut file = scratch.open_to_update().await;
        let mut clone = file.try_clone().await.unwrap();
        let _ = poll_once(file.write(&bytes));
        assert_eq!(clone.seek(SeekFrom::Current(-1)).await.unwrap(), 499_999);
        assert!(scratch.contents() == bytes);
    });
}

#[test]
fn an_abandoned_read_goes_on_from_where_a_clone_has_left_the_cursor() {
    on_each_executor(async || {
        let bytes = pattern(8 << 20);
        let scratch = Scratch::holding(&bytes);
        let mut file = scratch.open_to_update().await;
        let mut clone = file.try_clone().await.unwrap();
        let mut got = [0; 8];
        // A quick disk may answer before the first poll has ended.
        for _ in 0..50 {
            scratch.evict();
            if poll_once(file.read(&mut got)).is_pending() {
                break;
            }
        }
        // That is too far off for the first read to have brought it into the cache.
        let far = 7 << 20;
        clone.seek(SeekFrom::Start(far as u64)).await.unwrap();
        scratch.evict();
        file.read_exact(&mut got).await.unwrap();
        assert_eq!(got, bytes[far..][..8]);
        clone.read_exact(&mut got).await.unwrap();
        assert_eq!(got, bytes[far + 8..][..8]);
    });
}

#[test]
#[cfg(unix)]
fn a_clone_of_a_fifo_misses_no_byte() {
    let scratch = crate::support::fifo();
    let path = scratch.as_ref().to_owned();
    let writer = std::thread::spawn(|| std::fs::write(path, "hello"));
    twoply::block_on(async {
        let file = twoply::fs::File::open(&scratch).await.unwrap();
        let (mut clone, mut text) = (file.try_clone().await.unwrap(), String::new());
        drop(file);
        clone.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "hello");
    });
    writer.join().unwrap().unwrap();
}
