//! Reading files, from the page cache and from the disk.

mod changes;
mod overlay;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use harness::Target::{Level, Within};
use harness::{Row, Stopwatch};
use peers::{Compio, Fibers, Needs, Runtime, Tasks, Tokio, join_all, on};

const BLOCK: usize = 4096;
const BLOCKS: u64 = 16 * 1024;

fn main() {
    let cached = Row::time("cached", "cached 4 KiB read").target(Within(1.15, "`pread`".into()));
    let cold = |name: &str, title: &str| Row::time(name, title).count(1024).turns(7).target(Level);
    let rows = vec![
        reads(cached, Cache::Warm, 1),
        reads(
            cold("cold", "cold 4 KiB read, one at a time"),
            Cache::Cold,
            1,
        ),
        reads(
            cold("cold-32", "cold 4 KiB read, 32 at a time"),
            Cache::Cold,
            32,
        ),
        overlay::row(),
        whole_files(),
    ];
    harness::run_area(
        "files",
        vec![("files", rows), ("files-changes", changes::rows())],
    );
}

#[derive(Clone, Copy)]
enum Cache {
    Warm,
    Cold,
}

/// A file whose every word is the number of its block. It lies in the target directory, since
/// `/tmp` is often no disk.
fn data(name: &str, blocks: u64) -> PathBuf {
    let path = harness::target_directory().join(name);
    if !path
        .metadata()
        .is_ok_and(|known| known.len() == blocks * BLOCK as u64)
    {
        let mut file = BufWriter::new(File::create(&path).unwrap());
        for block in 0..blocks {
            file.write_all(&block.to_le_bytes().repeat(BLOCK / 8))
                .unwrap();
        }
        file.into_inner().unwrap().sync_all().unwrap();
    }
    path
}

fn prepared(cache: Cache) -> PathBuf {
    let path = data("blocks.bin", BLOCKS);
    let file = File::open(&path).unwrap();
    match cache {
        Cache::Warm => {
            let mut chunk = vec![0; 64 * BLOCK];
            for offset in (0..BLOCKS * BLOCK as u64).step_by(chunk.len()) {
                file.read_exact_at(&mut chunk, offset).unwrap();
            }
        }
        Cache::Cold => {
            // SAFETY: the descriptor is open, and advice touches none of our memory.
            let error =
                unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
            assert_eq!(error, 0);
        }
    }
    path
}

/// Visits every block before any again, in strides that defeat read-ahead.
fn block_of(read: u64) -> u64 {
    (read + 1) * 6151 % BLOCKS
}

fn number_in(block: &[u8]) -> u64 {
    u64::from_le_bytes(*block.last_chunk().unwrap())
}

fn reads(row: Row, cache: Cache, readers: u64) -> Row {
    /// `$read` fills `$buffer` from `$offset`, and gives how much it read.
    macro_rules! workload {
        ($count:ident, $open:expr, |$file:ident, $buffer:ident, $offset:ident| $read:expr) => {
            async move {
                let file = Rc::new(R::wait($open(prepared(cache))).await.unwrap());
                let reader = |first| {
                    let $file = file.clone();
                    R::spawn(async move {
                        let mut $buffer = vec![0; BLOCK];
                        let mut sum = 0;
                        for read in (first..$count).step_by(readers as usize) {
                            let $offset = block_of(read) * BLOCK as u64;
                            assert_eq!($read.unwrap(), BLOCK);
                            sum += number_in(&$buffer);
                        }
                        sum
                    })
                };
                let expected = (0..$count).map(block_of).sum();
                let watch = Stopwatch::start();
                let sum = join_all::<R>((0..readers).map(reader).collect::<Vec<_>>()).await;
                watch.stop(sum, expected)
            }
        };
    }
    let row = on!(row, [Tasks, Fibers], Io, |count| {
        workload!(count, twoply::fs::File::open, |file, buffer, offset| {
            R::wait(file.read_at(&mut buffer, offset)).await
        })
    });
    let row = on!(row, [Compio], Io, |count| {
        workload!(count, compio::fs::File::open, |file, buffer, offset| {
            let result;
            (result, buffer) = compio::io::AsyncReadAt::read_at(&*file, buffer, offset)
                .await
                .into();
            result
        })
    });
    // tokio's `File` has no positioned read. This takes one trip to a thread; seeking takes two.
    let row = on!(row, [Tokio], Tasks, |count| {
        workload!(
            count,
            async |path| File::open(path).map(Arc::new),
            |file, buffer, offset| {
                let file = Arc::clone(&file);
                let result;
                let job = move || (file.read_at(&mut buffer, offset), buffer);
                (result, buffer) = tokio::task::spawn_blocking(job).await.unwrap();
                result
            }
        )
    });
    if readers > 1 {
        return row;
    }
    row.reference("`pread`", move |count| {
        type R = Tasks;
        R::run(
            Needs::Tasks,
            workload!(
                count,
                async |path| File::open(path),
                |file, buffer, offset| { file.read_at(&mut buffer, offset) }
            ),
        )
    })
}

fn whole_files() -> Row {
    async fn repeat(count: u64, read: impl AsyncFn(&Path) -> std::io::Result<Vec<u8>>) -> Duration {
        let path = data("small.bin", 4);
        let watch = Stopwatch::start();
        let mut sum = 0;
        for _ in 0..count {
            sum += number_in(&read(&path).await.unwrap());
        }
        watch.stop(sum, 3 * count)
    }
    let row = Row::time("whole", "`fs::read` of a cached 16 KiB file").target(Level);
    let row = on!(row, [Tasks, Fibers], Io, |count| {
        repeat(count, async |path| R::wait(twoply::fs::read(path)).await)
    });
    let row = on!(row, [Compio], Io, |count| repeat(count, async |path| {
        compio::fs::read(path).await
    }));
    on!(row, [Tokio], Tasks, |count| repeat(count, async |path| {
        tokio::fs::read(path).await
    }))
    .reference("`std::fs::read`", |count| {
        twoply::block_on(repeat(count, async |path| std::fs::read(path)))
    })
}
