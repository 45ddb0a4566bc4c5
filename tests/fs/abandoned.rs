//! A call that was given up leaves no stale answer for the next, and keeps the meaning it had.

use std::io::SeekFrom;
use std::pin::pin;

use futures::io::BufWriter;
use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use twoply::{Awaitable, block_on, fs};

use crate::common::isolated;
use crate::support::{Scratch, poll_once, stall_blocking_threads};

#[test]
fn a_seek_to_the_end_counts_what_was_written_after_an_abandoned_one() {
    isolated(|| {
        let scratch = Scratch::holding("head;");
        block_on(async {
            let mut file = scratch.open_to_update().await;
            let gate = stall_blocking_threads();
            assert!(poll_once(file.write_all_at(b"head;", 0)).is_pending());
            assert!(poll_once(file.seek(SeekFrom::End(0))).is_pending());
            drop(gate);
            file.write_all_at(b"body;", 5).await.unwrap();
            assert_eq!(file.seek(SeekFrom::End(0)).await.unwrap(), 10);
            file.write_all(b"tail").await.unwrap();
        });
        assert_eq!(scratch.contents(), b"head;body;tail");
    });
}

#[test]
fn a_read_sees_what_another_thread_wrote_after_an_abandoned_one() {
    let scratch = Scratch::holding([b'o'; 8192]);
    block_on(async {
        let (mut file, mut bytes) = (scratch.open_to_update().await, [0; 4]);
        scratch.evict();
        let _ = poll_once(file.read(&mut bytes));
        twoply::time::sleep(std::time::Duration::from_millis(20)).await;
        std::thread::scope(|threads| {
            threads.spawn(|| fs::write(&scratch, [b'n'; 8192]).wait().unwrap());
        });
        file.read_exact(&mut bytes).await.unwrap();
        assert_eq!(&bytes, b"nnnn");
    });
}

#[test]
fn an_async_buffer_whose_flush_was_abandoned_writes_its_bytes_once() {
    isolated(|| {
        let scratch = Scratch::holding("");
        block_on(async {
            let mut writer = BufWriter::new(scratch.open_to_update().await);
            writer.write_all(b"one;").await.unwrap();
            let gate = stall_blocking_threads();
            assert!(poll_once(writer.flush()).is_pending());
            drop(gate);
            writer.write_all(b"two;").await.unwrap();
            writer.flush().await.unwrap();
        });
        assert_eq!(scratch.contents(), b"one;two;");
    });
}

#[test]
fn many_files_close_after_cancelled_syncs_though_threads_are_few() {
    isolated(|| {
        twoply::task::set_max_blocking_threads(2);
        let scratches = Vec::from_iter((0..20).map(|_| Scratch::holding("")));
        let close = async |scratch: &Scratch| {
            let file = scratch.open_to_update().await;
            file.write_all_at(b"kept", 0).await.unwrap();
            let _ = poll_once(file.sync_all());
            file.close().await.unwrap();
            #[cfg(target_os = "linux")]
            assert_eq!(scratch.descriptors(), 0);
        };
        block_on(futures::future::join_all(scratches.iter().map(close)));
    });
}

#[test]
fn a_relative_path_starts_from_the_folder_in_which_it_was_given() {
    isolated(|| {
        let (meant, other) = (Scratch::missing(), Scratch::holding("precious"));
        let enter = |it: &Scratch| std::env::set_current_dir(it.as_ref().parent().unwrap());
        enter(&meant).unwrap();
        let _gate = stall_blocking_threads();
        block_on(async {
            assert!(poll_once(fs::write("file", "new")).is_pending());
            enter(&other).unwrap();
        });
        assert_eq!(meant.contents(), b"new");
        assert_eq!(other.contents(), b"precious");
    });
}

#[cfg(any(target_os = "linux", windows))]
#[test]
fn leaving_the_folder_as_a_thread_takes_the_change_does_not_redirect_it() {
    isolated(|| {
        let (meant, other) = (Scratch::missing(), Scratch::holding("precious"));
        let enter = |it: &Scratch| std::env::set_current_dir(it.as_ref().parent().unwrap());
        let is_slow = std::env::var_os("TWOPLY_TEST_RUNNER").is_some() || cfg!(windows);
        block_on(async {
            for round in 0..if is_slow { 50 } else { 4000 } {
                std::fs::write(&meant, "").unwrap();
                enter(&meant).unwrap();
                let mut removal = pin!(futures::future::maybe_done(fs::remove_file("file")));
                let _ = poll_once(&mut removal);
                (0..round % 200 * 4).for_each(|_| std::hint::spin_loop());
                enter(&other).unwrap();
                removal.as_mut().await;
                assert_eq!(other.contents(), b"precious");
                removal.take_output().unwrap().unwrap();
            }
        });
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_relative_path_follows_its_folder_through_a_rename_though_the_process_leaves() {
    use std::env::set_current_dir;
    isolated(|| {
        let root = Scratch::missing();
        let path = |rest: &str| root.as_ref().join(rest);
        std::fs::create_dir_all(path("current")).unwrap();
        set_current_dir(path("current")).unwrap();
        let _gate = stall_blocking_threads();
        let rotate = |to| {
            assert!(poll_once(fs::rename(path("current"), path(to))).is_pending());
            assert!(poll_once(fs::create_dir(path("current"))).is_pending());
        };
        block_on(async {
            rotate("old");
            assert!(poll_once(fs::write("log", "kept")).is_pending());
        });
        assert_eq!(std::fs::read(path("old/log")).unwrap(), b"kept");

        set_current_dir(path("current")).unwrap();
        let mut write = pin!(fs::write("log", "moved"));
        block_on(async {
            rotate("older");
            assert!(poll_once(&mut write).is_pending());
            set_current_dir(path("old")).unwrap();
        });
        block_on(write).unwrap();
        assert_eq!(std::fs::read(path("older/log")).unwrap(), b"moved");
        assert_eq!(std::fs::read(path("old/log")).unwrap(), b"kept");
        assert!(!path("current/log").exists());
    });
}

#[cfg(unix)]
#[test]
fn an_empty_path_is_not_the_working_folder_and_a_tree_can_be_removed_from_inside() {
    isolated(|| {
        let root = Scratch::missing();
        let inner = root.as_ref().join("inner");
        std::fs::create_dir_all(&inner).unwrap();
        std::env::set_current_dir(&inner).unwrap();
        fs::remove_dir_all("").wait().unwrap_err();
        assert!(inner.exists());
        fs::remove_dir_all("./../../file").wait().unwrap();
        assert!(!root.as_ref().exists());
    });
}

#[cfg(unix)]
#[test]
fn a_change_by_a_roundabout_path_comes_before_a_call_by_the_plain_one() {
    let root = Scratch::missing();
    let path = |rest: &str| root.as_ref().join(rest);
    std::fs::create_dir(&root).unwrap();
    std::os::unix::fs::symlink("tree", path("link")).unwrap();
    block_on(async {
        for round in 0..30 {
            let _ = poll_once(fs::create_dir_all(path(&format!("x{round}/../y{round}"))));
            fs::write(path(&format!("y{round}/file")), "")
                .await
                .unwrap();

            std::fs::create_dir_all(path("tree/branch")).unwrap();
            std::fs::write(path("tree/leaf"), "").unwrap();
            let mut removal = Box::pin(fs::remove_dir_all(path(
                ["link/", "tree/branch/.."][round % 2],
            )));
            let is_done = poll_once(&mut removal).is_ready();
            let seen = fs::try_exists(path("tree/leaf")).await.unwrap();
            if !is_done {
                let _ = removal.await;
            }
            assert_eq!(seen, path("tree/leaf").exists());
        }
    });
}
