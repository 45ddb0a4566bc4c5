//! Each scheduler's sockets, timers and `spawn` work from the other's tasks, on one thread.

use std::io::{Read, Write};
use std::pin::pin;
use std::thread;

use futures::channel::oneshot;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::task::spawn_local;
use tokio_util::compat::TokioAsyncReadCompatExt;
use twoply::io::SyncIo;
use twoply::{Awaitable, compat, net, spawn, spawn_fiber, task, time};

use super::support::{HOUR, MOMENT, on_both};
use crate::common::{assert_panics, payload_text};

#[test]
fn each_side_spawns_on_the_other_and_all_run_on_the_calling_thread() {
    let here = || thread::current().id();
    let ran_on = on_both(async {
        let ours_from_theirs = spawn_local(async move {
            [spawn(async move { here() }).await, spawn_fiber(here).await].map(Result::unwrap)
        });
        let theirs_from_ours = spawn(async move { tokio::spawn(async move { here() }).await });
        let theirs_from_fiber = spawn_fiber(move || spawn_local(async move { here() }).wait());
        let [first, second] = ours_from_theirs.await.unwrap();
        let third = theirs_from_ours.await.unwrap().unwrap();
        [
            first,
            second,
            third,
            theirs_from_fiber.await.unwrap().unwrap(),
        ]
    });
    assert_eq!(ran_on, [here(); 4]);
}

#[test]
fn an_executor_that_sleeps_in_tokio_wakes_to_give_its_stacks_back() {
    let is_emptied_in = |seconds| {
        on_both(async move {
            spawn_fiber(|| ()).await.unwrap();
            assert!(task::stats().stacks_pooled > 0);
            tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
            task::stats().stacks_pooled == 0
        })
    };
    // The second try is for a machine that has stalled.
    assert!(is_emptied_in(3) || is_emptied_in(10));
}

#[test]
fn the_future_may_borrow() {
    let mut words = vec!["two"];
    compat::tokio::block_on(async {
        tokio::task::yield_now().await;
        words.push("ply");
    });
    assert_eq!(words, ["two", "ply"]);
}

#[test]
fn each_sides_timers_work_in_the_others_tasks() {
    let start = time::now();
    on_both(async {
        spawn_local(time::sleep(MOMENT)).await.unwrap();
        spawn(tokio::time::sleep(MOMENT)).await.unwrap();
        let fiber = spawn_fiber(|| tokio::time::sleep(MOMENT).wait());
        fiber.await.unwrap();
    });
    assert!(start.elapsed() >= 3 * MOMENT);
}

#[test]
fn our_timer_fires_at_the_earlier_time_that_a_tokio_task_resets_it_to() {
    let task = async {
        let mut sleep = pin!(time::sleep(HOUR));
        assert!(futures::poll!(&mut sleep).is_pending());
        tokio::time::sleep(MOMENT).await;
        sleep.as_mut().reset(time::now() + MOMENT);
        sleep.await;
    };
    on_both(async { spawn_local(task).await.unwrap() });
}

/// One short sleep in a thousand tries is enough, which tokio's own timers could never give.
#[cfg(target_os = "linux")]
#[test]
fn our_timers_are_not_rounded_to_a_millisecond() {
    let micros = time::Duration::from_micros;
    let is_fine = on_both(async {
        for _ in 0..1000 {
            let start = time::now();
            time::sleep(micros(200)).await;
            time::sleep(micros(200)).await;
            if start.elapsed() < micros(950) {
                return true;
            }
        }
        false
    });
    assert!(is_fine || super::support::is_checked());
}

#[test]
fn our_socket_in_a_tokio_task_talks_to_tokios_on_a_fiber() {
    let reply = on_both(async {
        let listener = net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        spawn_local(async move {
            let (stream, _) = listener.accept().await.unwrap();
            futures::io::copy(&stream, &mut &stream).await.unwrap();
        });
        let client = spawn_fiber(move || {
            let stream = tokio::net::TcpStream::connect(address).wait().unwrap();
            let (mut stream, mut byte) = (SyncIo::new(stream.compat()), [0]);
            Vec::from_iter((0..100).map(|number| {
                stream.write_all(&[number]).unwrap();
                stream.read_exact(&mut byte).unwrap();
                byte[0]
            }))
        });
        client.await.unwrap()
    });
    assert_eq!(reply, Vec::from_iter(0..100));
}

#[test]
fn our_socket_in_our_task_talks_to_tokios_in_tokios() {
    let reply = on_both(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            let number = stream.read_u8().await.unwrap();
            tokio::time::sleep(MOMENT).await;
            stream.write_u8(number + 1).await.unwrap();
        });
        let (mut stream, mut reply) = (net::TcpStream::connect(address).await.unwrap(), vec![]);
        stream.write_all(&[41]).await.unwrap();
        stream.read_to_end(&mut reply).await.unwrap();
        reply
    });
    assert_eq!(reply, [42]);
}

#[test]
fn files_and_blocking_threads_work_from_a_tokio_task() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let task = async move {
        let text = twoply::spawn_blocking(|| "two").await.unwrap();
        twoply::fs::write(&path, text).await.unwrap();
        twoply::fs::read(&path).await.unwrap()
    };
    assert_eq!(on_both(async { spawn_local(task).await.unwrap() }), b"two");
}

#[test]
fn another_thread_wakes_our_tasks_and_spawns_more() {
    let sum = on_both(async {
        let handle = twoply::Handle::current();
        let (sender, receiver) = oneshot::channel();
        let jobs = (0..200).map(move |number| handle.spawn_fiber(move || number).wait().unwrap());
        thread::spawn(move || sender.send(jobs.sum::<u32>()));
        receiver.await.unwrap()
    });
    assert_eq!(sum, 19_900);
}

#[test]
fn a_tokio_task_is_not_taken_for_one_of_ours() {
    on_both(async {
        assert!(task::try_id().is_some() && tokio::task::try_id().is_none());
        assert_eq!(tokio::spawn(async { task::try_id() }).await.unwrap(), None);
    });
}

#[test]
fn a_wait_in_a_tokio_task_panics_and_does_not_block_the_thread() {
    let error = on_both(async { tokio::spawn(async { async {}.wait() }).await.unwrap_err() });
    assert!(payload_text(&*error.into_panic()).contains("async code"));
}

#[test]
fn a_wait_that_only_a_later_tokio_task_can_end_is_no_deadlock() {
    let answer = compat::tokio::block_on(async {
        let (sender, receiver) = twoply::sync::oneshot::channel();
        spawn_local(async move {
            tokio::time::sleep(100 * MOMENT).await;
            sender.send(42).unwrap();
        });
        receiver.await.unwrap()
    });
    assert_eq!(answer, 42);
}

#[test]
fn the_clock_cannot_be_paused_while_tokio_shares_the_thread() {
    assert_panics("also runs tokio", || on_both(async { time::pause() }));
    time::pause();
    assert_panics("also runs tokio", || on_both(async {}));
    twoply::block_on(time::sleep(HOUR));
}

#[cfg(all(target_os = "linux", not(twoply_tsan)))]
#[test]
fn no_thread_is_started_and_an_idle_one_stays_asleep() {
    let count = |field: &str| {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        value.unwrap().trim().parse::<u64>().unwrap()
    };
    crate::common::isolated(|| {
        let threads = count("Threads:");
        on_both(async {
            let listener = net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            spawn(async move { listener.accept().await });
            spawn(time::sleep(HOUR));
            for _ in 0..20_000 {
                task::yield_now().await;
            }
            assert_eq!(count("Threads:"), threads);
            let (parks, sleeps) = (task::stats().parks, count("voluntary_ctxt_switches:"));
            time::sleep(150 * MOMENT).await;
            assert!(task::stats().parks - parks < 10);
            let sleeps = count("voluntary_ctxt_switches:") - sleeps;
            assert!(sleeps < 10 || super::support::is_checked(), "{sleeps}");
        });
    });
}
