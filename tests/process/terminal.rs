//! A terminal as standard input.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

use futures::AsyncReadExt;
use twoply::io::stdin;
use twoply::time::timeout;

use crate::support::*;

#[test]
fn a_shared_terminal_stays_blocking_and_keeps_the_line_that_nobody_asked_for() {
    let mut command = program(|| {
        run(async {
            let mut line = [0; 100];
            assert!(timeout(MOMENT, stdin().read(&mut line)).await.is_err());
            print(b"ready");
            let count = stdin().read(&mut line).await.unwrap();
            assert!(timeout(MOMENT, stdin().read(&mut [0])).await.is_err());
            print(&line[..count]);
        });
        std::thread::sleep(MOMENT * 5);
    });
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: the call fills in two descriptors, which nothing else owns.
    let [mut keyboard, mut terminal] = unsafe {
        assert_eq!(
            libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null()),
            0
        );
        [keyboard, terminal].map(|it| File::from_raw_fd(it))
    };
    run(async {
        let mut child = start(command.stdin(terminal.try_clone().unwrap())).await;
        expect(&mut child, b"ready").await;
        assert!(is_blocking(&terminal));
        keyboard.write_all(b"first\n").unwrap();
        expect(&mut child, b"first\n").await;
        keyboard.write_all(b"second\n").unwrap();
        finish(child).await;
    });
    keyboard.write_all(b"third\n").unwrap();
    let mut line = [0; 6];
    terminal.read_exact(&mut line).unwrap();
    assert_eq!(&line, b"second");
}
