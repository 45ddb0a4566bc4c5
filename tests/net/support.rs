//! What the socket suites share. Every socket is on loopback, or in a temporary folder.

// Each suite uses its own subset.
#![allow(dead_code)]

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use twoply::net::{TcpListener, TcpStream, UdpSocket};
use twoply::time::sleep;

pub const ANY_PORT: &str = "127.0.0.1:0";
pub const MOMENT: Duration = Duration::from_millis(2);
/// Under valgrind on a busy machine, a few megabytes take tens of seconds.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// `block_on`, but a hang is a failure. Unlike `timeout`, it does not poll a future that is late,
/// which would hide a lost wake.
pub fn run<T>(future: impl Future<Output = T>) -> T {
    twoply::block_on(async {
        match select(sleep(PATIENCE), pin!(future)).await {
            Either::Left(_) => panic!("the test is stuck"),
            Either::Right((output, _)) => output,
        }
    })
}

pub async fn listener() -> TcpListener {
    TcpListener::bind(ANY_PORT).await.unwrap()
}

pub async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = listener().await;
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    let (client, server) = (client.unwrap(), listener.accept().await.unwrap().0);
    client.set_nodelay(true).unwrap();
    server.set_nodelay(true).unwrap();
    (client, server)
}

pub async fn udp_pair() -> (UdpSocket, UdpSocket) {
    let left = UdpSocket::bind(ANY_PORT).await.unwrap();
    let right = UdpSocket::bind(ANY_PORT).await.unwrap();
    left.connect(right.local_addr().unwrap()).await.unwrap();
    right.connect(left.local_addr().unwrap()).await.unwrap();
    (left, right)
}

/// Bytes in which a gap, a repeat or a swap shows.
pub fn pattern(len: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..=250).collect();
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

/// Writes until the stream takes no more, and returns how much it took.
pub async fn fill(stream: &TcpStream) -> usize {
    stream.set_send_buffer_size(4096).unwrap();
    let mut total = 0;
    loop {
        let before = total;
        while let Ok(count) = stream.try_write(&[0; 16384]) {
            total += count;
        }
        if total == before {
            return total;
        }
        // Acknowledgements, which may be delayed, make more room.
        sleep(Duration::from_millis(60)).await;
    }
}

#[cfg(target_os = "linux")]
pub fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Sets how many descriptors the process may have. False if the system allows fewer.
#[cfg(unix)]
pub fn limit_descriptors(count: libc::rlim_t) -> bool {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to a local.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = count;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0
    }
}
