//! `unix::pipe`.

use std::io::ErrorKind;

use futures::{AsyncReadExt, AsyncWriteExt, join};
use twoply::net::unix::pipe::{OpenOptions, Receiver, Sender, pipe};

use crate::support::{pattern, run};

#[test]
fn more_than_a_pipe_holds_passes_through_it_in_order() {
    let (mut sender, mut receiver) = pipe().unwrap();
    let (bytes, mut got) = (&pattern(300_000), Vec::new());
    let send = async move { sender.write_all(bytes).await };
    let (sent, read) = run(async { join!(send, receiver.read_to_end(&mut got)) });
    sent.and(read).unwrap();
    assert!(got == *bytes);
}

#[test]
fn the_wrong_end_or_kind_of_file_is_refused() {
    let (sender, receiver) = pipe().unwrap();
    let errors = [
        Receiver::from_owned_fd(sender.into_blocking_fd().unwrap()).unwrap_err(),
        Sender::from_owned_fd(receiver.into_nonblocking_fd().unwrap()).unwrap_err(),
        Receiver::from_file(tempfile::tempfile().unwrap()).unwrap_err(),
    ];
    assert_eq!(
        errors.map(|error| error.kind()),
        [ErrorKind::InvalidInput; 3]
    );
}

#[test]
fn a_fifo_does_not_end_before_it_has_had_a_writer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
    // SAFETY: the pointer is to a live C string.
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o600) }, 0);
    let options = OpenOptions::new();
    let refusal = options.open_sender(&path).unwrap_err();
    assert_eq!(refusal.raw_os_error(), Some(libc::ENXIO));
    let (mut receiver, mut text) = (options.open_receiver(&path).unwrap(), String::new());
    let send = async {
        let sender = options.open_sender(&path).unwrap();
        sender.writable().await.unwrap();
        sender.try_write(b"late").unwrap();
    };
    run(async { join!(receiver.read_to_string(&mut text), send).0.unwrap() });
    assert_eq!(text, "late");
}
