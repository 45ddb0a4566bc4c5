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

use crate::task::Waiter;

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
    ReceiveFrom(RawFd, Box<Envelope>),
    SendTo(RawFd, Box<Envelope>),
}

/// A datagram's address, and the structures by which the kernel finds it and the buffer.
pub(super) struct Envelope {
    header: libc::msghdr,
    payload: libc::iovec,
    address: SockAddrStorage,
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
    envelope: Option<Box<Envelope>>,
}

impl Completion {
    /// Who sent the datagram that was received.
    pub(crate) fn sender(&self) -> Option<std::net::SocketAddr> {
        let envelope = self.envelope.as_ref()?;
        // SAFETY: the storage is plain bytes, and the kernel wrote both it and its length.
        unsafe {
            SockAddr::new(
                std::ptr::read(&envelope.address),
                envelope.header.msg_namelen,
            )
        }
        .as_socket()
    }
}

impl Envelope {
    /// For sending to `address`, or for receiving.
    pub(super) fn new(address: Option<SockAddr>) -> Box<Self> {
        // SAFETY: the structure is all integers and raw pointers.
        let mut header: libc::msghdr = unsafe { MaybeUninit::zeroed().assume_init() };
        let room = size_of::<SockAddrStorage>() as libc::socklen_t;
        header.msg_namelen = address.as_ref().map_or(room, SockAddr::len);
        Box::new(Self {
            header,
            payload: libc::iovec {
                iov_base: std::ptr::null_mut(),
                iov_len: 0,
            },
            address: address.map_or_else(SockAddrStorage::zeroed, SockAddr::as_storage),
        })
    }

    fn enclose(&mut self, payload: *mut u8, len: u32) -> *mut libc::msghdr {
        self.payload.iov_base = payload.cast();
        self.payload.iov_len = len as usize;
        self.header.msg_name = (&raw mut self.address).cast();
        self.header.msg_iov = &raw mut self.payload;
        self.header.msg_iovlen = 1;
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
                    .flags(libc::MSG_NOSIGNAL)
                    .build()
            }
            Request::ReceiveFrom(socket, envelope) => {
                opcode::RecvMsg::new(Fd(*socket), envelope.enclose(spare, room)).build()
            }
            Request::SendTo(socket, envelope) => {
                let header = envelope.enclose(self.buffer.as_mut_ptr(), clamp(self.buffer.len()));
                opcode::SendMsg::new(Fd(*socket), header).build()
            }
        }
    }

    #[inline]
    pub(super) fn finish(mut self) -> Completion {
        let Stage::Complete(result) = self.stage else {
            // Invariant 1.
            std::mem::forget(self);
            unreachable!("a job is finished only once it is complete");
        };
        let result = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        let sends = matches!(self.request, Request::Send { .. } | Request::SendTo(..));
        if let (Ok(count), false) = (&result, sends) {
            let len = self.buffer.len() + count;
            assert!(len <= self.buffer.capacity());
            // SAFETY: invariant 4.
            unsafe { self.buffer.set_len(len) };
        }
        let envelope = match self.request {
            Request::ReceiveFrom(_, envelope) if result.is_ok() => Some(envelope),
            _ => None,
        };
        Completion {
            result,
            buffer: self.buffer,
            envelope,
        }
    }
}
