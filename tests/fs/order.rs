//! What waits for a change that is under way, and what does not.

use std::io::SeekFrom;
use std::pin::pin;
#[cfg(unix)]
use std::time::Duration;

use futures::future::{LocalBoxFuture, join_all, try_join_all};
use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt};
use twoply::fs::{self, File};
use twoply::task::yield_now;
#[cfg(unix)]
use twoply::time::timeout;
use twoply::{Awaitable, Executor, block_on, spawn};

use crate::common::isolated;
use crate::support::{Scratch, pattern, poll_once, stall_blocking_threads};

#[test]
fn block_on_and_an_executor_finish_changes_though_no_thread_is_free() {
    isolated(|| {
        let (scratch, _gate) = (Scratch::missing(), stall_blocking_threads());
        block_on(async { assert!(poll_once(fs::write(&scratch, "one")).is_pending()) });
        assert_eq!(scratch.contents(), b"one");

        let executor = Executor::new();
        executor.block_on(async { assert!(poll_once(fs::write(&scratch, "two")).is_pending()) });
        assert_eq!(scratch.contents(), b"two");
        let path = scratch.as_ref().to_owned();
        executor.spawn(fs::write(path, "three"));
        executor.tick();
        assert_eq!(scratch.contents(), b"two");
        drop(executor);
        assert_eq!(scratch.contents(), b"three");
    });
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(twoply_valgrind, ignore = "valgrind may refuse reads in place")]
fn a_change_holds_up_calls_on_its_own_file_only() {
    isolated(|| {
        let (changed, other) = (Scratch::holding("old"), Scratch::holding("other"));
        block_on(async {
            let (writer, reader) = (
                changed.open_to_update().await,
                changed.open_to_update().await,
            );
            let (unrelated, mut bytes) = (other.open_to_update().await, [0; 3]);
            let gate = stall_blocking_threads();
            let reads_in_place = poll_once(unrelated.read_at(&mut bytes, 0)).is_ready();
            let mut write = pin!(writer.write_all_at(b"new", 0));
            assert!(poll_once(&mut write).is_pending());

            assert_eq!(
                poll_once(unrelated.read_at(&mut bytes, 0)).is_ready(),
                reads_in_place
            );
            let waited = timeout(Duration::from_millis(5), reader.read_at(&mut bytes, 0));
            waited.await.unwrap_err();
            drop(gate);
            reader.read_exact_at(&mut bytes, 0).await.unwrap();
            assert_eq!(&bytes, b"new");
        });
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_by_path_that_began_alone_holds_up_calls_on_its_own_file_only() {
    use std::os::fd::AsRawFd;

    isolated(|| {
        let (changed, other) = (Scratch::holding("old"), Scratch::holding("other"));
        // A lease makes an open for writing wait, and shows when one does.
        let leased = std::fs::File::open(&changed).unwrap();
        // SAFETY: neither call takes a pointer, and no handler is installed.
        let lease = |command, kind: libc::c_int| unsafe {
            libc::signal(libc::SIGIO, libc::SIG_IGN);
            libc::fcntl(leased.as_raw_fd(), command, kind)
        };
        if lease(libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return eprintln!("skipped: this file system has no leases");
        }
        block_on(async {
            let reader = File::open(&changed).await.unwrap();
            assert!(poll_once(fs::write(&changed, "new")).is_pending());
            while lease(libc::F_GETLEASE, 0) == libc::F_RDLCK {
                std::thread::yield_now();
            }
            assert_eq!(fs::read(&other).await.unwrap(), b"other");
            let mut bytes = [0; 3];
            let waited = timeout(Duration::from_millis(5), reader.read_at(&mut bytes, 0));
            waited.await.unwrap_err();
            lease(libc::F_SETLEASE, libc::F_UNLCK);
            reader.read_exact_at(&mut bytes, 0).await.unwrap();
            assert_eq!(&bytes, b"new");
        });
    });
}

#[test]
fn a_name_leads_where_a_rename_that_is_still_waiting_will_make_it() {
    isolated(|| {
        let (old, new) = (Scratch::holding(""), Scratch::missing());
        block_on(async {
            let (file, gate) = (old.open_to_update().await, stall_blocking_threads());
            let mut writes = Box::pin(join_all((0..500).map(|at| file.write_at(b"x", at))));
            assert!(poll_once(&mut writes).is_pending());
            assert!(poll_once(fs::rename(&old, &new)).is_pending());
            drop(gate);
            assert_eq!(fs::read(&new).await.unwrap(), [b'x'; 500]);
        });
    });
}

#[test]
fn a_write_that_was_pending_is_written_once_beside_a_read_in_another_task() {
    let scratch = Scratch::missing();
    block_on(async {
        for _ in 0..50 {
            std::fs::write(&scratch, "").unwrap();
            let file = File::options().read(true).append(true).open(&scratch);
            let (mut reader, mut writer) = file.await.unwrap().split();
            let writing = spawn(async move { writer.write_all(b"once").await });
            let reading = spawn(async move { reader.read(&mut [0; 8]).await });
            writing.await.unwrap().unwrap();
            reading.await.unwrap().unwrap();
            assert_eq!(scratch.contents(), b"once");
        }
    });
}

#[test]
fn a_resumed_write_is_there_though_the_file_was_cut_meanwhile() {
    block_on(async {
        for appends in [false, true].into_iter().take(1 + usize::from(cfg!(unix))) {
            let scratch = Scratch::holding("");
            let file = File::options().write(true).append(appends).open(&scratch);
            let mut file = file.await.unwrap();
            while poll_once(file.write(b"record")).is_ready() {
                file.set_len(0).await.unwrap();
                file.seek(SeekFrom::Start(0)).await.unwrap();
            }
            file.set_len(2).await.unwrap();
            file.write_all(b"record").await.unwrap();
            assert_eq!(scratch.contents(), b"record");
        }
    });
}

#[test]
fn an_endless_writer_does_not_starve_a_reader() {
    let scratch = Scratch::holding(pattern(1000));
    block_on(async {
        for _ in 0..4 {
            let file = scratch.open_to_update().await;
            spawn(async move { while file.write_all_at(&[0], 0).await.is_ok() {} });
        }
        yield_now().await;
        let (mut file, mut bytes) = (File::open(&scratch).await.unwrap(), Vec::new());
        file.read_to_end(&mut bytes).await.unwrap();
        assert!(bytes == pattern(1000));
    });
}

#[test]
fn a_path_that_is_passed_by_value_lasts_until_its_call_is_done() {
    let guard = || tempfile::NamedTempFile::new().unwrap().into_temp_path();
    File::open(guard()).wait().unwrap();
    File::options().write(true).open(guard()).wait().unwrap();
    fs::read(guard()).wait().unwrap();
    fs::metadata(guard()).wait().unwrap();
    fs::copy(guard(), guard()).wait().unwrap();
    fs::remove_file(guard()).wait().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(twoply_tsan, ignore = "it forbids threads after a fork")]
fn a_forked_child_has_threads_and_an_order_of_its_own() {
    // qemu cannot start a thread in a child of a process that had several.
    if std::env::var_os("TWOPLY_TEST_RUNNER").is_some() {
        return;
    }
    isolated(|| {
        let (scratch, gate) = (Scratch::missing(), stall_blocking_threads());
        assert!(poll_once(fs::write(&scratch, "parent")).is_pending());
        let mut status = -1;
        // SAFETY: the child leaves by `_exit`, and the pointer is to a local.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                let written = fs::write(&scratch, "child").wait();
                libc::_exit(written.is_err().into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!((status, &*scratch.contents()), (0, &b"child"[..]));
        drop(gate);
        assert_eq!(fs::read(&scratch).wait().unwrap(), b"parent");
    });
}

/// Starts `changes` while no thread is free, so that their paths are followed in one trip.
async fn together<const N: usize>(changes: [LocalBoxFuture<'_, std::io::Result<()>>; N]) {
    let (gate, mut all) = (stall_blocking_threads(), pin!(try_join_all(changes)));
    assert!(poll_once(&mut all).is_pending());
    drop(gate);
    all.await.unwrap();
}

#[test]
fn changes_that_wait_together_see_their_folder_replaced_by_one_of_them() {
    isolated(|| {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        std::fs::create_dir_all(at("current/inner")).unwrap();
        block_on(together([
            fs::write(at("current/inner/early"), "").boxed_local(),
            fs::rename(at("current"), at("last")).boxed_local(),
            fs::create_dir_all(at("current/inner")).boxed_local(),
            fs::write(at("current/inner/late"), "").boxed_local(),
        ]));
        assert!(at("last/inner/early").exists());
        assert!(at("current/inner/late").exists());
    });
}

#[cfg(unix)]
#[test]
fn changes_see_a_folder_that_std_replaced_since_the_last_went_through_it() {
    isolated(|| {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        std::fs::create_dir(at("alias")).unwrap();
        block_on(together([
            fs::write(at("alias/one"), "").boxed_local(),
            fs::write(at("alias/two"), "").boxed_local(),
        ]));
        std::fs::rename(at("alias"), at("old")).unwrap();
        std::fs::create_dir(at("real")).unwrap();
        std::os::unix::fs::symlink("real", at("alias")).unwrap();
        block_on(together([
            fs::write(at("real/file"), "first").boxed_local(),
            fs::remove_file(at("real/file")).boxed_local(),
            fs::write(at("alias/file"), "second").boxed_local(),
        ]));
        assert_eq!(std::fs::read(at("real/file")).unwrap(), b"second");
    });
}

#[cfg(unix)]
#[test]
fn changes_that_wait_together_see_what_a_link_leads_to_replaced() {
    isolated(|| {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        for folder in ["current/inner", "next", "real"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink("current", at("link")).unwrap();
        std::os::unix::fs::symlink("../real", at("next/inner")).unwrap();
        block_on(together([
            fs::write(at("link/inner/early"), "").boxed_local(),
            fs::rename(at("current"), at("last")).boxed_local(),
            fs::rename(at("next"), at("current")).boxed_local(),
            fs::write(at("link/inner/file"), "first").boxed_local(),
            fs::remove_file(at("link/inner/file")).boxed_local(),
            fs::write(at("real/file"), "second").boxed_local(),
        ]));
        assert_eq!(std::fs::read(at("real/file")).unwrap(), b"second");
    });
}
