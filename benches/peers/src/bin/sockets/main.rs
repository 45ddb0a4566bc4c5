//! TCP echo on loopback. The figure is the server's CPU time a request.

mod bare;
mod copying;
mod local;
mod servers;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use harness::Target::{Ahead, Level, Within};
use harness::{Row, grouped, process};
use peers::{Fibers, Tasks};

const SMALL: usize = 64;
const LARGE: usize = 16 * 1024;

fn main() {
    let mut headline = vec![readiness("readiness", 64, SMALL).target(Ahead)];
    for (size, label) in [(SMALL, "small"), (LARGE, "large")] {
        for connections in [1, 64, 1000] {
            headline.push(ring(
                &format!("ring-{connections}-{label}"),
                connections,
                size,
            ));
        }
    }
    let wide = [
        ("1-small", 1, SMALL),
        ("1000-small", 1000, SMALL),
        ("64-large", 64, LARGE),
    ]
    .map(|(label, connections, size)| {
        readiness(&format!("readiness-{label}"), connections, size)
            .turns(5)
            .target(Level)
    });
    harness::run_area(
        "sockets",
        vec![
            ("sockets", headline),
            ("sockets-wide", wide.into()),
            ("sockets-copying", copying::rows()),
            ("sockets-local", local::rows()),
        ],
    );
}

/// What a server is told when it starts.
pub struct Service {
    /// The size of each message, and so of each connection's buffer.
    pub size: usize,
    /// Where the server says which address it listens on.
    pub listening: mpsc::Sender<SocketAddr>,
}

fn row(name: &str, driver: &str, connections: u64, size: usize) -> Row {
    let label = if size == SMALL { "64 B" } else { "16 KiB" };
    let title = format!("echo on {driver}, {label} x {}", grouped(connections));
    let requests = if connections == 1 || size == LARGE {
        4000
    } else {
        12_000
    };
    Row::time(name, title).count(requests).isolated()
}

fn readiness(name: &str, connections: u64, size: usize) -> Row {
    let load = |server: fn(Service)| move |count| load(server, connections, size, count);
    row(name, "epoll", connections, size)
        .ours("task", load(servers::twoply::<Tasks>))
        .ours("fiber", load(servers::twoply::<Fibers>))
        .peer("tokio", load(servers::tokio))
        .peer("smol", load(servers::smol))
        .peer("may", load(servers::may))
        .reference("bare epoll", load(bare::epoll))
}

fn ring(name: &str, connections: u64, size: usize) -> Row {
    let load = |server: fn(Service)| move |count| load(server, connections, size, count);
    row(name, "io_uring", connections, size)
        .target(Within(1.05, "bare ring".into()))
        .turns(9)
        .ours("task", load(servers::twoply_ring::<Tasks>))
        .ours("fiber", load(servers::twoply_ring::<Fibers>))
        .peer("monoio", load(servers::monoio))
        .peer("compio", load(servers::compio))
        .reference("task on epoll", load(servers::twoply::<Tasks>))
        .reference("bare ring", load(bare::ring))
}

/// Keeps one request in flight on each connection until `count` have been answered, and returns
/// the CPU time of every thread but the client's. The server ends with this process.
fn load(server: fn(Service), connections: u64, size: usize, count: u64) -> Duration {
    process::allow_many_descriptors();
    let processors = process::processors();
    let (listening, address) = mpsc::channel();
    process::pin_to(processors[0]);
    thread::spawn(move || server(Service { size, listening }));
    process::pin_to(processors[processors.len() - 1]);
    let address = address.recv().expect("the server did not start");

    let mut clients: Vec<_> = (0..connections)
        .map(|_| Client::connect(address, size))
        .collect();
    let mut exchange = |requests| {
        clients.iter_mut().for_each(Client::request);
        for index in (0..connections as usize)
            .cycle()
            .take((requests - connections) as usize)
        {
            clients[index].check_reply();
            clients[index].request();
        }
        clients.iter_mut().for_each(Client::check_reply);
    };
    exchange(connections + 500);
    let before = process::cpu_time_of_other_threads();
    exchange(count);
    process::cpu_time_of_other_threads() - before
}

struct Client {
    stream: TcpStream,
    buffer: Vec<u8>,
    stamp: u8,
}

impl Client {
    fn connect(address: SocketAddr, size: usize) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(10)))
            .unwrap();
        let stamp = stream.local_addr().unwrap().port() as u8;
        let mut client = Self {
            stream,
            buffer: vec![0; size],
            stamp,
        };
        // Waiting for an answer keeps the listener's backlog from overflowing.
        client.request();
        client.check_reply();
        client
    }

    fn request(&mut self) {
        self.stamp = self.stamp.wrapping_add(1);
        self.buffer.fill(self.stamp);
        self.stream.write_all(&self.buffer).unwrap();
    }

    fn check_reply(&mut self) {
        self.stream.read_exact(&mut self.buffer).unwrap();
        let wrong = self
            .buffer
            .iter()
            .fold(0, |wrong, byte| wrong | (byte ^ self.stamp));
        assert_eq!(wrong, 0, "the echo differs from the request");
    }
}
