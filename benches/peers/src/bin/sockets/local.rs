//! The other socket calls, with both ends on one thread.

use harness::Target::Level;
use harness::{Row, Stopwatch, sum_below};
use peers::{Fibers, Runtime, Tasks, Tokio, on};

use crate::servers::LOOPBACK;

/// A row of twoply's tasks and fibers beside tokio. `$workload` sees each library's socket types
/// and I/O traits by the same names.
macro_rules! beside_tokio {
    ($row:expr, $($workload:tt)+) => {{
        #[allow(unused_imports, reason = "each workload needs only some")]
        let row = {
            use futures::{AsyncReadExt, AsyncWriteExt};
            use twoply::net::*;
            on!($row.target(Level), [Tasks, Fibers], Io, $($workload)+)
        };
        #[allow(unused_imports, reason = "each workload needs only some")]
        {
            use tokio::{io::{AsyncReadExt, AsyncWriteExt}, net::*};
            on!(row, [Tokio], Io, $($workload)+)
        }
    }};
}

/// Sends each number below `$count` from one end to a task that sends it back from the other.
macro_rules! round_trips {
    ($count:ident, $ends:expr, $send:ident, $receive:ident) => {
        async move {
            #[allow(unused_mut, reason = "not every socket needs it")]
            let (mut near, mut far) = $ends;
            let mirror = R::spawn(async move {
                let mut message = [0; 8];
                for _ in 0..$count {
                    R::wait(far.$receive(&mut message)).await.unwrap();
                    R::wait(far.$send(&message)).await.unwrap();
                }
            });
            let watch = Stopwatch::start();
            let (mut sum, mut message) = (0, [0; 8]);
            for number in 0..$count {
                R::wait(near.$send(&number.to_le_bytes())).await.unwrap();
                R::wait(near.$receive(&mut message)).await.unwrap();
                sum += u64::from_le_bytes(message);
            }
            R::join(mirror).await;
            watch.stop(sum, sum_below($count))
        }
    };
}

pub fn rows() -> Vec<Row> {
    let udp = Row::time("udp", "UDP round trip, both ends on one thread");
    let unix = Row::time("unix", "Unix socket round trip, both ends on one thread");
    // A fixed count, since each connection holds a port for a minute after it closes.
    let connect = Row::time("connect", "connect, accept and close, on one thread").count(200);
    vec![
        beside_tokio!(udp, |count| async move {
            let near = R::wait(UdpSocket::bind(LOOPBACK)).await.unwrap();
            let far = R::wait(UdpSocket::bind(LOOPBACK)).await.unwrap();
            for (socket, peer) in [(&near, &far), (&far, &near)] {
                let address = peer.local_addr().unwrap();
                R::wait(socket.connect(address)).await.unwrap();
            }
            round_trips!(count, (near, far), send, recv).await
        }),
        beside_tokio!(unix, |count| {
            round_trips!(count, UnixStream::pair().unwrap(), write_all, read_exact)
        }),
        beside_tokio!(connect, |count| async move {
            let listener = R::wait(TcpListener::bind(LOOPBACK)).await.unwrap();
            let address = listener.local_addr().unwrap();
            let watch = Stopwatch::start();
            let mut matched = 0;
            for _ in 0..count {
                let client = R::wait(TcpStream::connect(address)).await.unwrap();
                let (_server, peer) = R::wait(listener.accept()).await.unwrap();
                matched += u64::from(peer == client.local_addr().unwrap());
            }
            watch.stop(matched, count)
        }),
    ]
}
