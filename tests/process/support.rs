//! Programs for the tests to run.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use futures::AsyncReadExt;
use twoply::process::{Child, Command};

pub const MOMENT: Duration = Duration::from_millis(20);
pub const HOUR: Duration = Duration::from_secs(3600);
/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What the test harness prints before a program's own output.
pub const BANNER: &[u8] = b"\nrunning 1 test\n";

/// A command that runs `body`, with pipes for its input and output. A test can have only one.
pub fn program(body: impl FnOnce()) -> Command {
    let mut command = Command::from(crate::common::child_command(body));
    command.arg("--quiet").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

/// Spawns a `program`, and reads its output as far as the banner goes.
pub async fn start(command: &mut Command) -> Child {
    let mut child = command.spawn().unwrap();
    expect(&mut child, BANNER).await;
    child
}

pub async fn expect(child: &mut Child, expected: &[u8]) {
    let (mut bytes, pipe) = (vec![0; expected.len()], child.stdout.as_mut().unwrap());
    pipe.read_exact(&mut bytes).await.unwrap();
    assert_eq!(bytes, expected);
}

/// The output that is left, of a child that succeeds.
pub async fn finish(child: Child) -> Vec<u8> {
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

pub fn run<T>(future: impl Future<Output = T>) -> T {
    twoply::block_on(async { twoply::time::timeout(PATIENCE, future).await.unwrap() })
}

/// Under qemu and valgrind a spawn cannot learn that the program failed to load.
pub fn spawn_errors_are_lost() -> bool {
    std::env::var_os("TWOPLY_TEST_RUNNER").is_some()
}

/// A program that passes its input on as it comes.
pub fn echo() {
    let mut bytes = [0; 4096];
    while let count @ 1.. = std::io::stdin().read(&mut bytes).unwrap() {
        print(&bytes[..count]);
    }
}

pub fn print(bytes: &[u8]) {
    use std::io::Write;
    std::io::stdout().write_all(bytes).unwrap();
    std::io::stdout().flush().unwrap();
}

/// More than any pipe holds, in a pattern that shows a byte which is lost, repeated or moved.
pub fn plenty() -> Vec<u8> {
    Vec::from_iter((0..300_000).map(|index| (index % 251) as u8))
}

#[cfg(unix)]
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(Stdio::piped());
    command
}

#[cfg(unix)]
pub fn raise(kind: twoply::signal::unix::SignalKind) {
    // SAFETY: the call takes no pointer. The handler has run by the time that it returns.
    assert_eq!(unsafe { libc::raise(kind.into()) }, 0);
}

/// Whether the process is running, or is a zombie.
#[cfg(unix)]
pub fn exists(id: u32) -> bool {
    // SAFETY: the call takes no pointer, and signal zero is never sent.
    unsafe { libc::kill(id as libc::pid_t, 0) == 0 }
}

#[cfg(unix)]
#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(MOMENT);
    }
}

#[cfg(unix)]
pub fn is_blocking(stream: &impl std::os::fd::AsRawFd) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::fcntl(stream.as_raw_fd(), libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}

/// Leaves the process no descriptor to spare, where it may lower its limit.
#[cfg(unix)]
pub fn take_all_descriptors() -> Vec<std::fs::File> {
    let limit = libc::rlimit {
        rlim_cur: 64,
        rlim_max: 64,
    };
    // SAFETY: the limit outlives the call.
    if unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) } != 0 {
        // Valgrind keeps the limit to itself.
        assert!(std::env::var_os("TWOPLY_TEST_RUNNER").is_some());
        return Vec::new();
    }
    Vec::from_iter(std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()))
}
