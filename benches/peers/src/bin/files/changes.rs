//! Writing files, and listing them.

use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use compio::io::AsyncWriteAtExt;
use futures::AsyncWriteExt;
use harness::Target::{Level, Times};
use harness::{Row, Stopwatch, process};
use peers::hand_off::{self, Cores};
use peers::{Compio, Fibers, Monoio, Needs, Runtime, Tasks, Tokio, join_all, on};
use twoply::fs::{self, File};
use twoply::io::SyncIo;

use crate::{BLOCK, data};

const LINE: [u8; 100] = [b'x'; 100];
const WRITERS: u64 = 32;
const ENTRIES: u64 = 1000;

pub fn rows() -> Vec<Row> {
    let row = |name: &str, title: &str, target| Row::time(name, title).target(target);
    let shared = |name, title, target| row(name, title, target).batches_of(WRITERS);
    let scarce = Cores::SCARCE.map(|(cores, suffix, place)| {
        let row = row(
            &format!("append-{suffix}"),
            &format!("append 100 B, {place}"),
            Level,
        );
        appends(row.count(2000).isolated(), cores, false)
    });
    let append = appends(
        row("append", "append 100 B", Times(10.0)),
        Cores::Idle,
        false,
    );
    let mut rows = vec![
        append.reference("floor: `write` and a bare hand-off", |count| {
            let mut file = std::fs::File::create(output()).unwrap();
            hand_off::bare(count, |_| file.write_all(&LINE).unwrap())
        }),
        appends(
            row("append-cpu", "the same, in CPU time", Level),
            Cores::Idle,
            true,
        ),
        writes(
            shared("write-32", "4 KiB `write_at`, 32 at a time", Level),
            1,
            false,
        ),
        writes(
            shared("sync-32", "the same, each with a sync", Times(2.0)),
            1,
            true,
        ),
        writes(
            shared(
                "write-apart",
                "4 KiB `write_at`, 32 at a time, no two adjoining",
                Level,
            ),
            2,
            false,
        ),
        replacements(row("replace", "`fs::write` of an empty file", Level), 1),
        replacements(
            shared("replace-32", "the same, 32 files at a time", Level),
            WRITERS,
        ),
        copies(row(
            "copy",
            "copy a MiB between open files, through the I/O traits",
            Times(3.0),
        )),
        listings(row(
            "list",
            "`read_dir` with metadata, an entry",
            Times(10.0),
        )),
    ];
    rows.extend(scarce);
    rows
}

fn output() -> PathBuf {
    harness::target_directory().join("output.bin")
}

fn appends(row: Row, cores: Cores, in_cpu_time: bool) -> Row {
    /// Like `on!`, but the runtime is made on those cores too.
    macro_rules! on_cores {
        ($row:expr, $runtime:ty, $needs:ident, |$count:ident| $workload:expr) => {{
            type R = $runtime;
            $row.with(R::SIDE, R::NAME, move |$count| {
                cores.run(|| R::run(Needs::$needs, $workload))
            })
        }};
    }
    /// Every contender returns only once the system has the bytes.
    macro_rules! workload {
        ($count:ident, $create:expr, |$file:pat_param, $end:pat_param| $append:expr) => {
            async move {
                let $file = R::wait($create(output())).await.unwrap();
                let (watch, cpu) = (Stopwatch::start(), process::cpu_time());
                for $end in (0..$count).map(|line| line * LINE.len() as u64) {
                    $append.unwrap();
                }
                let written = output().metadata().unwrap().len();
                let elapsed = watch.stop(written, $count * LINE.len() as u64);
                match in_cpu_time {
                    true => process::cpu_time() - cpu,
                    false => elapsed,
                }
            }
        };
    }
    let row = on_cores!(row, Tasks, Io, |count| {
        workload!(count, File::create, |mut file, _| file
            .write_all(&LINE)
            .await)
    });
    let row = on_cores!(row, Fibers, Io, |count| {
        let create = async |path| File::create(path).await.map(SyncIo::new);
        workload!(count, create, |mut file, _| file.write_all(&LINE))
    });
    let row = on_cores!(row, Monoio, Io, |count| {
        workload!(count, monoio::fs::File::create, |file, end| {
            file.write_all_at(&LINE[..], end).await.0
        })
    });
    on_cores!(row, Tokio, Tasks, |count| {
        use tokio::io::AsyncWriteExt;
        workload!(count, tokio::fs::File::create, |mut file, _| {
            file.write_all(&LINE).await.and(file.flush().await)
        })
    })
}

/// Each writer has a block of its own, `stride` blocks after that of the one before.
fn writes(row: Row, stride: u64, syncs: bool) -> Row {
    static BYTES: [u8; BLOCK] = [1; BLOCK];
    macro_rules! workload {
        ($count:ident, $create:expr, |$file:ident, $offset:ident| $write:expr) => {
            async move {
                let file = Rc::new(R::wait($create(output())).await.unwrap());
                // The blocks exist beforehand, so that a sync has no metadata to write.
                let whole = std::fs::File::options().write(true).open(output()).unwrap();
                whole
                    .write_all_at(&BYTES.repeat((WRITERS * stride) as usize), 0)
                    .unwrap();
                whole.sync_all().unwrap();
                let writer = |number| {
                    let ($file, $offset) = (file.clone(), number * stride * BLOCK as u64);
                    R::spawn(async move {
                        for _ in 0..$count / WRITERS {
                            $write.unwrap();
                            if syncs {
                                R::wait($file.sync_data()).await.unwrap();
                            }
                        }
                        $count / WRITERS
                    })
                };
                let watch = Stopwatch::start();
                let done = join_all::<R>(Vec::from_iter((0..WRITERS).map(writer))).await;
                watch.stop(done, $count)
            }
        };
    }
    let row = on!(row, [Tasks, Fibers], Io, |count| {
        workload!(count, File::create, |file, offset| {
            R::wait(file.write_all_at(&BYTES, offset)).await
        })
    });
    let row = on!(row, [Monoio], Io, |count| {
        workload!(count, monoio::fs::File::create, |file, offset| {
            file.write_all_at(&BYTES[..], offset).await.0
        })
    });
    let row = on!(row, [Compio], Io, |count| {
        workload!(count, compio::fs::File::create, |file, offset| {
            (&*file).write_all_at(&BYTES[..], offset).await.0
        })
    });
    if stride == 1 {
        return row;
    }
    row.reference("floor: `pwrite`", move |count| {
        let file = std::fs::File::create(output()).unwrap();
        file.write_all_at(&BYTES.repeat((WRITERS * stride) as usize), 0)
            .unwrap();
        let offsets = (0..count).map(|write| write % WRITERS * stride * BLOCK as u64);
        let watch = Stopwatch::start();
        let written = offsets.map(|offset| file.write_at(&BYTES, offset).unwrap() as u64);
        watch.stop(written.sum(), count * BLOCK as u64)
    })
}

/// The files are empty, since ext4 sends to the disk whatever replaces a file's contents.
fn replacements(row: Row, writers: u64) -> Row {
    macro_rules! workload {
        ($count:ident, $write:path) => {
            async move {
                let folder = harness::target_directory().join("replaced");
                std::fs::create_dir_all(&folder).unwrap();
                let writer = |number: u64| {
                    let path = folder.join(number.to_string());
                    R::spawn(async move {
                        for _ in 0..$count / writers {
                            $write(&path, "").await.unwrap();
                        }
                        $count / writers
                    })
                };
                let watch = Stopwatch::start();
                let done = join_all::<R>(Vec::from_iter((0..writers).map(writer))).await;
                watch.stop(done, $count)
            }
        };
    }
    let row = on!(row, [Tasks], Io, |count| workload!(count, fs::write));
    on!(row, [Tokio], Tasks, |count| workload!(
        count,
        tokio::fs::write
    ))
}

fn copies(row: Row) -> Row {
    async fn repeat(
        count: u64,
        copy: impl AsyncFn(std::fs::File, std::fs::File) -> u64,
    ) -> Duration {
        let source = data("mebibyte.bin", (1 << 20) / BLOCK as u64);
        std::fs::copy(&source, output()).unwrap();
        let (watch, mut copied) = (Stopwatch::start(), 0);
        for _ in 0..count {
            let target = std::fs::File::options().write(true).open(output());
            copied += copy(std::fs::File::open(&source).unwrap(), target.unwrap()).await;
        }
        watch.stop(copied, count << 20)
    }
    let row = on!(row, [Tasks, Fibers], Io, |count| {
        repeat(count, async |source, target| {
            let (source, mut target) = (File::from_std(source), File::from_std(target));
            R::wait(futures::io::copy(source, &mut target))
                .await
                .unwrap()
        })
    });
    on!(row, [Tokio], Tasks, |count| {
        repeat(count, async |source, target| {
            let [mut source, mut target] = [source, target].map(tokio::fs::File::from_std);
            tokio::io::copy(&mut source, &mut target).await.unwrap()
        })
    })
}

fn listed() -> PathBuf {
    let folder = harness::target_directory().join("listed");
    if std::fs::create_dir(&folder).is_ok() {
        (0..ENTRIES).for_each(|n| std::fs::write(folder.join(n.to_string()), "x").unwrap());
    }
    folder
}

fn listings(row: Row) -> Row {
    macro_rules! workload {
        ($count:ident, $read_dir:expr) => {
            async move {
                let folder = listed();
                let (watch, mut bytes) = (Stopwatch::start(), 0);
                for _ in 0..$count / ENTRIES {
                    let mut entries = R::wait($read_dir(&folder)).await.unwrap();
                    while let Some(entry) = R::wait(entries.next_entry()).await.unwrap() {
                        bytes += R::wait(entry.metadata()).await.unwrap().len();
                    }
                }
                watch.stop(bytes, $count)
            }
        };
    }
    let row = on!(
        row.batches_of(ENTRIES),
        [Tasks, Fibers],
        Io,
        |count| workload!(count, fs::read_dir)
    );
    on!(row, [Tokio], Tasks, |count| workload!(
        count,
        tokio::fs::read_dir
    ))
    .reference("floor: `std::fs`", |count| {
        let (folder, watch) = (listed(), Stopwatch::start());
        let entries = (0..count / ENTRIES).flat_map(|_| std::fs::read_dir(&folder).unwrap());
        let lengths = entries.map(|entry| entry.unwrap().metadata().unwrap().len());
        watch.stop(lengths.sum(), count)
    })
}
