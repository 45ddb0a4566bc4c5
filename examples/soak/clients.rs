//! A server whose loopback clients finish, stall or reset in the middle of a request.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use socket2::SockRef;
use twoply::io::SyncIo;
use twoply::net::{TcpListener, TcpStream};
use twoply::time::timeout;
use twoply::{spawn, stackful};

const CLIENTS_OF_EACH_KIND: u64 = 60;
const PATIENCE: Duration = Duration::from_millis(5);
const FOR_EVER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Finished,
    Stalled,
    Reset,
}

async fn serve(stream: TcpStream, limit: Duration) -> Ending {
    let parse = || serde_json::from_reader::<_, [u8; 3]>(SyncIo::new(stream));
    match timeout(limit, stackful::awaitable(parse)).await {
        Ok(Ok([1, 2, 3])) => Ending::Finished,
        Ok(Ok(numbers)) => panic!("parsed {numbers:?}"),
        Ok(Err(error)) => {
            assert_eq!(io::Error::from(error).kind(), ErrorKind::ConnectionReset);
            Ending::Reset
        }
        Err(_) => Ending::Stalled,
    }
}

/// Returns the number of clients.
pub async fn stall_and_reset() -> u64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut connections = Vec::new();
    for _ in 0..CLIENTS_OF_EACH_KIND {
        for plan in [Ending::Finished, Ending::Stalled, Ending::Reset] {
            let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            // Closing then sends a reset, which also leaves no port in use afterwards.
            SockRef::from(&client)
                .set_linger(Some(Duration::ZERO))
                .unwrap();
            client.set_nodelay(true).unwrap();
            client.write_all(b"[1, 2").unwrap();
            let limit = if plan == Ending::Stalled {
                PATIENCE
            } else {
                FOR_EVER
            };
            let server = spawn(serve(listener.accept().await.unwrap().0, limit));
            connections.push((plan, client, server));
        }
    }
    let count = connections.len() as u64;
    for (plan, mut client, server) in connections {
        let _still_open = match plan {
            Ending::Finished => {
                client.write_all(b", 3]").unwrap();
                client.shutdown(std::net::Shutdown::Write).unwrap();
                Some(client)
            }
            Ending::Stalled => Some(client),
            Ending::Reset => {
                drop(client);
                None
            }
        };
        assert_eq!(server.await.unwrap(), plan);
    }
    count
}
