use std::io::{Read, SeekFrom};
use std::task::Poll;

use futures::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use twoply::block_on;
use twoply::fs::File;

use crate::support::{Scratch, on_each_executor, pattern, poll_once};

/// A file that holds the ten digits, of which `0` was read and the rest were being read when the
/// caller gave up.
async fn with_cancelled_read() -> (Scratch, File) {
    for _ in 0..1000 {
        let scratch = Scratch::holding("0123456789");
        let mut file = scratch.open_to_update().await;
        file.seek(SeekFrom::Start(1)).await.unwrap();
        scratch.evict();
        if poll_once(file.read(&mut [0; 100])).is_pending() {
            return (scratch, file);
        }
    }
    panic!("no read missed the page cache: is the target folder in memory?");
}

async fn rest(file: &mut File) -> String {
    let mut text = String::new();
    file.read_to_string(&mut text).await.unwrap();
    text
}

#[test]
fn smaller_reads_get_the_bytes_of_a_cancelled_one() {
    on_each_executor(async || {
        let (_scratch, mut file) = with_cancelled_read().await;
        let mut pair = [0; 2];
        file.read_exact(&mut pair).await.unwrap();
        assert_eq!(&pair, b"12");
        assert_eq!(rest(&mut file).await, "3456789");
    });
}

#[test]
fn a_cancelled_read_does_not_move_the_cursor() {
    on_each_executor(async || {
        let (_scratch, mut file) = with_cancelled_read().await;
        assert_eq!(file.seek(SeekFrom::Current(1)).await.unwrap(), 2);
        assert_eq!(rest(&mut file).await, "23456789");

        let (scratch, mut file) = with_cancelled_read().await;
        file.write_all(b"x").await.unwrap();
        assert_eq!(rest(&mut file).await, "23456789");
        assert_eq!(scratch.contents(), b"0x23456789");

        let (_scratch, file) = with_cancelled_read().await;
        let mut text = String::new();
        file.into_std()
            .await
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        assert_eq!(text, "123456789");
    });
}

#[test]
fn a_cancelled_read_does_not_hide_a_later_change() {
    on_each_executor(async || {
        let (_scratch, mut file) = with_cancelled_read().await;
        file.read_exact(&mut [0]).await.unwrap();
        file.write_all_at(b"x", 3).await.unwrap();
        file.set_len(6).await.unwrap();
        assert_eq!(rest(&mut file).await, "2x45");
    });
}

#[test]
fn a_reader_that_never_waits_still_gets_every_byte() {
    on_each_executor(async || {
        let contents = pattern(300_000);
        let scratch = Scratch::holding(&contents);
        scratch.evict();
        let (mut file, mut read) = (File::open(&scratch).await.unwrap(), Vec::<u8>::new());
        for length in [9000, 70, 30_000, 500].into_iter().cycle() {
            let mut chunk = vec![0; length];
            match poll_once(file.read(&mut chunk)).map(Result::unwrap) {
                Poll::Ready(0) => break,
                Poll::Ready(count) => read.extend(&chunk[..count]),
                Poll::Pending => twoply::task::yield_now().await,
            }
        }
        assert!(read == contents);
    });
}

#[test]
fn retrying_a_cancelled_write_does_not_repeat_it() {
    block_on(async {
        let (scratch, contents) = (Scratch::missing(), pattern(200));
        let mut file = File::create(&scratch).await.unwrap();
        for record in contents.chunks(10) {
            if poll_once(file.write_all(record)).is_pending() {
                file.write_all(record).await.unwrap();
            }
        }
        assert_eq!(scratch.contents(), contents);
    });
}

#[test]
fn a_cancelled_write_is_not_mistaken_for_the_next() {
    block_on(async {
        let scratch = Scratch::missing();
        let mut file = File::create(&scratch).await.unwrap();
        for _ in 0..20 {
            let _ = poll_once(file.write(b"old"));
            file.write_all(b"newer").await.unwrap();
        }
        assert_eq!(scratch.contents(), b"oldnewer".repeat(20));
    });
}

#[test]
fn a_record_in_pieces_stays_whole_after_a_cancelled_one_that_starts_alike() {
    let cases: [(&[&str], &str); 3] = [
        (&["job ", "2", " done;"], "job 1 began;job 2 done;"),
        (&["j", "ob", " 1 ", "ended;"], "job 1 began;job 1 ended;"),
        (&["job ", "1 began;", "next;"], "job 1 began;next;"),
    ];
    crate::common::isolated(|| {
        for (pieces, expected) in cases {
            for cancels_again in [false, true] {
                let (scratch, old) = (Scratch::missing(), b"job 1 began;".to_vec());
                block_on(async {
                    let mut file = File::create(&scratch).await.unwrap();
                    let gate = crate::support::stall_blocking_threads();
                    assert!(poll_once(file.write(&old)).is_pending());
                    drop(gate);
                    for piece in pieces.iter().map(|piece| piece.as_bytes()) {
                        file.flush().await.unwrap();
                        let early = cancels_again.then(|| poll_once(file.write(piece)));
                        if early.is_none_or(|poll| poll.is_pending()) {
                            file.write_all(piece).await.unwrap();
                        }
                    }
                });
                assert_eq!(String::from_utf8(scratch.contents()).unwrap(), expected);
            }
        }
    });
}

#[test]
fn a_piece_is_not_written_again_once_the_cursor_or_the_length_has_been_used() {
    crate::common::isolated(|| {
        for (step, expected) in ["job 1;X1234567", "job 1;01X34567", "job 1;X"]
            .into_iter()
            .enumerate()
        {
            let (scratch, old) = (Scratch::holding("......01234567"), b"job 1;".to_vec());
            block_on(async {
                let mut file = scratch.open_to_update().await;
                let gate = crate::support::stall_blocking_threads();
                assert!(poll_once(file.write(&old)).is_pending());
                drop(gate);
                file.write_all(b"job ").await.unwrap();
                match step {
                    0 => assert_eq!(file.stream_position().await.unwrap(), 6),
                    1 => file.read_exact(&mut [0; 2]).await.unwrap(),
                    _ => file.set_len(6).await.unwrap(),
                }
                file.write_all(b"X").await.unwrap();
            });
            assert_eq!(String::from_utf8(scratch.contents()).unwrap(), expected);
        }
    });
}

#[test]
fn a_cancelled_change_never_lands_on_an_acknowledged_write() {
    block_on(async {
        let (scratch, old) = (Scratch::missing(), vec![b'-'; 100_000]);
        let mut file = File::create_new(&scratch).await.unwrap();
        for _ in 0..100 {
            file.seek(SeekFrom::Start(0)).await.unwrap();
            let _ = poll_once(file.write(&old));
            for _ in 0..4 {
                let _ = poll_once(file.write_at(&old, 0));
                let _ = poll_once(file.set_len(0));
            }
            file.write_all_at(b"kept", 0).await.unwrap();
            file.flush().await.unwrap();
            twoply::spawn_blocking(std::thread::yield_now)
                .await
                .unwrap();
            assert!(scratch.contents().starts_with(b"kept"));
        }
    });
}

#[test]
fn a_seek_after_a_cancelled_seek_wins() {
    block_on(async {
        let scratch = Scratch::holding("0123456789");
        let mut file = File::open(&scratch).await.unwrap();
        for _ in 0..20 {
            let _ = poll_once(file.seek(SeekFrom::End(0)));
            assert_eq!(file.seek(SeekFrom::Start(7)).await.unwrap(), 7);
            assert_eq!(rest(&mut file).await, "789");
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn cancelled_operations_leak_no_descriptor() {
    let scratch = Scratch::holding(pattern(100_000));
    block_on(async {
        for _ in 0..100 {
            let _ = poll_once(scratch.open_to_update());
            let _ = poll_once(twoply::fs::read(&scratch));
            let mut file = scratch.open_to_update().await;
            assert!(scratch.descriptors() > 0);
            scratch.evict();
            let _ = poll_once(file.read_at(&mut [0; 100], 50_000));
            let _ = poll_once(file.read(&mut [0; 100]));
        }
        scratch.closed().await;
    });
}
