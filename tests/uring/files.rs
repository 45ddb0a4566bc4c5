//! Reads that the page cache cannot answer. A pipe stands for a disk that is as slow as we like.

use std::io::{PipeWriter, Write};
use std::os::fd::OwnedFd;

use futures::{AsyncReadExt, poll};
use twoply::fs::File;
use twoply::net::{Backend, backend};
use twoply::time::{self, Duration, sleep, timeout};
use twoply::{Awaitable, block_on};

use crate::common::isolated;
use crate::support::{MOMENT, open_descriptors, run};

fn slow_file() -> (File, PipeWriter) {
    let (reader, writer) = std::io::pipe().unwrap();
    (File::from_std(OwnedFd::from(reader).into()), writer)
}

#[test]
fn a_read_holds_a_paused_clock() {
    time::pause();
    let start = time::now();
    let (mut file, mut writer) = slow_file();
    let thread = std::thread::spawn(move || {
        std::thread::sleep(MOMENT * 20);
        writer.write_all(b"abc").unwrap();
    });
    let count = timeout(Duration::from_secs(1), file.read(&mut [0; 8])).wait();
    assert_eq!((count.unwrap().unwrap(), time::now()), (3, start));
    thread.join().unwrap();
}

#[test]
fn abandoned_reads_let_go_of_their_files_in_the_loop_and_at_thread_exit() {
    isolated(|| {
        let before = open_descriptors();
        let abandon_reads = async || {
            let mut writers = Vec::new();
            let mut files = Vec::new();
            for _ in 0..300 {
                let (mut file, writer) = slow_file();
                assert!(poll!(file.read(&mut [0; 8])).is_pending());
                writers.push(writer);
                files.push(file);
            }
            writers
        };
        let thread = std::thread::spawn(move || {
            // A thread's read cannot be cancelled.
            if backend() == Backend::Readiness {
                return Vec::new();
            }
            let with_ring = open_descriptors();
            run(async {
                let writers = abandon_reads().await;
                while open_descriptors() > with_ring + writers.len() {
                    sleep(MOMENT).await;
                }
            });
            block_on(abandon_reads())
        });
        let writers = thread.join().unwrap();
        assert_eq!(open_descriptors(), before + writers.len());
    });
}

#[test]
fn a_dropped_read_closes_its_file_though_no_executor_runs_again() {
    if backend() != Backend::IoUring {
        return;
    }
    // Alone, because a child process of another test could inherit the pipe.
    isolated(|| {
        let (mut file, mut writer) = slow_file();
        let mut byte = [0];
        block_on(async { assert!(poll!(file.read(&mut byte)).is_pending()) });
        drop(file);
        let error = writer.write(b"x").unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::BrokenPipe);
    });
}
