//! Pipes and terminals: no call waits on the executor's thread, and giving one up loses nothing.

use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::task::Poll;
use std::time::Duration;

use futures::future::{join, join_all};
use futures::{AsyncReadExt, AsyncWriteExt};
use proptest::prelude::*;
use twoply::fs::{self, File};
use twoply::task::yield_now;
use twoply::time::timeout;
use twoply::{block_on, spawn};

use crate::common::isolated;
use crate::model::seeded_runner;
use crate::support::{fifo, on_each_executor, pattern, poll_once};

fn file_of(end: impl Into<OwnedFd>, is_nonblocking: bool) -> File {
    let end = end.into();
    let mut mode = libc::c_int::from(is_nonblocking);
    // SAFETY: the descriptor is open, and the pointer is to a local.
    unsafe {
        libc::ioctl(
            std::os::fd::AsRawFd::as_raw_fd(&end),
            libc::FIONBIO,
            &mut mode,
        )
    };
    File::from_std(end.into())
}

/// Polls `future` a few times, with time for its blocking threads in between, and drops it.
async fn give_up<T>(future: impl Future<Output = T>) {
    let mut future = std::pin::pin!(future);
    for _ in 0..10 {
        assert!(poll_once(&mut future).is_pending());
        let pause = || std::thread::sleep(Duration::from_millis(1));
        twoply::spawn_blocking(pause).await.unwrap();
    }
}

#[test]
fn any_mix_of_abandoned_reads_gives_a_pipe_s_bytes_once_and_in_order() {
    // How much to send, how much room the read has, and how often it is polled.
    let steps = prop::collection::vec((0..20_usize, 1..30_usize, 1..4_u8), 1..20);
    let outcome = seeded_runner().run(&(steps, any::<bool>()), |(steps, is_nonblocking)| {
        on_each_executor(async || {
            let (reader, mut writer) = std::io::pipe().unwrap();
            let (mut reader, mut received) = (file_of(reader, is_nonblocking), Vec::new());
            let sent = pattern(steps.iter().map(|(length, ..)| length).sum());
            let mut unsent = &sent[..];
            for &(length, room, polls) in &steps {
                writer
                    .write_all(unsent.split_off(..length).unwrap())
                    .unwrap();
                let mut buffer = vec![0; room];
                for _ in 0..polls {
                    if let Poll::Ready(count) = poll_once(reader.read(&mut buffer)) {
                        received.extend(&buffer[..count.unwrap()]);
                    }
                    yield_now().await;
                }
            }
            let mut rest = vec![0; sent.len() - received.len()];
            reader.read_exact(&mut rest).await.unwrap();
            assert_eq!([received, rest].concat(), sent);
        });
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_file_that_is_dropped_in_mid_read_takes_nothing_from_its_pipe() {
    on_each_executor(async || {
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        let mut file = file_of(reader.try_clone().unwrap(), false);
        give_up(file.read(&mut [0; 8])).await;
        writer.write_all(b"ab").unwrap();
        give_up(std::future::pending::<()>()).await;
        drop(file);
        writer.write_all(b"c").unwrap();
        let mut bytes = [0; 8];
        assert_eq!(reader.read(&mut bytes).unwrap(), 3);
    });
}

#[test]
fn both_ends_of_a_nonblocking_pipe_wait() {
    let contents = pattern(500_000);
    on_each_executor(async || {
        let (reader, writer) = std::io::pipe().unwrap();
        let (mut reader, mut writer) = (file_of(reader, true), file_of(writer, true));
        let mut received = vec![0; contents.len()];
        let late_read = async {
            give_up(std::future::pending::<()>()).await;
            reader.read_exact(&mut received).await
        };
        let (read, written) = join(late_read, writer.write_all(&contents)).await;
        read.and(written).unwrap();
        assert!(received == contents);
    });
}

#[test]
fn an_abandoned_open_of_a_fifo_meets_no_peer() {
    // Alone, as a child that another test is starting would keep the descriptor open.
    isolated(|| {
        let fifo = fifo();
        on_each_executor(async || {
            give_up(File::open(&fifo)).await;
            give_up(fs::read(&fifo)).await;
            // These two would end at once if a reader had stayed behind.
            give_up(File::create(&fifo)).await;
            give_up(fs::write(&fifo, "stale")).await;
            let (read, written) = join(fs::read(&fifo), fs::write(&fifo, "fresh")).await;
            written.unwrap();
            assert_eq!(read.unwrap(), b"fresh");
        });
    });
}

#[test]
fn a_writer_that_comes_as_an_open_is_given_up_is_still_read() {
    use std::os::unix::fs::OpenOptionsExt;
    let mut if_it_has_a_reader = std::fs::OpenOptions::new();
    (if_it_has_a_reader.write(true)).custom_flags(libc::O_NONBLOCK);
    // The open may be given up before or after it has heard from its blocking thread.
    for spare_polls in [0, 1, 5] {
        let fifo = fifo();
        block_on(async {
            let mut opening = Box::pin(File::open(&fifo));
            let (mut polls_left, mut writer) = (spare_polls, None);
            while writer.is_none() {
                assert!(poll_once(&mut opening).is_pending());
                twoply::time::sleep(Duration::from_millis(1)).await;
                match polls_left {
                    0 => writer = if_it_has_a_reader.open(&fifo).ok(),
                    _ => polls_left -= 1,
                }
            }
            writer.unwrap().write_all(b"m").unwrap();
            drop(opening);
            let read = timeout(Duration::from_secs(60), fs::read(&fifo)).await;
            assert_eq!(read.unwrap().unwrap(), b"m");
        });
    }
}

#[test]
fn streams_that_wait_hold_no_blocking_thread() {
    isolated(|| {
        twoply::task::set_max_blocking_threads(1);
        on_each_executor(async || {
            let (silent, _writer) = std::io::pipe().unwrap();
            let mut silent = file_of(silent, false);
            give_up(silent.read(&mut [0; 8])).await;

            let (reader, writer) = std::io::pipe().unwrap();
            let writers = [writer.try_clone().unwrap(), writer].map(async |writer| {
                let mut writer = file_of(writer, false);
                writer.write_all(&[1; 200_000]).await.unwrap();
            });
            let (mut reader, mut received) = (file_of(reader, false), Vec::new());
            let (_, read) = join(join_all(writers), reader.read_to_end(&mut received)).await;
            assert_eq!(read.unwrap(), 400_000);
        });
    });
}

#[test]
fn an_abandoned_read_of_a_pipe_does_not_hold_a_paused_clock() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let mut reader = file_of(reader, false);
    block_on(async {
        give_up(reader.read(&mut [0; 8])).await;
        twoply::time::pause();
        let started = std::time::Instant::now();
        twoply::time::sleep(Duration::from_secs(3600)).await;
        assert!(started.elapsed() < Duration::from_secs(3600));
    });
}

/// The keyboard and the terminal, whose reads wait for `least` bytes or `tenths` of a second.
fn terminal(least: u8, tenths: u8) -> (std::fs::File, File) {
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: the pointers are null or to locals, zeroes are a valid `termios`, and both descriptors
    // are new.
    unsafe {
        let (name, settings, size) = (
            std::ptr::null_mut(),
            std::ptr::null_mut(),
            std::ptr::null_mut(),
        );
        assert_eq!(
            libc::openpty(&mut keyboard, &mut terminal, name, settings, size),
            0
        );
        let mut settings = std::mem::zeroed();
        libc::tcgetattr(terminal, &mut settings);
        libc::cfmakeraw(&mut settings);
        (settings.c_cc[libc::VMIN], settings.c_cc[libc::VTIME]) = (least, tenths);
        libc::tcsetattr(terminal, libc::TCSANOW, &settings);
        let [keyboard, terminal] = [keyboard, terminal].map(|end| std::fs::File::from_raw_fd(end));
        (keyboard, terminal.into())
    }
}

#[test]
fn other_tasks_run_while_a_terminal_waits_for_the_rest_of_its_bytes() {
    let (mut keyboard, mut terminal) = terminal(2, 255);
    keyboard.write_all(b"a").unwrap();
    block_on(async {
        give_up(std::future::pending::<()>()).await;
        let reading = spawn(async move { terminal.read(&mut [0; 8]).await });
        give_up(std::future::pending::<()>()).await;
        keyboard.write_all(b"b").unwrap();
        assert_eq!(reading.await.unwrap().unwrap(), 2);
    });
}

#[test]
fn a_terminal_that_is_set_to_time_out_does() {
    let (_keyboard, mut terminal) = terminal(0, 1);
    assert_eq!(block_on(terminal.read(&mut [0; 8])).unwrap(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_direct_file_takes_whole_sectors_from_any_buffer() {
    use std::os::unix::fs::OpenOptionsExt;
    let (scratch, contents) = (crate::support::Scratch::holding(""), pattern(8193));
    let mut options = std::fs::File::options();
    options.read(true).write(true).custom_flags(libc::O_DIRECT);
    on_each_executor(async || {
        let opening = fs::OpenOptions::from(options.clone()).open(&scratch);
        let (mut file, mut read) = (opening.await.unwrap(), [0; 8193]);
        file.write_all(&contents[1..4097]).await.unwrap();
        file.write_all_at(&contents[4097..], 4096).await.unwrap();
        file.read_exact_at(&mut read[1..4097], 0).await.unwrap();
        file.read_exact(&mut read[4097..]).await.unwrap();
        assert!(read[1..] == contents[1..]);
    });
}

#[test]
fn an_open_of_a_fifo_with_no_peer_times_out_on_a_paused_clock() {
    let scratch = crate::support::fifo();
    twoply::time::pause();
    let open = twoply::time::timeout(Duration::from_secs(3600), File::open(&scratch));
    twoply::block_on(open).unwrap_err();
}
