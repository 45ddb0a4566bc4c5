//! Whichever read ends next gets what the peer sent next.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{ErrorKind, IoSliceMut, Result};
use std::rc::Rc;

use futures::{AsyncReadExt, FutureExt};
use twoply::io::Interest;
use twoply::net::{TcpStream, UdpSocket};

use super::{Call, World, check};
use crate::support::{tcp_pair, udp_pair};

/// The messages that have been sent and not yet read. Each of a stream's is one byte.
#[derive(Default)]
struct Unread {
    messages: RefCell<VecDeque<Vec<u8>>>,
    last_byte: Cell<u8>,
}

impl Unread {
    fn fresh_bytes(&self, len: usize) -> Vec<u8> {
        let next = |_| self.last_byte.replace(self.last_byte.get().wrapping_add(1));
        (0..len).map(next).collect()
    }

    fn is_empty(&self) -> bool {
        self.messages.borrow().is_empty()
    }

    /// Checks that `seen` are the next messages, each cut to `room`.
    fn expect<'a>(&self, seen: impl Iterator<Item = &'a [u8]>, room: usize, is_peek: bool) {
        let (mut messages, mut count) = (self.messages.borrow_mut(), 0);
        for message in seen {
            let next = messages.get(count).map(|it| &it[..it.len().min(room)]);
            assert_eq!(Some(message), next);
            count += 1;
        }
        assert_ne!(count, 0, "a read came back empty");
        messages.drain(..if is_peek { 0 } else { count });
    }
}

fn unless_blocked(result: Result<usize>) -> Option<usize> {
    let is_blocked = matches!(&result, Err(error) if error.kind() == ErrorKind::WouldBlock);
    (!is_blocked).then(|| result.unwrap())
}

/// Reads with a system call of its own, unless it is told to take what the ring got first.
async fn read_directly(socket: &TcpStream, buffer: &mut [u8]) -> Result<usize> {
    let read = || std::io::Read::read(&mut &*socket2::SockRef::from(socket), buffer);
    match socket.async_io(Interest::READABLE, read).await {
        Err(error) if error.kind() == ErrorKind::ResourceBusy => socket.try_read(buffer),
        result => result,
    }
}

struct Stream(Rc<(TcpStream, Unread)>, TcpStream);

impl World for Stream {
    fn call(&self, kind: u8, len: usize) -> Call {
        let (shared, kind) = (self.0.clone(), kind % 14);
        let call = async move {
            let (mut socket, mut buffer) = (&shared.0, vec![0; len]);
            let count = match kind {
                0 => socket.peek(&mut buffer).await,
                1 => socket.read(&mut buffer).await,
                2 => socket.try_read(&mut buffer),
                3 => (socket.read_vectored(&mut [IoSliceMut::new(&mut buffer)])).await,
                4 => {
                    socket.readable().await.unwrap();
                    Ok(socket.try_read(&mut buffer).unwrap())
                }
                5 => {
                    socket.ready(Interest::READABLE).await.unwrap();
                    let buffers = &mut [IoSliceMut::new(&mut buffer)];
                    Ok(socket.try_read_vectored(buffers).unwrap())
                }
                6 => {
                    poll_fn(|context| socket.poll_read_ready(context))
                        .await
                        .unwrap();
                    Ok(socket.try_read(&mut buffer).unwrap())
                }
                7 => poll_fn(|context| socket.poll_peek(context, &mut buffer)).await,
                8 => read_directly(socket, &mut buffer).await,
                _ => {
                    let count;
                    (count, buffer) = socket.read_owned(buffer).await;
                    assert_eq!(buffer.capacity(), len);
                    count
                }
            };
            if let Some(count) = unless_blocked(count) {
                shared
                    .1
                    .expect(buffer[..count].chunks(1), 1, matches!(kind, 0 | 7));
            }
        };
        call.boxed_local()
    }

    async fn move_peer(&self, amount: usize) {
        let bytes = self.0.1.fresh_bytes(amount);
        assert_eq!(self.1.try_write(&bytes).unwrap(), amount);
        (self.0.1.messages.borrow_mut()).extend(bytes.chunks(1).map(Vec::from));
    }

    fn can_progress(&self) -> bool {
        !self.0.1.is_empty()
    }

    async fn finish(self) {
        drop(self.1);
        let mut rest = Vec::new();
        (&self.0.0).read_to_end(&mut rest).await.unwrap();
        assert_eq!(rest, Vec::from(self.0.1.messages.take()).concat());
    }
}

struct Datagrams(Rc<(UdpSocket, Unread)>, UdpSocket);

impl World for Datagrams {
    fn call(&self, kind: u8, len: usize) -> Call {
        let (shared, kind) = (self.0.clone(), kind % 11);
        let call = async move {
            let (socket, mut buffer) = (&shared.0, vec![0; len]);
            let from_peer = |(count, sender)| {
                assert_eq!(sender, socket.peer_addr().unwrap());
                count
            };
            let count = match kind {
                0 => socket.peek_from(&mut buffer).await.map(from_peer),
                1 => socket.recv_from(&mut buffer).await.map(from_peer),
                2 => socket.try_recv(&mut buffer),
                3 => poll_fn(|context| socket.poll_peek(context, &mut buffer)).await,
                4 => poll_fn(|context| socket.poll_recv(context, &mut buffer)).await,
                5 => {
                    let sender = socket.peek_sender().await.unwrap();
                    Ok(from_peer((socket.try_recv(&mut buffer).unwrap(), sender)))
                }
                6 => {
                    socket.ready(Interest::READABLE).await.unwrap();
                    Ok(socket.try_recv(&mut buffer).unwrap())
                }
                _ => {
                    let received;
                    (received, buffer) = socket.recv_from_owned(buffer).await;
                    received.map(from_peer)
                }
            };
            if let Some(count) = unless_blocked(count) {
                (shared.1).expect([&buffer[..count]].into_iter(), len, matches!(kind, 0 | 3));
            }
        };
        call.boxed_local()
    }

    async fn move_peer(&self, amount: usize) {
        let bytes = self.0.1.fresh_bytes(amount - 1);
        self.1.try_send(&bytes).unwrap();
        self.0.1.messages.borrow_mut().push_back(bytes);
    }

    fn can_progress(&self) -> bool {
        !self.0.1.is_empty()
    }

    async fn finish(self) {
        self.move_peer(16).await;
        while self.can_progress() {
            self.call(1, 16).await;
        }
    }
}

#[test]
fn reads_and_peeks_of_a_stream_follow_the_model() {
    check(async || {
        let (near, far) = tcp_pair().await;
        Stream(Rc::new((near, Unread::default())), far)
    });
}

#[test]
fn receives_and_peeks_of_datagrams_follow_the_model() {
    check(async || {
        let (near, far) = udp_pair().await;
        Datagrams(Rc::new((near, Unread::default())), far)
    });
}
