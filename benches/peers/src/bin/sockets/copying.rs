//! A proxy and a file server. The figure is the server's CPU time a message or a file.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use harness::Target::{Level, Times};
use harness::{Row, process, scramble};
use peers::{Fibers, Monoio, Needs, Runtime, Tasks, Tokio};

use crate::servers::LOOPBACK;

const MIB: usize = 1 << 20;
/// What the peers read at once. Their own default of 8 KiB is several times slower.
const BUFFER: usize = 256 << 10;

/// A server's two connections, and the file that it sends for each byte that the first brings.
struct Ends {
    from: TcpStream,
    to: TcpStream,
    path: PathBuf,
}

pub fn rows() -> Vec<Row> {
    vec![
        proxy("proxy", "proxy a MiB", MIB).target(Times(1.6)),
        proxy("proxy-small", "proxy a message of 64 B", 64).target(Level),
        serve("serve", "serve a file of 1 MiB", MIB).target(Times(1.8)),
        serve("serve-small", "serve a file of 4 KiB", 4096).target(Level),
    ]
}

fn row(name: &str, title: &str, size: usize) -> Row {
    let count = if size == MIB { 100 } else { 2000 };
    // A sample costs twice as much if the client sleeps between segments, so many are needed.
    Row::time(name, title).count(count).isolated().turns(31)
}

fn proxy(name: &str, title: &str, size: usize) -> Row {
    let load = |server: fn(Ends)| move |count| load(server, size, size, count);
    row(name, title, size)
        .ours("task", load(proxy_twoply::<Tasks>))
        .ours("fiber", load(proxy_twoply::<Fibers>))
        .peer("tokio", load(proxy_tokio))
        .peer("monoio", load(proxy_monoio))
        .reference("bare `splice`", load(proxy_bare))
}

fn serve(name: &str, title: &str, size: usize) -> Row {
    let load = |server: fn(Ends)| move |count| load(server, 1, size, count);
    row(name, title, size)
        .ours("task", load(serve_twoply::<Tasks>))
        .ours("fiber", load(serve_twoply::<Fibers>))
        .peer("tokio", load(serve_tokio))
        .peer("monoio", load(serve_monoio))
        .reference("bare `sendfile`", load(serve_bare))
}

fn proxy_twoply<R: Runtime>(ends: Ends) {
    R::run(Needs::Io, async {
        let [mut from, mut to] =
            [ends.from, ends.to].map(|it| twoply::net::TcpStream::from_std(it).unwrap());
        R::wait(twoply::io::copy(&mut from, &mut to)).await.unwrap();
    });
}

fn proxy_tokio(ends: Ends) {
    Tokio::run(Needs::Io, async {
        let [from, mut to] =
            [ends.from, ends.to].map(|it| tokio::net::TcpStream::from_std(it).unwrap());
        let mut from = tokio::io::BufReader::with_capacity(BUFFER, from);
        tokio::io::copy_buf(&mut from, &mut to).await.unwrap();
    });
}

fn proxy_monoio(ends: Ends) {
    use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
    Monoio::run(Needs::Io, async {
        let [mut from, mut to] = [ends.from, ends.to].map(monoio_stream);
        // Its `zero_copy` is far slower, as the ring gives each splice to a thread.
        let mut buffer = Vec::with_capacity(BUFFER);
        while let (Ok(1..), filled) = from.read(buffer).await {
            let written;
            (written, buffer) = to.write_all(filled).await;
            written.unwrap();
        }
    });
}

fn proxy_bare(ends: Ends) {
    ends.from.set_nonblocking(false).unwrap();
    ends.to.set_nonblocking(false).unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETPIPE_SZ, MIB as libc::c_int) };
    let splice = |from: &dyn AsRawFd, to: &dyn AsRawFd, most| {
        let (from, to, none) = (from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut());
        // SAFETY: both descriptors are open, and the offsets may be null.
        usize::try_from(unsafe { libc::splice(from, none, to, none, most, 0) }).unwrap()
    };
    while let mut held @ 1.. = splice(&ends.from, &writer, MIB) {
        while held != 0 {
            held -= splice(&reader, &ends.to, held);
        }
    }
}

fn monoio_stream(stream: TcpStream) -> monoio::net::TcpStream {
    stream.set_nonblocking(false).unwrap();
    monoio::net::TcpStream::from_std(stream).unwrap()
}

fn serve_twoply<R: Runtime>(ends: Ends) {
    use futures::AsyncReadExt;
    R::run(Needs::Io, async move {
        let [mut from, mut to] =
            [ends.from, ends.to].map(|it| twoply::net::TcpStream::from_std(it).unwrap());
        while R::wait(from.read(&mut [0; 2])).await.unwrap() != 0 {
            let mut file = R::wait(twoply::fs::File::open(&ends.path)).await.unwrap();
            R::wait(twoply::io::copy(&mut file, &mut to)).await.unwrap();
        }
    });
}

fn serve_tokio(ends: Ends) {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    Tokio::run(Needs::Io, async move {
        let [mut from, mut to] =
            [ends.from, ends.to].map(|it| tokio::net::TcpStream::from_std(it).unwrap());
        while from.read(&mut [0; 2]).await.unwrap() != 0 {
            // One trip to a thread, where a `File` takes three or more.
            let bytes = tokio::fs::read(&ends.path).await.unwrap();
            to.write_all(&bytes).await.unwrap();
        }
    });
}

fn serve_monoio(ends: Ends) {
    use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
    Monoio::run(Needs::Io, async move {
        let [mut from, mut to] = [ends.from, ends.to].map(monoio_stream);
        let mut buffer = Vec::with_capacity(BUFFER);
        while from.read(vec![0; 2]).await.0.unwrap() != 0 {
            let (file, mut offset) = (monoio::fs::File::open(&ends.path).await.unwrap(), 0);
            loop {
                let read;
                (read, buffer) = file.read_at(buffer, offset).await;
                if read.unwrap() == 0 {
                    break;
                }
                let written;
                (written, buffer) = to.write_all(buffer).await;
                offset += written.unwrap() as u64;
            }
        }
    });
}

fn serve_bare(mut ends: Ends) {
    ends.from.set_nonblocking(false).unwrap();
    ends.to.set_nonblocking(false).unwrap();
    while ends.from.read(&mut [0; 2]).unwrap() != 0 {
        let file = std::fs::File::open(&ends.path).unwrap();
        let (to, from) = (ends.to.as_raw_fd(), file.as_raw_fd());
        // SAFETY: both descriptors are open, and the offset may be null.
        while unsafe { libc::sendfile(to, from, std::ptr::null_mut(), MIB) } > 0 {}
    }
}

/// Sends `asked` bytes and receives `answered`, `count` times, and returns the server's CPU time.
fn load(server: fn(Ends), asked: usize, answered: usize, count: u64) -> Duration {
    // Until glibc has freed a large block, it puts each 16 bytes into a page. Some processors copy
    // to such a place several times more slowly, which would count against the peers' buffers.
    drop(std::hint::black_box(vec![1_u8; 4 * MIB]));
    let body = Vec::from_iter((0..answered as u64).map(|index| scramble(index) as u8));
    let file = tempfile::NamedTempFile::new_in(harness::target_directory()).unwrap();
    std::fs::write(&file, &body).unwrap();
    let [(mut sender, from), (mut receiver, to)] = [(); 2].map(|()| connection());
    let (path, processors) = (file.path().to_owned(), process::processors());
    process::pin_to(processors[0]);
    let server = thread::spawn(move || server(Ends { from, to, path }));
    process::pin_to(processors[processors.len() - 1]);

    let mut answer = vec![0; answered];
    let mut exchange = |_| {
        let (mut sent, mut received) = (0, 0);
        while received < answered {
            if sent < asked {
                sent += unless_blocked(sender.write(&body[sent..asked]));
            }
            // Once all is sent there is nothing to do but wait.
            receiver.set_nonblocking(sent < asked).unwrap();
            received += unless_blocked(receiver.read(&mut answer[received..]));
        }
        assert!(answer == body, "the answer differs from what was sent");
        answer.fill(0);
    };
    (0..count / 5).for_each(&mut exchange);
    let before = process::cpu_time_of_other_threads();
    (0..count).for_each(exchange);
    let spent = process::cpu_time_of_other_threads() - before;
    drop(sender);
    server.join().unwrap();
    spent
}

fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let far = listener.accept().unwrap().0;
    for end in [&near, &far] {
        end.set_nodelay(true).unwrap();
        end.set_nonblocking(true).unwrap();
    }
    (near, far)
}

fn unless_blocked(result: std::io::Result<usize>) -> usize {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
        Ok(0) => panic!("the server has gone"),
        result => result.unwrap(),
    }
}
