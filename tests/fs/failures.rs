use futures::io::{AsyncReadExt, AsyncWriteExt};
use twoply::block_on;
use twoply::fs::File;

use crate::support::Scratch;

#[test]
fn using_a_file_against_its_mode_is_an_error() {
    block_on(async {
        let scratch = Scratch::holding("abc");
        let mut reader = File::open(&scratch).await.unwrap();
        reader.write_all(b"x").await.unwrap_err();
        reader.write_at(b"x", 0).await.unwrap_err();
        reader.set_len(0).await.unwrap_err();
        let mut writer = File::options().write(true).open(&scratch).await.unwrap();
        writer.read(&mut [0]).await.unwrap_err();
        writer.read_at(&mut [0], 0).await.unwrap_err();
        assert_eq!(scratch.contents(), b"abc");
    });
}

#[test]
fn an_acknowledged_write_needs_no_flush() {
    let scratch = Scratch::missing();
    block_on(async {
        let mut file = File::create(&scratch).await.unwrap();
        for written in 1..=50 {
            file.write_all(b"x").await.unwrap();
            assert_eq!(scratch.contents().len(), written);
        }
        std::mem::drop(file);
    });
    assert_eq!(scratch.contents(), [b'x'; 50]);
}

#[cfg(target_os = "linux")]
mod full_disk {
    use std::io::ErrorKind;
    use std::task::Poll;

    use super::*;
    use crate::common::isolated;
    use crate::support::{pattern, poll_once, stall_blocking_threads};

    #[test]
    fn each_kind_of_write_reports_it() {
        block_on(async {
            let mut file = File::create("/dev/full").await.unwrap();
            let results = [
                file.write_all(b"x").await,
                file.write_all(b"x").await,
                file.write_all_at(b"x", 0).await,
                twoply::fs::write("/dev/full", "x").await,
            ];
            for result in results {
                assert_eq!(result.unwrap_err().kind(), ErrorKind::StorageFull);
            }
        });
    }

    #[test]
    fn the_failure_of_a_cancelled_write_is_reported_next() {
        block_on(async {
            let mut file = File::create("/dev/full").await.unwrap();
            // A write that fails before its first poll ends was not cancelled, so try again.
            while let Poll::Ready(result) = poll_once(file.write(b"x")) {
                result.unwrap_err();
            }
            assert_eq!(
                file.flush().await.unwrap_err().kind(),
                ErrorKind::StorageFull
            );
            file.flush().await.unwrap();
        });
    }

    #[test]
    fn a_write_that_fits_in_part_reports_exactly_that_part() {
        isolated(|| {
            let limit = libc::rlimit {
                rlim_cur: 1000,
                rlim_max: 1000,
            };
            // SAFETY: the pointer is to a live `rlimit`, and no handler is installed.
            unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
            }
            block_on(async {
                let (scratch, contents) = (Scratch::missing(), pattern(1500));
                let mut file = File::create(&scratch).await.unwrap();
                assert_eq!(file.write(&contents).await.unwrap(), 1000);
                let error = file.write(&contents[1000..]).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::FileTooLarge);
                assert_eq!(scratch.contents(), contents[..1000]);
                twoply::fs::write(&scratch, &contents).await.unwrap_err();

                let (file, gate) = (
                    File::create(&scratch).await.unwrap(),
                    stall_blocking_threads(),
                );
                let write = |at: usize| file.write_at(&contents[at..at + 400], at as u64);
                let mut writes = futures::future::join_all([0, 400, 800, 1100].map(write));
                assert!(poll_once(&mut writes).is_pending());
                drop(gate);
                let counts = writes
                    .await
                    .into_iter()
                    .map(|it| it.map_err(|it| it.kind()));
                let too_large = Err(ErrorKind::FileTooLarge);
                assert_eq!(
                    Vec::from_iter(counts),
                    [Ok(400), Ok(400), Ok(200), too_large]
                );
                assert_eq!(scratch.contents(), contents[..1000]);

                let mut file = File::create(&scratch).await.unwrap();
                let gate = stall_blocking_threads();
                assert!(poll_once(file.write(&contents)).is_pending());
                drop(gate);
                let error = file.flush().await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::FileTooLarge);
            });
        });
    }
}
