//! `UnixSocket`, credentials, and the forms of a Unix datagram's calls.

use std::future::poll_fn;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use twoply::net::{UnixDatagram, UnixSocket};
use twoply::spawn;

use crate::support::run;

#[test]
fn a_client_can_have_an_address_and_each_end_knows_who_the_other_is() {
    let folder = tempfile::tempdir().unwrap();
    let [served, own] = ["server", "client"].map(|name| folder.path().join(name));
    let [server, client] = [&served, &own].map(|path| {
        let socket = UnixSocket::new_stream().unwrap();
        socket.bind(path).unwrap();
        socket
    });
    run(async {
        let listener = server.listen(1).unwrap();
        let client = client.connect(&served).await.unwrap();
        let (server, peer) = listener.accept().await.unwrap();
        assert_eq!(peer.as_pathname(), Some(&*own));
        let who = server.peer_cred().unwrap();
        assert_eq!(who, client.peer_cred().unwrap());
        assert_eq!(who.uid(), own.metadata().unwrap().uid());
        assert_eq!(who.pid(), Some(std::process::id() as i32));
        client.try_write(b"x").unwrap();
        assert_eq!(server.peek(&mut [0; 2]).await.unwrap(), 1);
        assert_eq!(server.try_read(&mut [0; 2]).unwrap(), 1);
    });
}

#[test]
fn the_wrong_kind_of_socket_or_path_is_refused_by_name() {
    let stream = || UnixSocket::new_stream().unwrap();
    let datagram = || UnixSocket::new_datagram().unwrap();
    let errors = [
        (stream().datagram().unwrap_err(), "new_datagram"),
        (datagram().listen(1).unwrap_err(), "new_stream"),
        (run(datagram().connect("unused")).unwrap_err(), "new_stream"),
        (stream().bind("cut\0short").unwrap_err(), "null"),
    ];
    for (error, advice) in errors {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_file_has_its_permissions_from_the_start() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let (path, private) = (folder.path().join("private"), || {
        PermissionsExt::from_mode(0o600)
    });
    let socket = UnixSocket::new_stream().unwrap();
    socket.set_permissions(private()).unwrap();
    socket.bind(&path).unwrap();
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
    socket.set_permissions(private()).unwrap_err();
}

#[test]
#[cfg(target_os = "linux")]
fn an_abstract_name_means_the_same_as_in_other_calls() {
    let name = format!("\0twoply-socket-{}", std::process::id());
    let socket = UnixSocket::new_stream().unwrap();
    socket.bind(&name).unwrap();
    let _listener = socket.listen(1).unwrap();
    run(twoply::net::UnixStream::connect(&name)).unwrap();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "a full queue is an error there")]
fn every_poller_of_a_send_to_a_full_queue_is_woken() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("full");
    let socket = UnixSocket::new_datagram().unwrap();
    socket.bind(&path).unwrap();
    run(async {
        let receiver = socket.datagram().unwrap();
        let sender = Rc::new(UnixDatagram::unbound().unwrap());
        while sender.try_send_to(&[0], &path).is_ok() {}
        for byte in 1..=3 {
            let (sender, path) = (sender.clone(), path.clone());
            spawn(poll_fn(move |context| {
                sender.poll_send_to(context, &[byte], &path)
            }));
        }
        twoply::task::yield_now().await;
        let (mut sum, mut byte) = (0, [0]);
        while sum < 6 {
            receiver.readable().await.unwrap();
            receiver.try_recv_from(&mut byte).unwrap();
            sum += byte[0];
        }
        assert_eq!(sum, 6);
    });
}
