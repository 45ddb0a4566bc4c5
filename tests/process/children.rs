//! Starting, awaiting and killing a child, on every platform.

use std::cell::Cell;
use std::io::{ErrorKind, Write};
use std::rc::Rc;

use futures::AsyncReadExt;
use twoply::process::Command;
use twoply::task::yield_now;
use twoply::time::{self, sleep, timeout};
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::common::{assert_panics, on_drop};
use crate::support::*;

fn hang() {
    std::thread::sleep(PATIENCE);
}

#[test]
fn a_child_gets_its_settings_and_gives_its_code() {
    let mut command = program(|| {
        assert_eq!(std::env::var("GIVEN").unwrap(), "yes");
        assert!(std::env::var("TAKEN").is_err() && std::fs::exists("landmark").unwrap());
        std::process::exit(7);
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("landmark"), "").unwrap();
    command.envs([("GIVEN", "yes"), ("TAKEN", "no")]);
    command.env_remove("TAKEN").current_dir(&folder);
    assert_eq!(run(command.output()).unwrap().status.code(), Some(7));
    let status = command.stdout(std::process::Stdio::null()).status();
    let fiber = async { spawn_fiber(|| status.wait()).await.unwrap() };
    assert_eq!(run(fiber).unwrap().code(), Some(7));
}

#[test]
fn a_missing_program_is_an_error() {
    if spawn_errors_are_lost() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(folder.path().join("missing"));
    assert_eq!(command.spawn().unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(
        run(command.output()).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn output_reads_both_pipes_whichever_fills_first() {
    let mut command = program(|| {
        for _ in 0..2 {
            std::io::stderr().write_all(&plenty()).unwrap();
            print(&plenty());
        }
    });
    let output = run(command.output()).unwrap();
    assert!(output.stdout == [BANNER, &plenty().repeat(2)].concat());
    assert!(output.stderr.ends_with(&plenty().repeat(2)));
}

#[test]
fn a_wait_can_be_cancelled_and_repeated() {
    let mut command = program(echo);
    run(async {
        let mut child = start(&mut command).await;
        let input = child.stdin.take();
        assert!(timeout(MOMENT, child.wait()).await.is_err());
        assert!(child.id().is_some() && child.try_wait().unwrap().is_none());
        child.stdin = input;
        let status = child.wait().await.unwrap();
        assert!(status.success() && child.id().is_none());
        assert_eq!(child.wait().await.unwrap(), status);
        assert_eq!(child.try_wait().unwrap(), Some(status));
        child.kill().await.unwrap();
    });
}

#[test]
fn a_child_dies_by_kill_or_by_a_drop_that_was_asked_to_kill() {
    let mut command = program(|| {
        hang();
        print(b"survived");
    });
    run(async {
        let mut child = start(&mut command).await;
        child.kill().await.unwrap();
        assert!(!child.try_wait().unwrap().unwrap().success());

        let mut output = start(&mut command).await.stdout.take().unwrap();
        assert_eq!(output.read(&mut [0]).await.unwrap(), 0);
    });
}

#[test]
fn a_dropped_child_runs_on_by_default() {
    let mut command = program(|| {
        echo();
        print(b"survived");
    });
    run(async {
        let mut child = start(command.kill_on_drop(false)).await;
        let (input, mut output) = (child.stdin.take(), child.stdout.take().unwrap());
        drop((child, input));
        let mut text = String::new();
        output.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "survived");
    });
}

#[test]
fn a_paused_clock_stands_still_while_a_child_is_awaited() {
    // This outlasts the clock's patience with a mere pipe.
    let mut command = program(|| std::thread::sleep(MOMENT * 60));
    block_on(async {
        time::pause();
        let (before, mut child) = (time::now(), command.spawn().unwrap());
        timeout(HOUR, child.wait()).await.unwrap().unwrap();
        timeout(HOUR, command.output()).await.unwrap().unwrap();
        assert_eq!(time::now(), before);
    });
}

#[test]
fn a_timeout_ends_the_wait_for_an_endless_child_on_a_paused_clock() {
    let mut child = program(hang).spawn().unwrap();
    block_on(async {
        time::pause();
        assert!(timeout(MOMENT, child.wait()).await.is_err());
    });
}

#[test]
fn a_child_that_nobody_awaits_holds_no_clock_and_hides_no_deadlock() {
    let mut child = program(hang).spawn().unwrap();
    assert_panics("deadlock", || {
        block_on(async {
            time::pause();
            assert!(futures::poll!(Box::pin(child.wait())).is_pending());
            sleep(HOUR).await;
            std::future::pending::<()>().await;
        })
    });
    assert!(child.try_wait().unwrap().is_none());
}

#[test]
fn a_slow_child_is_no_deadlock() {
    let mut command = program(|| std::thread::sleep(MOMENT * 10));
    assert!(command.spawn().unwrap().wait().wait().unwrap().success());
}

#[test]
fn a_loop_of_waits_for_a_finished_child_lets_other_tasks_run() {
    let mut command = program(|| {});
    run(async {
        let mut child = command.spawn().unwrap();
        child.wait().await.unwrap();
        let other = spawn(async {});
        for _ in 0..1000 {
            child.wait().await.unwrap();
        }
        assert!(other.is_finished());
    });
}

#[test]
fn the_clean_up_of_a_cancelled_fiber_can_wait_for_a_child() {
    let mut command = program(hang);
    run(async {
        let (mut child, was_killed) = (start(&mut command).await, Rc::new(Cell::new(false)));
        let report = was_killed.clone();
        let fiber = spawn_fiber(move || {
            let _guard = on_drop(move || report.set(child.kill().wait().is_ok()));
            sleep(HOUR).wait();
        });
        yield_now().await;
        fiber.abort();
        assert!(fiber.await.unwrap_err().is_cancelled() && was_killed.get());
    });
}
