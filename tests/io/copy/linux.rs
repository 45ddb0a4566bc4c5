//! Copies that Linux makes in the kernel.

use std::os::fd::AsRawFd;

use twoply::net::{UnixStream, unix::pipe};

use super::*;
use crate::common::isolated;

#[test]
fn pipes_unix_sockets_and_halves_carry_the_bytes_on() {
    let bytes = pattern(2 << 20);
    let source = stored(&bytes);
    block_on(async {
        let mut file = File::open(&source).await.unwrap();
        let (mut sender, mut receiver) = pipe::pipe().unwrap();
        let (near, far) = UnixStream::pair().unwrap();
        let (mut writer, mut reader) = (near.into_split().1, far.into_split().0);
        let (first, second, out) = join!(
            async move { copy(&mut file, &mut sender).await },
            async move { copy(&mut receiver, &mut writer).await },
            through_socket(&mut reader),
        );
        assert_eq!([first.unwrap(), second.unwrap()], [2 << 20; 2]);
        assert_same(&out, &bytes);
    });
}

#[test]
fn a_file_that_is_not_in_memory_and_one_that_the_kernel_makes_up_are_sent_whole() {
    let bytes = pattern(3 << 20);
    let source = stored(&bytes);
    source.as_file().sync_all().unwrap();
    // SAFETY: the call takes no pointer.
    unsafe { libc::posix_fadvise(source.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
    block_on(async {
        assert_same(
            &through_socket(&mut File::open(&source).await.unwrap()).await,
            &bytes,
        );
        let (target, expected) = (stored(b""), std::fs::read("/proc/version").unwrap());
        let mut version = File::open("/proc/version").await.unwrap();
        copy(&mut version, &mut File::create(&target).await.unwrap())
            .await
            .unwrap();
        assert_eq!(std::fs::read(&target).unwrap(), expected);
    });
}

#[test]
fn a_pipe_that_cannot_take_bytes_back_keeps_its_limit_and_its_buffer() {
    block_on(async {
        let (sender, receiver) = pipe::pipe().unwrap();
        send(sender, b"bodynext").await;
        let mut buffered = BufReader::new(receiver);
        let mut body = (&mut buffered).take(4);
        let mut full = Cursor::new(&mut [][..]);
        copy(&mut body, &mut full).await.unwrap_err();
        assert_eq!(body.limit(), 0);
        assert_eq!(receive(buffered).await, b"next");
    });
}

#[test]
fn a_copy_from_one_file_system_to_another_is_whole() {
    let bytes = pattern(700_000);
    let (source, target) = (
        stored(&bytes),
        tempfile::NamedTempFile::new_in("/dev/shm").unwrap(),
    );
    block_on(async {
        let mut reader = File::from_std(source.reopen().unwrap());
        copy(&mut reader, &mut File::create(&target).await.unwrap())
            .await
            .unwrap();
    });
    assert_same(&std::fs::read(&target).unwrap(), &bytes);
}

#[test]
fn urgent_data_neither_ends_nor_stalls_a_copy() {
    let bytes = pattern(400_000);
    block_on(async {
        let (mut near, mut far) = pair().await;
        let sending = async {
            near.write_all(&bytes[..200_000]).await.unwrap();
            near.writable().await.unwrap();
            // SAFETY: the byte outlives the call.
            let sent =
                unsafe { libc::send(near.as_raw_fd(), b"!".as_ptr().cast(), 1, libc::MSG_OOB) };
            assert_eq!(sent, 1);
            send(near, &bytes[200_000..]).await;
        };
        assert_same(&join!(sending, through_socket(&mut far)).1, &bytes);
    });
}

#[test]
fn a_peer_that_has_gone_is_an_error_even_where_sigpipe_would_kill() {
    isolated(|| {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let source = stored(&pattern(1 << 20));
        block_on(async {
            let (mut near, _) = UnixStream::pair().unwrap();
            let error = copy(&mut File::open(&source).await.unwrap(), &mut near).await;
            assert_eq!(error.unwrap_err().kind(), ErrorKind::BrokenPipe);
        });
    });
}
