//! A forked child may use or drop whatever it inherits, and its parent is none the worse.

use futures::{AsyncReadExt, AsyncWriteExt, poll};
use twoply::net::{Backend, TcpStream, UnixStream, backend};
use twoply::time::{self, Duration, sleep, timeout};
use twoply::{Awaitable, Executor, Pool, spawn, spawn_blocking};

use crate::common::fork::{forking, in_fork};
use crate::support::{MOMENT, listener, run};

/// Has a plain read and then an owned one wait for their bytes.
async fn exchange((near, far): &(UnixStream, UnixStream)) {
    let send_late = async || {
        sleep(MOMENT).await;
        far.try_write(b"x").unwrap();
    };
    let (mut reader, mut byte) = (near, [0]);
    let (count, ()) = futures::join!(reader.read(&mut byte), send_late());
    assert_eq!(count.unwrap(), 1);
    let ((_, bytes), ()) = futures::join!(near.read_owned(vec![0]), send_late());
    assert_eq!(bytes, b"x");
}

#[test]
fn children_and_grandchildren_use_and_drop_an_inherited_socket() {
    forking(|| {
        let pair = UnixStream::pair().unwrap();
        run(exchange(&pair));
        let parents_backend = backend();
        let pair = in_fork(in_fork(pair, drop), |pair| {
            run(exchange(&pair));
            assert_eq!(backend(), parents_backend);
            run(exchange(&in_fork(pair, |pair| run(exchange(&pair)))));
        });
        run(exchange(&pair));
    });
}

#[test]
fn a_child_accepts_on_an_inherited_listener() {
    forking(|| {
        let listener = listener().wait();
        assert!(timeout(MOMENT, listener.accept()).wait().is_err());
        let serve = |listener: &twoply::net::TcpListener| {
            let connect = TcpStream::connect(listener.local_addr().unwrap());
            run(futures::future::try_join(listener.accept(), connect)).unwrap();
        };
        serve(&in_fork(listener, |listener| serve(&listener)));
    });
}

#[test]
fn the_tasks_of_an_inherited_executor_go_on_waiting_for_sockets_and_timers() {
    forking(|| {
        let (executor, (mut near, far)) = (Executor::new(), UnixStream::pair().unwrap());
        executor.watch_fd().unwrap();
        let reader = executor.spawn(async move { near.read(&mut [0]).await.unwrap() });
        let sleeper = executor.spawn(sleep(MOMENT * 10));
        executor.run_until_stalled();
        let finish = |tasks| {
            far.try_write(b"x").unwrap();
            let (reader, sleeper) = tasks;
            let both = futures::future::try_join(reader, sleeper);
            assert_eq!(executor.block_on(both).unwrap(), (1, ()));
        };
        finish(in_fork((reader, sleeper), finish));
    });
}

#[test]
fn a_wake_in_the_child_does_not_signal_the_parents_host() {
    forking(|| {
        let executor = Executor::new();
        let fd = std::os::fd::AsRawFd::as_raw_fd(&executor.watch_fd().unwrap());
        executor.tick();
        in_fork((), |()| drop(executor.spawn(async {})));
        let (events, revents) = (libc::POLLIN, 0);
        // SAFETY: the pointer is to one `pollfd`.
        let ready = unsafe {
            libc::poll(
                &mut libc::pollfd {
                    fd,
                    events,
                    revents,
                },
                1,
                0,
            )
        };
        assert_eq!(ready, 0);
    });
}

#[test]
fn calls_that_are_on_the_ring_at_a_fork_are_finished_by_the_parent_alone() {
    forking(|| {
        let (near, far) = UnixStream::pair().unwrap();
        let mut read = Box::pin(near.read_owned(vec![0; 8]));
        let mut write = Box::pin(near.write_owned(b"once".to_vec()));
        if backend() != Backend::IoUring {
            return;
        }
        run(async {
            assert!(poll!(&mut read).is_pending() && poll!(&mut write).is_pending());
            // In mid-poll, so that both are still queued.
            (read, write) = in_fork((read, write), drop);
            (read, write) = in_fork((read, write), |(read, write)| {
                let both = futures::future::join(read, write);
                let (read, written) = futures::FutureExt::now_or_never(both).unwrap();
                for error in [read.0.unwrap_err(), written.0.unwrap_err()] {
                    assert!(error.to_string().contains("forked"));
                }
            });
            assert_eq!(write.await.0.unwrap(), 4);
            assert_eq!(far.read_owned(vec![0; 16]).await.1, b"once");
            far.try_write(b"mine").unwrap();
            assert_eq!(read.await.1, b"mine");
        });
    });
}

#[test]
fn a_child_that_drops_a_write_half_does_not_end_the_parents_stream() {
    forking(|| {
        let (near, _far) = UnixStream::pair().unwrap();
        let (_, mut writer) = in_fork(near.into_split(), drop);
        writer.write_all(b"x").wait().unwrap();
    });
}

#[test]
fn an_inherited_pool_gets_new_workers_unless_it_was_shut_down() {
    forking(|| {
        let answer = |pool: &Pool| run(pool.spawn(|| async { 42 })).ok();
        let pool = Pool::new(2);
        assert_eq!(answer(&pool), Some(42));
        let pool = in_fork(in_fork(pool, drop), |pool| {
            assert_eq!(answer(&pool), Some(42))
        });
        assert_eq!(answer(&pool), Some(42));
        pool.shutdown();
        in_fork(pool, |pool| assert_eq!(answer(&pool), None));
    });
}

#[test]
fn an_inherited_handle_cancels_its_jobs() {
    forking(|| {
        let pool = Pool::new(1);
        let handle = run(pool.spawn(|| async { twoply::Handle::current() })).unwrap();
        let handle = in_fork(handle, |handle| {
            assert!(run(handle.spawn(|| async {})).unwrap_err().is_cancelled());
        });
        run(handle.spawn(|| async {})).unwrap();
    });
}

#[test]
fn a_blocking_job_of_the_parent_does_not_hold_the_childs_paused_clock() {
    forking(|| {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let job = spawn_blocking(move || held.recv().is_err());
        in_fork((), |()| {
            time::pause();
            twoply::block_on(async { spawn(sleep(Duration::from_secs(3600))).await.unwrap() });
        });
        drop(release);
        assert!(run(job).unwrap());
    });
}

#[test]
fn an_unfinished_job_of_the_parent_is_cancelled_in_the_child() {
    forking(|| {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let job = spawn_blocking(move || held.recv().is_err());
        let job = in_fork(job, |job| assert!(run(job).unwrap_err().is_cancelled()));
        drop(release);
        assert!(run(job).unwrap());
    });
}
