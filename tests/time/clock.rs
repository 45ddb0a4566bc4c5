use std::thread;

use futures::{AsyncReadExt, AsyncWriteExt};
use twoply::net::{TcpListener, TcpStream};
use twoply::task::yield_now;
use twoply::time::{self, Duration, Instant, sleep, sleep_until, timeout};
use twoply::{Awaitable, Executor, block_on, spawn};

use crate::common::{Counter, assert_panics};
use crate::{MILLISECOND, SECOND, YEAR, virtual_time_of};

#[test]
fn a_paused_clock_stands_still_while_a_task_can_run() {
    let took = virtual_time_of(async {
        spawn(sleep(SECOND));
        for _ in 0..1000 {
            yield_now().await;
        }
        thread::sleep(MILLISECOND);
    });
    assert_eq!(took, Duration::ZERO);
}

#[test]
fn advancing_runs_the_tasks_that_it_wakes() {
    let woken = Counter::default();
    virtual_time_of(async {
        for seconds in 1..=3 {
            let woken = woken.clone();
            let timer = sleep(SECOND * seconds);
            spawn(async move {
                timer.await;
                woken.add();
            });
        }
        yield_now().await;
        time::advance(SECOND * 2).await;
        assert_eq!(woken.get(), 2);
    });
}

#[test]
fn a_host_that_ticks_moves_the_clock_itself() {
    time::pause();
    let executor = Executor::new();
    let task = executor.spawn(sleep(SECOND));
    executor.run_until_stalled();
    assert_eq!(executor.next_deadline(), Some(time::now() + SECOND));
    assert!(!task.is_finished());
    time::advance(SECOND).wait();
    executor.tick();
    assert!(task.is_finished());
}

#[test]
fn a_resumed_clock_runs_on_from_where_it_stood() {
    virtual_time_of(sleep(YEAR));
    let (shown, real) = (Instant::now(), std::time::Instant::now());
    time::resume();
    sleep(MILLISECOND * 2).wait();
    assert!(real.elapsed() >= MILLISECOND * 2);
    assert!((MILLISECOND * 2..SECOND * 100).contains(&(time::now() - shown)));
}

#[test]
fn each_thread_has_its_own_clock() {
    virtual_time_of(sleep(YEAR));
    let elsewhere = thread::spawn(time::now).join().unwrap();
    assert!(elsewhere <= std::time::Instant::now());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs loopback to deliver at once")]
fn the_clock_does_not_jump_past_data_that_has_arrived() {
    let took = virtual_time_of(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let mut client = TcpStream::connect(address).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        spawn(async move { client.write_all(b"x").await });
        let read = timeout(SECOND, server.read(&mut [0])).await;
        assert_eq!(read.unwrap().unwrap(), 1);
    });
    assert_eq!(took, Duration::ZERO);
}

#[test]
fn the_clock_does_not_jump_while_a_blocking_job_runs() {
    let took = virtual_time_of(async {
        let job = twoply::spawn_blocking(|| thread::sleep(MILLISECOND * 10));
        timeout(SECOND, job).await.unwrap().unwrap();
    });
    assert_eq!(took, Duration::ZERO);
}

#[test]
fn the_longest_sleep_never_ends_and_hides_no_other() {
    virtual_time_of(async {
        let forever = spawn(sleep(Duration::MAX));
        let far = spawn(sleep_until(time::now() + YEAR * 10_000));
        for duration in [Duration::from_nanos(1), YEAR * 400, MILLISECOND] {
            let start = time::now();
            sleep(duration).await;
            assert_eq!(time::now() - start, duration);
        }
        assert!(!forever.is_finished() && !far.is_finished());
    });
}

#[test]
fn the_longest_timeout_waits_for_another_thread_on_either_clock() {
    for paused in [false, true] {
        if paused {
            time::pause();
        }
        let (sender, receiver) = futures::channel::oneshot::channel();
        let thread = thread::spawn(|| {
            thread::sleep(MILLISECOND * 10);
            sender.send(())
        });
        assert_eq!(block_on(timeout(Duration::MAX, receiver)), Ok(Ok(())));
        thread.join().unwrap().unwrap();
    }
}

#[test]
fn misuse_of_the_clock_is_named() {
    assert_panics("call `time::pause` first", time::resume);
    assert_panics("call `time::pause` first", || time::advance(SECOND).wait());
    time::pause();
    assert_panics("paused already", time::pause);
    assert_panics("advance it by less", || time::advance(Duration::MAX).wait());
}
