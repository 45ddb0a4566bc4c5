#[allow(dead_code)]
#[path = "../../examples/echo.rs"]
pub mod example;

use std::io::{Read, Write};

use crate::program::{Server, end_and_read, run};

fn assert_echoes(server: &Server) {
    // Each connection is served while the others stay open.
    let mut clients: Vec<_> = (0..4).map(|_| server.connect()).collect();
    for (index, client) in clients.iter_mut().enumerate().rev() {
        let mut echo = [0];
        client.write_all(&[index as u8]).unwrap();
        client.read_exact(&mut echo).unwrap();
        assert_eq!(echo, [index as u8]);
    }

    let sent: Vec<u8> = (0..1_000_000).map(|index| (index % 251) as u8).collect();
    let mut received = vec![0; sent.len()];
    std::thread::scope(|scope| {
        scope.spawn(|| (&clients[0]).write_all(&sent).unwrap());
        (&clients[0]).read_exact(&mut received).unwrap();
    });
    assert!(received == sent);
    for client in clients {
        assert_eq!(end_and_read(client), "");
    }
}

#[test]
fn every_way_to_run_it_echoes() {
    for (kind, flags) in [("tasks", &[][..]), ("fibers", &["--fibers"])] {
        for threads in ["1", "2"] {
            let options = [flags, &["--threads", threads]].concat();
            let mut server = Server::start("echo", &options);
            let expected = format!(
                "{kind} on {threads} thread(s), {:?}",
                twoply::net::backend()
            );
            assert_eq!(server.next_line(), expected);
            assert_echoes(&server);

            let mut server =
                Server::start("echo", &[&options[..], &["--driver", "readiness"]].concat());
            assert!(server.next_line().ends_with("Readiness"));
            assert_echoes(&server);
        }
    }
}

#[test]
fn bad_options_get_the_usage() {
    for options in [
        &["--threads", "0"][..],
        &["--threads"],
        &["--driver", "x"],
        &["-x"],
    ] {
        let outcome = run("echo", options);
        assert!(
            !outcome.succeeded && outcome.stderr.contains("usage"),
            "{outcome:?}"
        );
    }
}
