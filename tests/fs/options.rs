//! Vectored writes, times, links, and the options of files and folders.

use std::io::{ErrorKind, IoSlice};
use std::time::{Duration, SystemTime};

use futures::AsyncWriteExt;
use twoply::block_on;
use twoply::fs::DirBuilder;

use crate::support::{Scratch, pattern, poll_once};

#[test]
fn a_vectored_write_takes_every_slice_up_to_the_limit_of_one_write() {
    let (scratch, long) = (Scratch::holding(""), pattern(2 << 20));
    block_on(async {
        let mut file = scratch.open_to_update().await;
        let slices = [&b""[..], b"one", b"", b"two", &long].map(IoSlice::new);
        assert_eq!(file.write_vectored(&slices[..1]).await.unwrap(), 0);
        assert_eq!(file.write_vectored(&slices[..4]).await.unwrap(), 6);
        assert_eq!(file.write_vectored(&slices[3..]).await.unwrap(), 1 << 20);
    });
    assert!(scratch.contents() == [b"onetwotwo", &long[..(1 << 20) - 3]].concat());
}

#[test]
fn a_time_that_is_set_outlasts_an_earlier_write_that_was_given_up() {
    let scratch = Scratch::holding("");
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    block_on(async {
        let mut file = scratch.open_to_update().await;
        let _ = poll_once(file.write(&pattern(500_000)));
        file.set_modified(time).await.unwrap();
    });
    assert_eq!(
        scratch.as_ref().metadata().unwrap().modified().unwrap(),
        time
    );
}

#[test]
fn a_builder_makes_parents_only_when_told_to() {
    let scratch = Scratch::missing();
    let (path, mut builder) = (scratch.as_ref().join("inner"), DirBuilder::new());
    assert_eq!(
        block_on(builder.create(&path)).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    #[cfg(unix)]
    builder.mode(0o700);
    block_on(builder.recursive(true).create(&path)).unwrap();
    assert!(path.is_dir());
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        0o700
    );
}

#[test]
#[cfg(unix)]
fn a_relative_link_is_from_its_own_folder_and_a_flag_can_refuse_it() {
    use std::os::unix::fs::MetadataExt;
    use twoply::fs;
    let scratch = Scratch::holding("text");
    let link = scratch.as_ref().with_file_name("link");
    block_on(async {
        let _ = poll_once(fs::symlink("file", &link));
        assert_eq!(fs::read(&link).await.unwrap(), b"text");
        let mut options = fs::File::options();
        options.read(true).custom_flags(libc::O_NOFOLLOW);
        options.open(&link).await.unwrap_err();
        options.open(&scratch).await.unwrap();
        let mut entries = fs::read_dir(link.parent().unwrap()).await.unwrap();
        let entry = entries.next_entry().await.unwrap().unwrap();
        assert_eq!(entry.ino(), entry.metadata().await.unwrap().ino());
    });
}
