//! The pipes to and from a child.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::process::Stdio;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::io::SyncIo;
use twoply::spawn_fiber;
use twoply::task::yield_now;
use twoply::time::{self, timeout};

use crate::support::*;

#[test]
fn every_byte_arrives_once_though_each_call_that_waits_is_cancelled() {
    let mut command = program(echo);
    run(async {
        let mut child = start(&mut command).await;
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (sent, mut written, mut received) = (plenty(), 0, Vec::new());
        while received.len() < sent.len() {
            let rest = &sent[written..];
            written += input.write(rest).now_or_never().map_or(0, Result::unwrap);
            let mut bytes = [0; 3000];
            let read = timeout(MOMENT / 20, output.read(&mut bytes)).await;
            received.extend(&bytes[..read.map_or(0, Result::unwrap)]);
            yield_now().await;
        }
        drop(input);
        output.read_to_end(&mut received).await.unwrap();
        assert!(received == sent);
    });
}

#[test]
fn closing_the_input_shows_the_child_its_end_and_fails_later_writes() {
    let mut command = program(echo);
    run(async {
        let mut child = start(&mut command).await;
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"last").await.unwrap();
        input.close().await.unwrap();
        assert_eq!(finish(child).await, b"last");
        let error = input.write(b"more").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BrokenPipe);
        input.close().await.unwrap();
        Stdio::try_from(input).unwrap_err();
    });
}

#[test]
fn a_fiber_talks_to_a_child_through_the_blocking_traits() {
    let mut command = program(echo);
    run(async {
        let mut child = start(&mut command).await;
        let mut input = SyncIo::new(child.stdin.take().unwrap());
        let mut lines = BufReader::new(SyncIo::new(child.stdout.take().unwrap())).lines();
        let fiber = spawn_fiber(move || {
            for word in ["one", "two"] {
                writeln!(input, "{word}").unwrap();
                assert_eq!(lines.next().unwrap().unwrap(), word);
            }
        });
        fiber.await.unwrap();
    });
}

#[test]
fn one_childs_output_becomes_anothers_input() {
    let mut command = program(echo);
    run(async {
        let mut first = start(&mut command).await;
        let link: Stdio = first.stdout.take().unwrap().try_into().unwrap();
        let mut second = start(command.stdin(link)).await;
        // By now the second would have failed, if it had been left a non-blocking pipe.
        let input = first.stdin.as_mut().unwrap();
        time::sleep(MOMENT).await;
        input.write_all(b"relayed").await.unwrap();
        expect(&mut second, b"relayed").await;
        assert!(first.wait().await.unwrap().success());
        assert_eq!(finish(second).await, b"");
    });
}

#[cfg(unix)]
#[test]
fn a_paused_clock_waits_for_a_pipe_but_not_for_ever() {
    twoply::block_on(async {
        time::pause();
        let mut child = shell("cat").stdout(Stdio::piped()).spawn().unwrap();
        let (output, start) = (child.stdout.as_mut().unwrap(), std::time::Instant::now());
        assert!(timeout(HOUR, output.read(&mut [0])).await.is_err());
        assert!(start.elapsed() >= MOMENT * 50);
        assert!(is_blocking(
            &child.stdout.take().unwrap().into_owned_fd().unwrap()
        ));
    });
}
