//! The echo server on each runtime.

use std::io::{Read, Write};

use peers::{Compio, Monoio, Needs, Runtime, Smol, Tokio};
use twoply::net::{self, Backend};

use crate::Service;

pub const LOOPBACK: &str = "127.0.0.1:0";

/// Accepts connections for ever, and gives each a task that runs `$echo`.
macro_rules! serve {
    ($runtime:ty, $service:ident, $bind:expr, |$stream:ident, $buffer:ident| $echo:expr) => {
        <$runtime>::run(Needs::Io, async move {
            let listener = <$runtime>::wait($bind).await.unwrap();
            $service
                .listening
                .send(listener.local_addr().unwrap())
                .unwrap();
            // Some runtimes cancel a task whose handle is dropped.
            let mut handles = Vec::new();
            loop {
                #[allow(unused_mut, reason = "not every stream needs it")]
                let (mut $stream, _) = <$runtime>::wait(listener.accept()).await.unwrap();
                $stream.set_nodelay(true).unwrap();
                let mut $buffer = vec![0_u8; $service.size];
                handles.push(<$runtime>::spawn(async move { $echo }));
            }
        })
    };
}

/// The server for runtimes whose calls borrow a buffer.
macro_rules! serve_borrowing {
    ($runtime:ty, $service:ident, $listener:ty) => {
        serve!(
            $runtime,
            $service,
            <$listener>::bind(LOOPBACK),
            |stream, buffer| {
                while let Ok(length @ 1..) = <$runtime>::wait(stream.read(&mut buffer)).await {
                    <$runtime>::wait(stream.write_all(&buffer[..length]))
                        .await
                        .unwrap();
                }
            }
        )
    };
}

/// The server for runtimes whose calls take a buffer and give it back.
macro_rules! serve_owning {
    ($runtime:ty, $service:ident, $bind:expr, $read:ident, $write_all:ident) => {
        serve!($runtime, $service, $bind, |stream, buffer| {
            while let (Ok(1..), filled) = <$runtime>::wait(stream.$read(buffer)).await.into() {
                let (written, emptied) = <$runtime>::wait(stream.$write_all(filled)).await.into();
                written.unwrap();
                buffer = emptied;
                buffer.clear();
            }
        })
    };
}

pub fn twoply<R: Runtime>(service: Service) {
    use futures::{AsyncReadExt, AsyncWriteExt};
    serve_borrowing!(R, service, net::TcpListener);
}

pub fn tokio(service: Service) {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    serve_borrowing!(Tokio, service, tokio::net::TcpListener);
}

pub fn smol(service: Service) {
    use smol::io::{AsyncReadExt, AsyncWriteExt};
    serve_borrowing!(Smol, service, smol::net::TcpListener);
}

pub fn may(service: Service) {
    peers::on_may(move || {
        let listener = may::net::TcpListener::bind(LOOPBACK).unwrap();
        service
            .listening
            .send(listener.local_addr().unwrap())
            .unwrap();
        loop {
            let (mut stream, _) = listener.accept().unwrap();
            stream.set_nodelay(true).unwrap();
            let mut buffer = vec![0; service.size];
            may::go!(move || {
                while let Ok(length @ 1..) = stream.read(&mut buffer) {
                    stream.write_all(&buffer[..length]).unwrap();
                }
            });
        }
    })
}

pub fn twoply_ring<R: Runtime>(service: Service) {
    net::set_backend(Backend::IoUring).expect("this row needs io_uring");
    serve_owning!(
        R,
        service,
        net::TcpListener::bind(LOOPBACK),
        read_owned,
        write_all_owned
    );
}

pub fn monoio(service: Service) {
    use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
    serve_owning!(
        Monoio,
        service,
        async { monoio::net::TcpListener::bind(LOOPBACK) },
        read,
        write_all
    );
}

pub fn compio(service: Service) {
    use compio::io::{AsyncRead, AsyncWriteExt};
    serve_owning!(
        Compio,
        service,
        compio::net::TcpListener::bind(LOOPBACK),
        read,
        write_all
    );
}
