//! A write goes out, once, at the first of its polls that finds room.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io::IoSlice;
use std::rc::Rc;

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use twoply::io::Interest;
use twoply::net::UnixStream;

use super::{Call, World, check, rest};

/// What the stream is filled with. No write has this byte.
const FILLER: u8 = 0;

struct Writer {
    socket: UnixStream,
    is_full: Cell<bool>,
    expected: RefCell<Vec<u8>>,
}

struct Writes {
    writer: Rc<Writer>,
    peer: UnixStream,
    received: RefCell<Vec<u8>>,
    calls: Cell<u8>,
}

async fn write(mut socket: &UnixStream, kind: u8, bytes: Vec<u8>) {
    let len = bytes.len();
    let count = match kind % 6 {
        0 => socket.write(&bytes).await,
        1 => socket.write_vectored(&[IoSlice::new(&bytes)]).await,
        4 => {
            let send = || socket2::SockRef::from(socket).send(&bytes);
            socket.async_io(Interest::WRITABLE, send).await
        }
        5 => {
            socket.ready(Interest::WRITABLE).await.unwrap();
            socket.try_write_vectored(&[IoSlice::new(&bytes)])
        }
        2 => socket.write_owned(bytes).await.0,
        _ => socket.write_all_owned(bytes).await.0.map(|()| len),
    };
    assert_eq!(count.unwrap(), len);
}

impl World for Writes {
    fn call(&self, kind: u8, len: usize) -> Call {
        self.calls.set(self.calls.get() + 1);
        let (writer, mut unsent) = (self.writer.clone(), vec![self.calls.get(); len]);
        let call = async move {
            let mut call = std::pin::pin!(write(&writer.socket, kind, unsent.clone()));
            let modelled = poll_fn(|context| {
                if !writer.is_full.get() {
                    writer.expected.borrow_mut().append(&mut unsent);
                }
                call.poll_unpin(context)
            });
            modelled.await;
        };
        call.boxed_local()
    }

    /// Empties a full stream, and sometimes fills one that has room.
    async fn move_peer(&self, amount: usize) {
        let Writer {
            socket, is_full, ..
        } = &*self.writer;
        if is_full.get() {
            rest().await;
            let mut buffer = [0; 4096];
            while let Ok(count) = self.peer.try_read(&mut buffer) {
                self.received.borrow_mut().extend(&buffer[..count]);
            }
            is_full.set(false);
            socket.writable().await.unwrap();
        } else if amount < 6 {
            while socket.try_write(&[FILLER; 16384]).is_ok() {}
            while socket.try_write(&[FILLER]).is_ok() {}
            is_full.set(true);
        }
    }

    fn can_progress(&self) -> bool {
        !self.writer.is_full.get()
    }

    async fn finish(mut self) {
        (&self.writer.socket).close().await.unwrap();
        let mut received = self.received.take();
        self.peer.read_to_end(&mut received).await.unwrap();
        let filler = [FILLER; 64];
        let written = received.chunks(64).filter(|it| **it != filler).flatten();
        let written: Vec<u8> = written.copied().filter(|it| *it != FILLER).collect();
        assert_eq!(written, self.writer.expected.take());
    }
}

#[test]
fn writes_to_a_stream_follow_the_model() {
    check(async || {
        let (socket, peer) = UnixStream::pair().unwrap();
        socket.set_send_buffer_size(32768).unwrap();
        Writes {
            writer: Rc::new(Writer {
                socket,
                is_full: Cell::new(false),
                expected: RefCell::default(),
            }),
            peer,
            received: RefCell::default(),
            calls: Cell::new(0),
        }
    });
}
