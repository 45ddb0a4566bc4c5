//! Child processes, beside tokio's.

use std::process::Stdio;

use futures::future::join_all;
use harness::Target::Level;
use harness::{Row, Stopwatch};

const BATCH: u64 = 50;

/// A row whose workload is written once, for the `Command` and the I/O traits of either side.
macro_rules! on_both {
    ($row:expr, |$count:ident| $workload:expr) => {
        $row.target(Level)
            .ours("task", |$count| {
                #[allow(unused_imports)]
                use futures::{AsyncReadExt, AsyncWriteExt};
                use twoply::process::Command;
                twoply::block_on($workload)
            })
            .peer("tokio", |$count| {
                #[allow(unused_imports)]
                use tokio::io::{AsyncReadExt, AsyncWriteExt};
                use tokio::process::Command;
                let mut builder = tokio::runtime::Builder::new_current_thread();
                builder.enable_io().build().unwrap().block_on($workload)
            })
    };
}

fn main() {
    let status = Row::time("status", "run `true`, one at a time");
    let status = on_both!(status, |count| async {
        let (watch, mut successes) = (Stopwatch::start(), 0);
        for _ in 0..count {
            successes += u64::from(Command::new("true").status().await.unwrap().success());
        }
        watch.stop(successes, count)
    });

    let output = Row::time("output", "collect the output of `echo`, 50 at a time");
    let output = on_both!(output.batches_of(BATCH), |count| async {
        let (watch, mut bytes) = (Stopwatch::start(), 0);
        for _ in 0..count / BATCH {
            let batch = (0..BATCH).map(|_| Command::new("echo").arg("hello").output());
            for output in join_all(batch).await {
                bytes += output.unwrap().stdout.len() as u64;
            }
        }
        watch.stop(bytes, count * 6)
    });

    let pipes = Row::time("pipes", "round trip of 64 bytes through `cat`");
    let pipes = on_both!(pipes, |count| async {
        let mut command = Command::new("cat");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut cat = command.spawn().unwrap();
        let (input, output) = (cat.stdin.as_mut().unwrap(), cat.stdout.as_mut().unwrap());
        let (watch, mut sum) = (Stopwatch::start(), 0);
        for _ in 0..count {
            let mut echoed = [0; 64];
            input.write_all(&[1; 64]).await.unwrap();
            output.read_exact(&mut echoed).await.unwrap();
            sum += u64::from(echoed[63]);
        }
        let elapsed = watch.stop(sum, count);
        cat.wait().await.unwrap();
        elapsed
    });

    let rows = vec![status, output, pipes];
    harness::run_area("processes", vec![("processes", rows)]);
}
