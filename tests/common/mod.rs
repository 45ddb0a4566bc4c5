//! Helpers that the test suites share.

// Each suite uses its own subset.
#![allow(dead_code)]

#[cfg(unix)]
pub mod fork;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// A count that clones share.
#[derive(Clone, Debug, Default)]
pub struct Counter(Rc<Cell<usize>>);

impl Counter {
    pub fn get(&self) -> usize {
        self.0.get()
    }

    pub fn add(&self) {
        self.0.set(self.0.get() + 1);
    }

    /// A value that adds one to the count when dropped.
    pub fn guard(&self) -> OnDrop {
        let counter = self.clone();
        on_drop(move || counter.add())
    }
}

/// Runs a closure when dropped.
pub struct OnDrop(Option<Box<dyn FnOnce()>>);

pub fn on_drop(action: impl FnOnce() + 'static) -> OnDrop {
    OnDrop(Some(Box::new(action)))
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

impl std::fmt::Debug for OnDrop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("OnDrop")
    }
}

/// A list of events, in order, that clones share.
#[derive(Clone, Debug, Default)]
pub struct Trace(Rc<RefCell<Vec<String>>>);

impl Trace {
    pub fn push(&self, event: impl ToString) {
        self.0.borrow_mut().push(event.to_string());
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}

/// The text of a panic.
pub fn payload_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    formatted.or(literal).expect("the panic carries no text")
}

/// Asserts that `action` panics with a message that contains `expected`.
#[track_caller]
pub fn assert_panics<T>(expected: &str, action: impl FnOnce() -> T) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else {
        panic!("expected a panic that says {expected:?}");
    };
    let text = payload_text(&*payload);
    assert!(text.contains(expected), "{text:?} lacks {expected:?}");
}

/// A command that runs `body` alone in a child process, by running the calling test again there.
///
/// Under an emulator, `TWOPLY_TEST_RUNNER` holds the command that starts a test binary.
pub fn child_command(body: impl FnOnce()) -> Command {
    const MARKER: &str = "TWOPLY_TEST_CHILD";
    if std::env::var_os(MARKER).is_some() {
        body();
        std::process::exit(0);
    }
    let runner = std::env::var("TWOPLY_TEST_RUNNER").unwrap_or_default();
    let mut words: Vec<std::ffi::OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(std::env::current_exe().unwrap().into());
    let thread = std::thread::current();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .args(["--exact", thread.name().unwrap(), "--nocapture"])
        .arg("--include-ignored")
        .env(MARKER, "1");
    command
}

/// Like `Command::output`, but fails with what the child has printed if it hangs.
fn output_in_time(mut command: Command) -> Output {
    const PATIENCE: Duration = Duration::from_secs(600);
    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (reading, all_read) = mpsc::channel::<()>();
    let read = |mut pipe: Box<dyn Read + Send>| {
        let reading = reading.clone();
        std::thread::spawn(move || {
            let (_reading, mut bytes) = (reading, Vec::new());
            pipe.read_to_end(&mut bytes).unwrap();
            bytes
        })
    };
    let stdout = read(Box::new(child.stdout.take().unwrap()));
    let stderr = read(Box::new(child.stderr.take().unwrap()));
    drop(reading);
    let hangs = all_read.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
    if hangs {
        child.kill().unwrap();
    }
    let output = Output {
        status: child.wait().unwrap(),
        stdout: stdout.join().unwrap(),
        stderr: stderr.join().unwrap(),
    };
    assert!(!hangs, "the child hung: {output:?}");
    output
}

/// Runs `body` alone in a child process, to its end.
pub fn in_child(body: impl FnOnce()) -> Output {
    let output = output_in_time(child_command(body));
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("running 1 test"), "no test ran: {output:?}");
    output
}

/// Runs `body` alone in a child process, for tests that measure or change the whole process.
#[track_caller]
pub fn isolated(body: impl FnOnce()) {
    let output = in_child(body);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}\n{stderr}", output.status);
}
