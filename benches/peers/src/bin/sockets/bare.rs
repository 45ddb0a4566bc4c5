//! The floor: echo servers that are nothing but a loop round the system calls.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr;

use io_uring::types::Fd;
use io_uring::{IoUring, opcode};
use mio::{Events, Interest, Poll, Token};

use crate::Service;
use crate::servers::LOOPBACK;

pub fn epoll(service: Service) {
    const LISTENER: Token = Token(usize::MAX);
    let mut poll = Poll::new().unwrap();
    let mut listener = mio::net::TcpListener::bind(LOOPBACK.parse().unwrap()).unwrap();
    poll.registry()
        .register(&mut listener, LISTENER, Interest::READABLE)
        .unwrap();
    service
        .listening
        .send(listener.local_addr().unwrap())
        .unwrap();
    let mut events = Events::with_capacity(1024);
    let mut streams = Vec::new();
    let mut buffer = vec![0; service.size];
    while poll.poll(&mut events, None).is_ok() {
        for event in &events {
            if event.token() == LISTENER {
                while let Ok((mut stream, _)) = listener.accept() {
                    stream.set_nodelay(true).unwrap();
                    let token = Token(streams.len());
                    poll.registry()
                        .register(&mut stream, token, Interest::READABLE)
                        .unwrap();
                    streams.push(stream);
                }
                continue;
            }
            // One read takes all there is, since a client has one message in flight.
            let stream = &mut streams[event.token().0];
            if let Ok(length @ 1..) = stream.read(&mut buffer) {
                stream.write_all(&buffer[..length]).unwrap();
            }
        }
    }
}

pub fn ring(service: Service) {
    const ACCEPTED: u64 = u64::MAX;
    const SENT: u64 = 1 << 32;
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    service
        .listening
        .send(listener.local_addr().unwrap())
        .unwrap();
    let mut ring: IoUring = (IoUring::builder()
        .setup_single_issuer()
        .setup_defer_taskrun())
    .build(2048)
    .unwrap();
    let (submitter, mut submissions, mut completions) = ring.split();
    let mut connections: Vec<(TcpStream, *mut u8)> = Vec::new();

    let accept = opcode::Accept::new(Fd(listener.as_raw_fd()), ptr::null_mut(), ptr::null_mut());
    let accept = accept.build().user_data(ACCEPTED);
    let receive = |(stream, buffer): &(TcpStream, *mut u8), index: u64| {
        let entry = opcode::Recv::new(Fd(stream.as_raw_fd()), *buffer, service.size as u32);
        entry.build().user_data(index)
    };
    let mut next = vec![accept.clone()];
    loop {
        // SAFETY: the buffers are leaked, and each is in one operation at a time.
        unsafe { submissions.push_multiple(&next) }.unwrap();
        next.clear();
        submissions.sync();
        completions.sync();
        submitter.submit_and_wait(1).unwrap();
        submissions.sync();
        completions.sync();
        for completion in &mut completions {
            let (tag, result) = (completion.user_data(), completion.result());
            if result <= 0 {
                // The client has gone.
                continue;
            } else if tag == ACCEPTED {
                // SAFETY: the kernel has just made this descriptor for us.
                let stream = unsafe { TcpStream::from_raw_fd(result) };
                stream.set_nodelay(true).unwrap();
                let connection = (stream, vec![0; service.size].leak().as_mut_ptr());
                next.extend([
                    receive(&connection, connections.len() as u64),
                    accept.clone(),
                ]);
                connections.push(connection);
            } else if tag & SENT != 0 {
                next.push(receive(&connections[(tag - SENT) as usize], tag - SENT));
            } else {
                let (stream, buffer) = &connections[tag as usize];
                let send = opcode::Send::new(Fd(stream.as_raw_fd()), *buffer, result as u32);
                next.push(send.flags(libc::MSG_WAITALL).build().user_data(tag | SENT));
            }
        }
    }
}
