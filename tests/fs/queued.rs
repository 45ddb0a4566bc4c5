//! Changes that wait together for a thread, which takes them all in one trip.

use std::io::SeekFrom;

use futures::future::{join, join_all};
use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use twoply::fs::{self, File};
use twoply::task::yield_now;
use twoply::{block_on, spawn};

use crate::common::isolated;
use crate::support::{Scratch, pattern, poll_once, stall_blocking_threads};

/// Starts every call in order while no thread is free.
fn queue<F: Future>(calls: impl IntoIterator<Item = F>) -> Vec<std::pin::Pin<Box<F>>> {
    let mut calls = Vec::from_iter(calls.into_iter().map(Box::pin));
    assert!(calls.iter_mut().all(|call| poll_once(call).is_pending()));
    calls
}

#[test]
fn writes_that_adjoin_overlap_or_are_withdrawn_leave_what_they_would_singly() {
    isolated(|| {
        let (scratch, bytes) = (Scratch::holding([0; 400]), pattern(1000));
        block_on(async {
            let (file, gate) = (scratch.open_to_update().await, stall_blocking_threads());
            let piece =
                |number: usize| (&bytes[number * 7..][..10], number % 40 * 10 + number / 40);
            let write = |(piece, at)| file.write_at(piece, at as u64);
            let writes = queue((0..78).map(piece).map(write));
            let (mut kept, mut expected) = (Vec::new(), [0; 400]);
            for (number, write) in writes.into_iter().enumerate() {
                if number % 23 != 5 {
                    let (piece, at) = piece(number);
                    expected[at..][..10].copy_from_slice(piece);
                    kept.push(write);
                }
            }
            drop(gate);
            assert!(join_all(kept).await.iter().all(|it| matches!(it, Ok(10))));
            assert_eq!(scratch.contents(), expected);
        });
    });
}

#[test]
fn a_write_through_a_read_only_handle_fails_though_its_neighbours_do_not() {
    isolated(|| {
        let scratch = Scratch::holding("...");
        block_on(async {
            let (writer, reader) = join(scratch.open_to_update(), File::open(&scratch)).await;
            let (reader, gate) = (reader.unwrap(), stall_blocking_threads());
            let files = [&writer, &reader, &writer].into_iter().zip(0..);
            let writes = queue(files.map(|(file, at)| file.write_all_at(b"x", at)));
            drop(gate);
            let successes = Vec::from_iter(join_all(writes).await.iter().map(Result::is_ok));
            assert_eq!(successes, [true, false, true]);
            assert_eq!(scratch.contents(), b"x.x");
        });
    });
}

#[test]
fn a_change_by_path_comes_between_the_writes_around_it() {
    isolated(|| {
        let (scratch, copy) = (Scratch::holding("..."), Scratch::missing());
        block_on(async {
            let (file, gate) = (scratch.open_to_update().await, stall_blocking_threads());
            let before = queue([file.write_all_at(b"a", 0)]);
            assert!(poll_once(fs::copy(&scratch, &copy)).is_pending());
            let after = queue([file.write_all_at(b"b", 1), file.write_all_at(b"c", 2)]);
            drop(gate);
            assert_eq!(fs::read(&scratch).await.unwrap(), b"abc");
            assert_eq!(copy.contents(), b"a..");
            drop((before, after));
        });
    });
}

#[test]
fn endless_writers_starve_neither_calls_by_path_nor_other_work() {
    isolated(|| {
        twoply::task::set_max_blocking_threads(1);
        let (scratch, copy) = (Scratch::holding([0; 64]), Scratch::missing());
        block_on(async {
            for at in 0..64 {
                let file = scratch.open_to_update().await;
                spawn(async move { while file.write_all_at(&[1], at).await.is_ok() {} });
            }
            yield_now().await;
            for _ in 0..20 {
                twoply::spawn_blocking(|| ()).await.unwrap();
                assert_eq!(fs::read(&scratch).await.unwrap(), [1; 64]);
                fs::copy(&scratch, &copy).await.unwrap();
            }
        });
    });
}

#[test]
fn block_on_finishes_the_writes_to_many_files_though_no_thread_is_free() {
    isolated(|| {
        let scratches = [(); 40].map(|()| Scratch::holding(""));
        let _gate = block_on(async {
            let mut files = join_all(scratches.iter().map(Scratch::open_to_update)).await;
            let gate = stall_blocking_threads();
            drop(queue(files.iter_mut().map(|file| file.write(b"done"))));
            gate
        });
        assert!(scratches.iter().all(|it| it.contents() == b"done"));
    });
}

#[test]
fn a_resumed_write_stays_where_it_was_though_the_cursor_has_moved_on() {
    isolated(|| {
        for uses_clone in [false, true] {
            let scratch = Scratch::holding("0123456789");
            block_on(async {
                let (mut file, gate) = (scratch.open_to_update().await, stall_blocking_threads());
                assert!(poll_once(file.write(b"abc")).is_pending());
                drop(gate);
                if uses_clone {
                    let mut clone = file.try_clone().await.unwrap();
                    clone.seek(SeekFrom::Start(5)).await.unwrap();
                } else {
                    file.read_exact(&mut [0; 2]).await.unwrap();
                }
                file.write_all_at(b"__", 0).await.unwrap();
                file.write_all(b"abc").await.unwrap();
            });
            assert_eq!(scratch.contents(), b"abc3456789");
        }
    });
}
