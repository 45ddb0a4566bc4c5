//! Describes a child process, and starts it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::process::CommandExt;
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use super::Child;
use crate::rt::context::FinishOnDrop;

/// A program to run, with its arguments, environment and standard streams.
#[derive(Debug)]
pub struct Command {
    std: process::Command,
    kill_on_drop: bool,
}

/// Methods that pass their arguments to std's method of the same name.
macro_rules! settings {
    ($($(#[$attribute:meta])+ $name:ident $(<$($generic:ident: $bound:path),+>)? ($($argument:ident: $type:ty),*);)+) => {$(
        $(#[$attribute])+
        pub fn $name $(<$($generic: $bound),+>)? (&mut self, $($argument: $type),*) -> &mut Self {
            self.std.$name($($argument),*);
            self
        }
    )+};
}

impl Command {
    /// A command that runs `program` with no arguments, and inherits everything else.
    pub fn new<S: AsRef<OsStr>>(program: S) -> Self {
        process::Command::new(program).into()
    }

    settings! {
        /// Adds an argument, which no shell interprets.
        arg<S: AsRef<OsStr>>(argument: S);
        /// Adds several arguments.
        args<I: IntoIterator<Item = S>, S: AsRef<OsStr>>(arguments: I);
        /// Sets an environment variable.
        env<K: AsRef<OsStr>, V: AsRef<OsStr>>(key: K, value: V);
        /// Sets several environment variables.
        envs<I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>>(variables: I);
        /// Keeps an environment variable from the child.
        env_remove<K: AsRef<OsStr>>(key: K);
        /// Keeps all environment variables from the child, except those that are set after this.
        env_clear();
        /// Sets the child's working folder.
        current_dir<P: AsRef<Path>>(folder: P);
        /// Sets the child's standard input. [`Stdio::piped`] fills [`Child::stdin`].
        stdin<T: Into<Stdio>>(stream: T);
        /// Sets the child's standard output. [`Stdio::piped`] fills [`Child::stdout`].
        stdout<T: Into<Stdio>>(stream: T);
        /// Sets the child's standard error. [`Stdio::piped`] fills [`Child::stderr`].
        stderr<T: Into<Stdio>>(stream: T);
        /// Sets the user that the child runs as.
        #[cfg(unix)]
        uid(id: u32);
        /// Sets the group that the child runs as.
        #[cfg(unix)]
        gid(id: u32);
        /// Sets the name that the program is told it was run by.
        #[cfg(unix)]
        arg0<S: AsRef<OsStr>>(name: S);
        /// Puts the child in a process group: a new one, if `group` is zero.
        #[cfg(unix)]
        process_group(group: i32);
        /// Adds text to the command line, with no quoting.
        #[cfg(windows)]
        raw_arg<S: AsRef<OsStr>>(text: S);
        /// Sets the flags for `CreateProcess`.
        #[cfg(windows)]
        creation_flags(flags: u32);
    }

    /// Whether to kill the child if its [`Child`], or the future of [`status`](Self::status) or
    /// [`output`](Self::output), is dropped while it runs. By default it runs on.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Self {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// What [`kill_on_drop`](Self::kill_on_drop) has set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.kill_on_drop
    }

    /// The command as std has it.
    pub fn as_std(&self) -> &process::Command {
        &self.std
    }

    /// The command as std has it, for a setting that is not here.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        &mut self.std
    }

    /// Gives up the command, without its `kill_on_drop`.
    pub fn into_std(self) -> process::Command {
        self.std
    }

    /// Starts the child. The thread waits until the system has loaded the program.
    pub fn spawn(&mut self) -> io::Result<Child> {
        let child = self.std.spawn().or_else(|error| {
            if error.kind() != ErrorKind::ExecutableFileBusy {
                return Err(error);
            }
            // The `File` that wrote the program may still be closing on a blocking thread.
            drop(FinishOnDrop);
            self.std.spawn()
        })?;
        Child::new(child, self.kill_on_drop)
    }

    /// Starts the child now, closes any pipes to it, and gives a future of its exit.
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        async {
            let mut child = child?;
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        }
    }

    /// Starts the child now, and gives a future of its exit and of all that it writes.
    ///
    /// This sets standard output and error to pipes, whatever they were. Standard input is inherited
    /// unless it has been set.
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        async { child?.wait_with_output().await }
    }
}

impl From<process::Command> for Command {
    fn from(std: process::Command) -> Self {
        let kill_on_drop = false;
        Self { std, kill_on_drop }
    }
}
