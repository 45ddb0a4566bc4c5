//! One operation of the ring, and all that the kernel may touch on its behalf.
//!
//! The invariants that are cited here are those of the parent module.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use io_uring::types::Fd;
use io_uring::{opcode, squeue};
use socket2::{SockAddr, SockAddrStorage};

use crate::rt::task::Waiter;

/// No UDP datagram is longer.
const LONGEST_DATAGRAM: usize = 1 << 16;

/// A send acts as it is submitted or not at all. One that waited in the kernel for room would go
/// out with no poll, and so in another order than on readiness.
const SEND_FLAGS: i32 = crate::sys::socket::SEND_FLAGS | libc::MSG_DONTWAIT;

/// Reads and receives fill the buffer's spare capacity.
pub(super) enum Request {
    Read {
        file: Arc<File>,
        len: usize,
        offset: u64,
    },
    Receive(RawFd),
    Send {
        socket: RawFd,
        start: usize,
    },
    ReceiveFrom(RawFd, Box<Message>),
    SendTo(RawFd, Box<Message>),
}

/// A datagram's address, and the structures by which the kernel finds it and the buffer.
pub(super) struct Message {
    header: libc::msghdr,
    payload: [libc::iovec; 2],
    address: SockAddrStorage,
    /// Takes what does not fit in the buffer, in case the datagram goes to a reader with more room.
    overflow: Vec<u8>,
}

pub(super) enum Stage {
    Awaited(Option<Waiter>),
    Abandoned,
    Complete(i32),
}

pub(super) struct Job {
    pub(super) stage: Stage,
    request: Request,
    buffer: Vec<u8>,
}

/// How an operation ended.
pub(crate) struct Completion {
    pub(crate) result: io::Result<usize>,
    pub(crate) buffer: Vec<u8>,
    message: Option<Box<Message>>,
}

impl Completion {
    /// How an operation ends in a child that was forked while it was under way.
    #[cold]
    pub(super) fn left_to_parent() -> Self {
        let reason = "this operation was under way when the process forked, and only the parent \
                      finishes it; start it again in the child";
        Self {
            result: Err(io::Error::other(reason)),
            buffer: Vec::new(),
            message: None,
        }
    }

    /// Whether the operation ended without touching the socket.
    #[inline]
    pub(crate) fn did_nothing(&self) -> bool {
        let code = self.result.as_ref().err().and_then(io::Error::raw_os_error);
        matches!(code, Some(libc::ECANCELED | libc::EAGAIN | libc::EINTR))
    }

    /// All that was received, even if it did not fit in the buffer.
    pub(crate) fn into_received(mut self) -> io::Result<Vec<u8>> {
        if let Some(message) = &self.message {
            self.buffer.extend(&message.overflow);
        }
        self.result.map(|_| self.buffer)
    }

    /// Who sent the datagram that was received.
    pub(crate) fn sender(&self) -> Option<std::net::SocketAddr> {
        let message = self.message.as_ref()?;
        // SAFETY: the storage is plain bytes, and the kernel wrote both it and its length.
        unsafe { SockAddr::new(std::ptr::read(&message.address), message.header.msg_namelen) }
            .as_socket()
    }
}

impl Message {
    /// For sending to `address`, or for receiving.
    pub(super) fn new(address: Option<SockAddr>) -> Box<Self> {
        // SAFETY: the structure is all integers and raw pointers.
        let mut header: libc::msghdr = unsafe { MaybeUninit::zeroed().assume_init() };
        let room = size_of::<SockAddrStorage>() as libc::socklen_t;
        header.msg_namelen = address.as_ref().map_or(room, SockAddr::len);
        Box::new(Self {
            header,
            payload: [libc::iovec {
                iov_base: std::ptr::null_mut(),
                iov_len: 0,
            }; 2],
            overflow: Vec::new(),
            address: address.map_or_else(SockAddrStorage::zeroed, SockAddr::as_storage),
        })
    }

    fn point_at(&mut self, payload: *mut u8, len: u32) -> *mut libc::msghdr {
        self.payload[0].iov_base = payload.cast();
        self.payload[0].iov_len = len as usize;
        self.payload[1].iov_base = self.overflow.as_mut_ptr().cast();
        self.payload[1].iov_len = self.overflow.capacity();
        self.header.msg_name = (&raw mut self.address).cast();
        self.header.msg_iov = (&raw mut self.payload).cast();
        self.header.msg_iovlen = if self.overflow.capacity() == 0 { 1 } else { 2 };
        &raw mut self.header
    }
}

/// As much of `len` as one operation can report.
#[inline]
fn clamp(len: usize) -> u32 {
    len.min(i32::MAX as usize) as u32
}

impl Job {
    #[inline]
    pub(super) fn new(request: Request, buffer: Vec<u8>) -> Self {
        Self {
            stage: Stage::Awaited(None),
            request,
            buffer,
        }
    }

    #[inline]
    pub(super) fn is_in_flight(&self) -> bool {
        !matches!(self.stage, Stage::Complete(_))
    }

    #[inline]
    pub(super) fn reads_file(&self) -> bool {
        self.socket().is_none()
    }

    #[inline]
    pub(super) fn socket(&self) -> Option<RawFd> {
        match self.request {
            Request::Read { .. } => None,
            Request::Receive(socket)
            | Request::Send { socket, .. }
            | Request::ReceiveFrom(socket, _)
            | Request::SendTo(socket, _) => Some(socket),
        }
    }

    /// The submission, which names only memory that this job owns.
    #[inline]
    pub(super) fn entry(&mut self) -> squeue::Entry {
        let spare = self.buffer.spare_capacity_mut();
        let (room, spare) = (clamp(spare.len()), spare.as_mut_ptr().cast::<u8>());
        match &mut self.request {
            Request::Read { file, len, offset } => {
                opcode::Read::new(Fd(file.as_raw_fd()), spare, room.min(clamp(*len)))
                    .offset(*offset)
                    .build()
            }
            Request::Receive(socket) => opcode::Recv::new(Fd(*socket), spare, room).build(),
            Request::Send { socket, start } => {
                let bytes = &self.buffer[*start..];
                opcode::Send::new(Fd(*socket), bytes.as_ptr(), clamp(bytes.len()))
                    .flags(SEND_FLAGS)
                    .build()
            }
            Request::ReceiveFrom(socket, message) => {
                let beyond = LONGEST_DATAGRAM.saturating_sub(room as usize);
                message.overflow.reserve_exact(beyond);
                opcode::RecvMsg::new(Fd(*socket), message.point_at(spare, room)).build()
            }
            Request::SendTo(socket, message) => {
                let header = message.point_at(self.buffer.as_mut_ptr(), clamp(self.buffer.len()));
                opcode::SendMsg::new(Fd(*socket), header)
                    .flags(SEND_FLAGS as u32)
                    .build()
            }
        }
    }

    /// Finishes a receive, and leaves in its place a cancelled one with as much room.
    pub(super) fn take_outcome(&mut self) -> Completion {
        let socket = self.socket().expect("only a receive is recalled");
        let cancelled = Self {
            stage: Stage::Complete(-libc::ECANCELED),
            request: Request::Receive(socket),
            buffer: Vec::with_capacity(self.buffer.capacity()),
        };
        std::mem::replace(self, cancelled).finish()
    }

    #[inline]
    pub(super) fn finish(mut self) -> Completion {
        let Stage::Complete(result) = self.stage else {
            // This keeps invariant 1 (jobs own their memory).
            std::mem::forget(self);
            unreachable!("a job is finished only once it is complete");
        };
        let mut result = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        let sends = matches!(self.request, Request::Send { .. } | Request::SendTo(..));
        if let (Ok(count), false) = (&mut result, sends) {
            let beyond = count.saturating_sub(self.buffer.capacity() - self.buffer.len());
            *count -= beyond;
            // SAFETY: invariant 4 (reported bytes are written), and the count is now within the capacity.
            unsafe { self.buffer.set_len(self.buffer.len() + *count) };
            if let Request::ReceiveFrom(_, message) = &mut self.request {
                assert!(beyond <= message.overflow.capacity());
                // SAFETY: invariant 4 (reported bytes are written).
                unsafe { message.overflow.set_len(beyond) };
            }
        }
        let message = match self.request {
            Request::ReceiveFrom(_, message) if result.is_ok() => Some(message),
            _ => None,
        };
        Completion {
            result,
            buffer: self.buffer,
            message,
        }
    }
}
