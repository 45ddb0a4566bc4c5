//! Cached reads on overlayfs, the file system of containers, which cannot be asked not to wait.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::ptr::null;

use harness::Target::Times;
use harness::{Row, Sample, Stopwatch};
use peers::{Fibers, Monoio, Runtime, Tasks, hand_off, on};

use crate::{BLOCK, Cache, block_of, number_in, prepared};

pub fn row() -> Row {
    /// `$read` fills `$buffer` from `$offset`, and gives how much it read.
    macro_rules! workload {
        ($count:ident, $open:expr, |$file:ident, $buffer:ident, $offset:ident| $read:expr) => {
            async move {
                let $file = match mounted() {
                    Ok(path) => R::wait($open(path)).await.unwrap(),
                    Err(refusal) => return refusal,
                };
                let (mut $buffer, mut sum) = (vec![0; BLOCK], 0);
                // The first read may start a thread.
                let $offset = 0;
                $read.unwrap();
                let expected = (0..$count).map(block_of).sum();
                let watch = Stopwatch::start();
                for read in 0..$count {
                    let $offset = block_of(read) * BLOCK as u64;
                    assert_eq!($read.unwrap(), BLOCK);
                    sum += number_in(&$buffer);
                }
                watch.stop(sum, expected).into()
            }
        };
    }
    let row = Row::time("overlay", "cached 4 KiB read on overlayfs");
    let row = row.target(Times(10.0)).isolated();
    let row = on!(row, [Tasks, Fibers], Io, |count| {
        workload!(count, twoply::fs::File::open, |file, buffer, offset| {
            R::wait(file.read_at(&mut buffer, offset)).await
        })
    });
    let row = on!(row, [Monoio], Io, |count| {
        workload!(count, monoio::fs::File::open, |file, buffer, offset| {
            let result;
            (result, buffer) = file.read_at(buffer, offset).await;
            result
        })
    });
    row.reference("floor: `pread` and a bare hand-off", |count| {
        let (file, mut buffer) = match mounted() {
            Ok(path) => (std::fs::File::open(path).unwrap(), [0; BLOCK]),
            Err(refusal) => return refusal,
        };
        let read = |read| {
            let offset = block_of(read) * BLOCK as u64;
            file.read_exact_at(&mut buffer, offset).unwrap();
        };
        hand_off::bare(count, read).into()
    })
}

/// The cached data, seen through an overlay that only this process has.
fn mounted() -> Result<PathBuf, Sample> {
    let (data, root) = (prepared(Cache::Warm), harness::target_directory());
    let [lower, upper, work, merged] = ["lower", "upper", "work", "merged"].map(|name| {
        let folder = root.join("overlay").join(name);
        std::fs::create_dir_all(&folder).unwrap();
        folder.into_os_string().into_string().unwrap()
    });
    let link = PathBuf::from(&lower).join("blocks.bin");
    // A link of an earlier sample's is replaced.
    let _ = std::fs::remove_file(&link);
    std::fs::hard_link(data, link).unwrap();
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work}");
    let [target, options] = [merged.clone(), options].map(|it| CString::new(it).unwrap());
    match mount_privately(&target, &options) {
        Ok(()) => Ok(PathBuf::from(merged).join("blocks.bin")),
        Err(error) => Err(Sample::Unable(format!("cannot mount an overlay: {error}"))),
    }
}

fn mount_privately(target: &CStr, options: &CStr) -> io::Result<()> {
    let (kind, private) = (c"overlay".as_ptr(), libc::MS_REC | libc::MS_PRIVATE);
    // SAFETY: every pointer is to a live C string, or is null where the call ignores it.
    let is_mounted = unsafe {
        libc::unshare(libc::CLONE_NEWNS) == 0
            && libc::mount(null(), c"/".as_ptr(), null(), private, null()) == 0
            && libc::mount(kind, target.as_ptr(), kind, 0, options.as_ptr().cast()) == 0
    };
    is_mounted
        .then_some(())
        .ok_or_else(io::Error::last_os_error)
}
