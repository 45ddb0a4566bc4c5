//! `stdin`, `stdout` and `stderr`, as a child process uses them.

use std::io::{BufWriter, ErrorKind, Read, Seek, Write};
use std::process::Stdio;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::io::{SyncIo, stderr, stdin, stdout};
use twoply::task::yield_now;
use twoply::time::{self, sleep, timeout};
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::support::*;

async fn time_out_a_read() {
    assert!(timeout(MOMENT, stdin().read(&mut [0; 100])).await.is_err());
}

/// Gives a program `input` once it says that it is ready, and returns the rest of its output.
fn converse(body: impl FnOnce(), input: &[u8]) -> Vec<u8> {
    let mut command = program(body);
    run(async {
        let mut child = start(&mut command).await;
        expect(&mut child, b"ready").await;
        let mut pipe = child.stdin.take().unwrap();
        let send = async move { pipe.write_all(input).await.unwrap() };
        futures::join!(send, finish(child)).1
    })
}

#[test]
fn input_arrives_whole_though_reads_are_cancelled_and_handles_dropped() {
    let copy = async {
        time_out_a_read().await;
        print(b"ready");
        for length in [1, 5000, 70_000, 300].into_iter().cycle() {
            let mut bytes = vec![0; length];
            let early = stdin().read(&mut bytes).now_or_never();
            let length = length / 2 + 1;
            match early.unwrap_or_else(|| Err(ErrorKind::WouldBlock.into())) {
                Ok(0) => return,
                Ok(count) => print(&bytes[..count]),
                Err(_) => match stdin().read(&mut bytes[..length]).await.unwrap() {
                    0 => return,
                    count => print(&bytes[..count]),
                },
            }
        }
    };
    assert!(converse(|| run(copy), &plenty()) == plenty());
}

#[cfg(unix)]
#[test]
fn a_cancelled_read_leaves_later_input_to_another_process() {
    let body = || {
        run(time_out_a_read());
        assert!(is_blocking(&std::io::stdin()));
        run(shell("printf ready; cat").stdin(Stdio::inherit()).status()).unwrap();
    };
    assert_eq!(converse(body, b"for cat"), b"for cat");
}

#[test]
fn reads_take_turns_with_those_of_std() {
    let body = || {
        print(b"ready");
        for _ in 0..2 {
            let mut bytes = [0; 2];
            std::io::stdin().read_exact(&mut bytes[..1]).unwrap();
            stdin().read_exact(&mut bytes[1..]).wait().unwrap();
            print(&bytes);
        }
    };
    assert_eq!(converse(body, b"abcd"), b"abcd");
}

#[test]
fn two_readers_share_one_burst_and_a_third_does_not_hold_up_the_exit() {
    let mut command = program(|| {
        block_on(async {
            let read = async || stdin().read_exact(&mut [0]).await.unwrap();
            let readers = [spawn(read()), spawn(read())];
            sleep(MOMENT).await;
            print(b"ready");
            futures::future::try_join_all(readers).await.unwrap();
            time::pause();
            assert!(timeout(HOUR, stdin().read(&mut [0])).await.is_err());
        })
    });
    run(async {
        let mut child = start(&mut command).await;
        expect(&mut child, b"ready").await;
        // This is long enough for a false report of a deadlock.
        sleep(MOMENT * 10).await;
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"ab").await.unwrap();
        finish(child).await;
    });
}

#[test]
fn files_serve_as_input_and_output_under_any_executor() {
    let mut command = program(|| {
        futures::executor::block_on(futures::io::copy(stdin(), &mut stdout())).unwrap();
    });
    let [mut input, mut output] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    input.write_all(&plenty()).unwrap();
    input.rewind().unwrap();
    command.stdin(input).stdout(output.try_clone().unwrap());
    assert!(run(command.status()).unwrap().success());
    let mut bytes = Vec::new();
    output.rewind().unwrap();
    output.read_to_end(&mut bytes).unwrap();
    assert!(bytes == [BANNER, &plenty()].concat());
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no hook at an exit")]
fn an_exit_that_holds_the_lock_of_std_finishes_the_writes_to_a_file() {
    let mut command = program(|| {
        block_on(async {
            let _locked = std::io::stdout().lock();
            for word in [b"one ", b"two "] {
                assert!(stdout().write(word).now_or_never().is_none());
                // A thread comes, and waits for the lock.
                sleep(time::Duration::from_millis(20)).await;
            }
            std::process::exit(0);
        })
    });
    let mut output = tempfile::tempfile().unwrap();
    command.stdout(output.try_clone().unwrap());
    assert!(run(command.kill_on_drop(true).status()).unwrap().success());
    let mut bytes = Vec::new();
    output.rewind().unwrap();
    output.read_to_end(&mut bytes).unwrap();
    assert_eq!(bytes, [BANNER, b"one two "].concat());
}

#[test]
fn writes_keep_their_order_with_print_and_survive_an_exit_with_no_flush() {
    let mut command = program(|| {
        block_on(async {
            print!("one ");
            stdout().write_all(b"two ").await.unwrap();
            println!("three");
            stderr().write_all(b"warning").await.unwrap();
            stdout().write_all(&plenty()).await.unwrap();
            std::process::exit(0);
        })
    });
    let output = run(command.output()).unwrap();
    assert!(output.stdout == [BANNER, b"one two three\n", &plenty()].concat());
    assert!(output.stderr.ends_with(b"warning"));
}

#[test]
fn a_full_pipe_stops_no_other_task_and_cancelled_writes_repeat_nothing() {
    let mut command = program(|| {
        run(async {
            let (bytes, mut output, mut written, mut waits) = (plenty(), stdout(), 0, 0);
            while written < bytes.len() {
                match timeout(MOMENT / 20, output.write(&bytes[written..])).await {
                    Ok(count) => written += count.unwrap(),
                    Err(_) => waits += 1,
                }
                if waits == 20 {
                    eprint!("!");
                }
            }
            #[cfg(unix)]
            assert!(is_blocking(&output));
        })
    });
    run(async {
        let mut child = start(command.stderr(Stdio::piped())).await;
        let errors = child.stderr.as_mut().unwrap();
        errors.read_exact(&mut [0]).await.unwrap();
        assert!(finish(child).await == plenty());
    });
}

#[test]
fn a_cancelled_fiber_flushes_its_buffer() {
    let body = async {
        let fiber = spawn_fiber(|| {
            let mut output = BufWriter::new(SyncIo::new(stdout()));
            output.write_all(b"ready, and kept").unwrap();
            sleep(HOUR).wait();
        });
        yield_now().await;
        fiber.abort();
    };
    assert_eq!(converse(|| run(body), b""), b", and kept");
}

#[test]
fn a_write_fails_once_the_reader_has_gone() {
    let mut command = program(|| {
        let error = stdout().write_all(&plenty()).wait().unwrap_err();
        assert!(cfg!(windows) || error.kind() == ErrorKind::BrokenPipe);
    });
    run(async {
        let mut child = start(&mut command).await;
        child.stdout = None;
        finish(child).await;
    });
}

#[test]
#[cfg(unix)]
fn the_standard_streams_work_with_no_descriptor_to_spare() {
    let copy = async {
        let _all = take_all_descriptors();
        time_out_a_read().await;
        stdout().write_all(b"ready").await.unwrap();
        futures::io::copy(stdin(), &mut stdout()).await.unwrap();
    };
    assert!(converse(|| run(copy), &plenty()) == plenty());
}
