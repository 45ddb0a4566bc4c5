//! No thread for each child, and no zombie, by each way of hearing of an exit.

use std::os::unix::process::ExitStatusExt;

use futures::future::join_all;
use twoply::time::{sleep, timeout};

use crate::common::{child_command, isolated};
use crate::support::*;

/// Runs a test in a process of its own, with descriptors for exits allowed, and then refused.
fn both_ways(test: impl FnOnce()) {
    let mut command = child_command(test);
    for backend in ["", "readiness"] {
        let output = command.env("TWOPLY_IO", backend).output().unwrap();
        assert!(output.status.success(), "{backend}: {output:?}");
    }
}

#[test]
fn a_dropped_child_is_reaped_with_no_executor_running() {
    both_ways(|| {
        for kills in [false, true, false] {
            let mut child = shell("read line").kill_on_drop(kills).spawn().unwrap();
            let (id, input) = (child.id().unwrap(), child.stdin.take());
            assert!(run(async { timeout(MOMENT, child.wait_with_output()).await }).is_err());
            if !kills {
                std::thread::sleep(MOMENT);
                assert!(exists(id));
                drop(input);
            }
            eventually(|| !exists(id));
        }
    });
}

#[test]
fn a_crowd_of_children_on_two_threads_takes_no_thread_each() {
    let crowd = async || {
        let start = |code| shell(&format!("read line; exit {code}")).spawn().unwrap();
        let mut children = Vec::from_iter((0..30).map(start));
        let inputs = Vec::from_iter(children.iter_mut().map(|it| it.stdin.take()));
        let release = async {
            sleep(MOMENT).await;
            if let Ok(threads) = std::fs::read_dir("/proc/self/task") {
                assert!(threads.count() < 15);
            }
            drop(inputs);
        };
        let (statuses, ()) =
            futures::join!(join_all(children.iter_mut().map(|it| it.wait())), release);
        let codes = statuses.into_iter().map(|it| it.unwrap().code().unwrap());
        assert!(codes.eq(0..30));
    };
    both_ways(|| {
        let other = std::thread::spawn(move || run(crowd()));
        run(crowd());
        other.join().unwrap();
    });
}

#[test]
fn a_child_is_awaited_with_no_descriptor_to_spare() {
    isolated(|| {
        let mut child = shell("read line; exit 3").spawn().unwrap();
        let mut input = child.stdin.take();
        let _all = take_all_descriptors();
        run(async {
            let mut wait = std::pin::pin!(child.wait());
            assert!(timeout(MOMENT, &mut wait).await.is_err());
            input = None;
            assert_eq!(wait.await.unwrap().code(), Some(3));
        });
    });
}

#[test]
fn a_childs_input_closes_with_no_descriptor_to_spare() {
    isolated(|| {
        let mut child = shell("read line; exit 3").spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let _all = take_all_descriptors();
        run(async {
            futures::AsyncWriteExt::close(&mut input).await.unwrap();
            assert_eq!(child.wait().await.unwrap().code(), Some(3));
        });
    });
}

#[test]
fn a_kill_is_by_sigkill() {
    let mut child = shell("read line").spawn().unwrap();
    child.start_kill().unwrap();
    assert_eq!(run(child.wait()).unwrap().signal(), Some(libc::SIGKILL));
}

#[test]
fn the_settings_of_unix_reach_the_child() {
    let mut command = shell("read line; umask");
    // SAFETY: `umask` may be called after a fork.
    unsafe {
        command.pre_exec(|| {
            libc::umask(0o027);
            Ok(())
        })
    };
    command
        .process_group(0)
        .stdout(std::process::Stdio::piped());
    let child = command.spawn().unwrap();
    let id = child.id().unwrap() as libc::pid_t;
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::getpgid(id) }, id);
    assert_eq!(run(finish(child)), b"0027\n");
}

#[test]
fn a_large_program_runs_as_soon_as_its_file_is_dropped() {
    use futures::AsyncWriteExt;
    if spawn_errors_are_lost() {
        return;
    }
    // Alone, since a child of another test could inherit the file for a moment.
    isolated(|| {
        let folder = tempfile::tempdir().unwrap();
        let script = format!("#!/bin/sh\nexit 5\n{}", "#".repeat(2 << 20));
        run(async {
            for name in 0..5 {
                let path = folder.path().join(name.to_string());
                let mut options = twoply::fs::File::options();
                let options = options.write(true).create(true).mode(0o700);
                let mut file = options.open(&path).await.unwrap();
                file.write_all(script.as_bytes()).await.unwrap();
                drop(file);
                let status = twoply::process::Command::new(path).status().await;
                assert_eq!(status.unwrap().code(), Some(5));
            }
        });
    });
}

#[test]
#[cfg(target_os = "linux")]
fn dropped_children_do_not_take_a_descriptor_each() {
    both_ways(|| {
        let open = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let (before, (input, feed)) = (open(), std::io::pipe().unwrap());
        let start = |_| shell("read line").stdin(input.try_clone().unwrap()).spawn();
        let ids = Vec::from_iter((0..40).map(start).map(|it| it.unwrap().id().unwrap()));
        // They are adopted in order, so all have been by the time that this one is reaped.
        let last = shell("read line").spawn().unwrap().id().unwrap();
        eventually(|| !exists(last));
        assert!(open() < before + 20);
        drop(feed);
        eventually(|| !ids.iter().any(|id| exists(*id)));
    });
}
