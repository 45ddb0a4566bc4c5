use std::io::{ErrorKind, Read, SeekFrom};

use futures::future::join_all;
use futures::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use twoply::block_on;
use twoply::fs::{File, OpenOptions};

use crate::support::{Scratch, on_each_executor, pattern};

#[test]
fn a_large_file_is_written_and_read_in_sequence() {
    on_each_executor(async || {
        let (scratch, contents) = (Scratch::missing(), pattern(2_500_000));
        let mut file = File::create(&scratch).await.unwrap();
        file.write_all(&contents).await.unwrap();
        file.sync_all().await.unwrap();
        file.close().await.unwrap();
        scratch.evict();

        let mut read = Vec::new();
        let mut file = File::open(&scratch).await.unwrap();
        file.read_to_end(&mut read).await.unwrap();
        assert!(read == contents);
    });
}

#[test]
fn scattered_reads_are_right_as_a_file_goes_from_cold_to_cached() {
    on_each_executor(async || {
        let contents = pattern(301 << 16);
        let scratch = Scratch::holding(&contents);
        scratch.evict();
        let file = &File::open(&scratch).await.unwrap();
        let read = async |turn: usize| {
            // Strides defeat read-ahead, and one of the blocks is past the end.
            let (offset, mut block) = ((turn * 113 % 302) << 16, [0; 100]);
            let count = file.read_at(&mut block, offset as u64).await.unwrap();
            assert!(block[..count] == contents[offset..contents.len().min(offset + 100)]);
        };
        for first in (0..700).step_by(20) {
            join_all((first..first + 20).map(read)).await;
        }
    });
}

#[test]
fn reads_writes_and_seeks_share_the_cursor() {
    on_each_executor(async || {
        let scratch = Scratch::holding("0123456789");
        let (mut file, mut pair) = (scratch.open_to_update().await, [0; 2]);
        file.read_exact(&mut pair).await.unwrap();
        file.write_all(b"ab").await.unwrap();
        assert_eq!(file.seek(SeekFrom::Current(1)).await.unwrap(), 5);
        file.read_exact(&mut pair).await.unwrap();
        assert_eq!(&pair, b"56");
        assert_eq!(file.seek(SeekFrom::End(-1)).await.unwrap(), 9);
        file.write_all(b"yz").await.unwrap();
        file.seek(SeekFrom::Current(-12)).await.unwrap_err();
        assert_eq!(file.stream_position().await.unwrap(), 11);
        assert_eq!(scratch.contents(), b"01ab45678yz");
    });
}

#[test]
fn positioned_calls_leave_the_cursor_alone() {
    on_each_executor(async || {
        let scratch = Scratch::holding("0123456789");
        let (mut file, mut pair) = (scratch.open_to_update().await, [0; 2]);
        file.read_exact(&mut pair).await.unwrap();
        file.write_all_at(b"ab", 6).await.unwrap();
        file.read_exact_at(&mut pair, 7).await.unwrap();
        assert_eq!(&pair, b"b8");
        file.read_exact(&mut pair).await.unwrap();
        assert_eq!(&pair, b"23");

        assert_eq!(file.read_at(&mut pair, 10).await.unwrap(), 0);
        let error = file.read_exact_at(&mut pair, 9).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    });
}

#[test]
fn many_positioned_calls_share_one_file() {
    const BLOCK: usize = 5000;
    on_each_executor(async || {
        let scratch = Scratch::missing();
        let file = &File::create_new(&scratch).await.unwrap();
        join_all((0..40).map(|index| async move {
            let offset = (index * BLOCK) as u64;
            file.write_all_at(&[index as u8; BLOCK], offset)
                .await
                .unwrap();
        }))
        .await;
        scratch.evict();
        join_all((0..40).map(|index| async move {
            let (mut block, offset) = (vec![0; BLOCK], (index * BLOCK) as u64);
            file.read_exact_at(&mut block, offset).await.unwrap();
            assert!(block == [index as u8; BLOCK]);
        }))
        .await;
    });
}

#[test]
fn the_largest_offset_is_not_taken_for_the_cursor() {
    block_on(async {
        let scratch = Scratch::holding("abc");
        let file = scratch.open_to_update().await;
        let error = file.read_at(&mut [0], u64::MAX).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        let error = file.write_at(b"x", u64::MAX).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_eq!(scratch.contents(), b"abc");
    });
}

#[test]
fn appenders_do_not_overwrite_each_other() {
    block_on(async {
        let scratch = Scratch::missing();
        let mut options = OpenOptions::new();
        options.append(true).create(true);
        let mut first = options.open(&scratch).await.unwrap();
        let mut second = options.open(&scratch).await.unwrap();
        first.write_all(b"a").await.unwrap();
        second.write_all(b"b").await.unwrap();
        first.write_all(b"c").await.unwrap();
        assert_eq!(scratch.contents(), b"abc");
    });
}

#[test]
fn creating_empties_a_file_or_refuses_it() {
    block_on(async {
        let scratch = Scratch::holding("old");
        let error = File::create_new(&scratch).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AlreadyExists);
        assert_eq!(scratch.contents(), b"old");
        File::create(&scratch).await.unwrap();
        assert_eq!(scratch.contents(), b"");
    });
}

#[test]
fn length_and_permissions_show_in_the_metadata() {
    block_on(async {
        let scratch = Scratch::holding("abcdef");
        let file = scratch.open_to_update().await;
        file.set_len(2).await.unwrap();
        file.set_len(4).await.unwrap();
        file.sync_data().await.unwrap();
        assert_eq!(scratch.contents(), b"ab\0\0");

        let metadata = file.metadata().await.unwrap();
        assert_eq!(metadata.len(), 4);
        let mut permissions = metadata.permissions();
        permissions.set_readonly(true);
        file.set_permissions(permissions).await.unwrap();
        assert!(file.metadata().await.unwrap().permissions().readonly());
        file.set_permissions(metadata.permissions()).await.unwrap();
    });
}

#[cfg(unix)]
#[test]
fn a_new_file_gets_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::missing();
    let opening = File::options()
        .write(true)
        .create(true)
        .mode(0o600)
        .open(&scratch);
    let metadata = block_on(async { opening.await?.metadata().await }).unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_cursor_carries_over_to_and_from_std() {
    let (scratch, mut byte) = (Scratch::holding("abc"), [0]);
    let mut original = std::fs::File::open(&scratch).unwrap();
    original.read_exact(&mut byte).unwrap();
    let mut file = File::from_std(original);
    block_on(file.read_exact(&mut byte)).unwrap();
    assert_eq!(&byte, b"b");
    block_on(file.into_std())
        .unwrap()
        .read_exact(&mut byte)
        .unwrap();
    assert_eq!(&byte, b"c");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_closed_however_much_was_written() {
    block_on(async {
        let scratch = Scratch::missing();
        let written = async |length| {
            let mut file = File::create(&scratch).await.unwrap();
            file.write_all(&vec![0; length]).await.unwrap();
            assert_eq!(scratch.descriptors(), 1);
            file
        };
        drop(written(1000).await);
        assert_eq!(scratch.descriptors(), 0);
        written(2 << 20).await.close().await.unwrap();
        assert_eq!(scratch.descriptors(), 0);
        drop(written(2 << 20).await);
        scratch.closed().await;
    });
}

#[test]
fn the_systems_handle_converts_to_a_file() {
    #[cfg(unix)]
    use std::os::fd::OwnedFd as Owned;
    #[cfg(windows)]
    use std::os::windows::io::OwnedHandle as Owned;
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, b"kept").unwrap();
    let (file, mut bytes) = (File::from(Owned::from(file)), [0; 4]);
    let count = twoply::block_on(file.read_at(&mut bytes, 0)).unwrap();
    assert_eq!(&bytes[..count], b"kept");
}
