//! File calls that clean-up makes need no free thread.

use std::io::{BufWriter, Write};
use std::time::Duration;

use twoply::io::SyncIo;
use twoply::task::set_max_blocking_threads;
use twoply::time::timeout;
use twoply::{Awaitable, block_on, fs, stackful};

use crate::common::{isolated, on_drop};
use crate::support::{Scratch, stall_blocking_threads};

#[test]
fn a_cancelled_fiber_removes_its_file_though_every_thread_waits_for_it() {
    isolated(|| {
        let (scratch, _gate) = (Scratch::holding(""), stall_blocking_threads());
        let path = scratch.as_ref().to_owned();
        let fiber = stackful::awaitable(|| {
            let _removes = on_drop(|| fs::remove_file(path).wait().unwrap());
            std::future::pending::<()>().wait();
        });
        block_on(async { timeout(Duration::from_millis(1), fiber).await }).unwrap_err();
        assert!(!scratch.as_ref().exists());
    });
}

#[test]
fn the_only_blocking_thread_can_itself_write_a_file() {
    isolated(|| {
        set_max_blocking_threads(1);
        let scratch = Scratch::missing();
        let file = std::fs::File::create(&scratch).unwrap();
        let job = twoply::spawn_blocking(|| {
            BufWriter::new(SyncIo::new(fs::File::from_std(file))).write_all(b"kept")
        });
        job.wait().unwrap().unwrap();
        assert_eq!(scratch.contents(), b"kept");
    });
}
