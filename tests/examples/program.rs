//! Runs an example by starting this binary again, with the example in place of the tests.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};
use std::time::Duration;

/// Ends what the test harness prints, and starts what the example does.
const START: &str = "<example starts>\n";

#[test]
#[ignore = "the entry point of a child process"]
fn entry() {
    let Ok(name) = std::env::var("EXAMPLE") else {
        return;
    };
    let arguments: Vec<OsString> = (0..)
        .map_while(|index| std::env::var_os(format!("EXAMPLE_ARGUMENT_{index}")))
        .collect();
    print!("{START}");
    let code = match &*name {
        "archive" => crate::archive::example::run(&arguments),
        "archive in little memory" => crate::archive::run_and_show_growth(&arguments),
        "echo" => crate::echo::example::run(&arguments),
        "game_loop" => {
            crate::game_loop::example::main();
            ExitCode::SUCCESS
        }
        #[cfg(feature = "hyper")]
        "http" => crate::http::example::run(&arguments),
        "ingest" => crate::ingest::example::run(&arguments),
        "on_tokio" => std::process::Termination::report(crate::on_tokio::example::main()),
        "tour" => crate::tour::example::run(&arguments),
        #[cfg(unix)]
        "tour with few descriptors" => crate::tour::run_with_few_descriptors(&arguments),
        "visitor" => {
            crate::visitor::example::main();
            ExitCode::SUCCESS
        }
        _ => panic!("no example is named {name}"),
    };
    std::process::exit(i32::from(code != ExitCode::SUCCESS));
}

/// Under an emulator, `TWOPLY_TEST_RUNNER` holds the command that starts a test binary.
pub fn command(name: &str, arguments: &[impl AsRef<OsStr>]) -> Command {
    let runner = std::env::var("TWOPLY_TEST_RUNNER").unwrap_or_default();
    let mut words: Vec<OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(std::env::current_exe().unwrap().into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("EXAMPLE", name);
    command.args(["--exact", "program::entry", "--ignored", "--nocapture"]);
    for (index, argument) in arguments.iter().enumerate() {
        command.env(format!("EXAMPLE_ARGUMENT_{index}"), argument);
    }
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    Outcome {
        succeeded: output.status.success(),
        stdout: stdout.split_once(START).unwrap().1.into(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
    }
}

pub fn run(name: &str, arguments: &[&str]) -> Outcome {
    finish(&mut command(name, arguments))
}

/// Asserts that the comment at the top of `source` shows `output`.
#[track_caller]
pub fn assert_documented(source: &str, output: &str) {
    let comment = source.lines().map_while(|line| line.strip_prefix("//!"));
    let shown = comment
        .map(str::trim)
        .skip_while(|line| !line.starts_with("$ cargo run"));
    let shown: Vec<_> = shown.skip(1).take_while(|line| *line != "```").collect();
    assert_eq!(output.lines().collect::<Vec<_>>(), shown);
}

/// Starts the example, and returns its output from the first line of its own.
pub fn start(command: &mut Command) -> (Child, BufReader<ChildStdout>) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    while !text.ends_with(START) {
        assert!(stdout.read_line(&mut text).unwrap() > 0, "{text}");
    }
    (child, stdout)
}

/// A server on a free loopback port, which is ended when this is dropped.
pub struct Server {
    pub child: Child,
    pub address: SocketAddr,
    stdout: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(name: &str, options: &[&str]) -> Self {
        let arguments = [&["127.0.0.1:0"], options].concat();
        let (child, stdout) = start(command(name, &arguments).stderr(Stdio::null()));
        let address = ([127, 0, 0, 1], 0).into();
        let mut server = Self {
            child,
            address,
            stdout,
        };
        let line = server.next_line();
        server.address = line.strip_prefix("listening on ").unwrap().parse().unwrap();
        server
    }

    pub fn next_line(&mut self) -> String {
        (&mut self.stdout).lines().next().unwrap().unwrap()
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        stream
    }

    /// Sends `request` on a new connection, closes the sending side, and returns all that comes back.
    pub fn exchange(&self, request: &[u8]) -> String {
        let mut stream = self.connect();
        stream.write_all(request).unwrap();
        end_and_read(stream)
    }
}

pub fn end_and_read(mut stream: TcpStream) -> String {
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
