//! Who is at the other end of a Unix stream.

#![allow(non_camel_case_types)]

use std::io;

use crate::net::UnixStream;
use crate::sys::socket::peer_credentials;

/// A user's id.
pub type uid_t = u32;
/// A group's id.
pub type gid_t = u32;
/// A process's id.
pub type pid_t = i32;

/// The process at the other end of a [`UnixStream`], as the kernel knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    uid: uid_t,
    gid: gid_t,
    pid: Option<pid_t>,
}

impl UCred {
    /// Its effective user.
    pub fn uid(&self) -> uid_t {
        self.uid
    }

    /// Its effective group.
    pub fn gid(&self) -> gid_t {
        self.gid
    }

    /// Its id, on Linux and macOS, unless it is hidden in another namespace.
    pub fn pid(&self) -> Option<pid_t> {
        self.pid
    }
}

impl UnixStream {
    /// Who the peer was when it connected, listened or made the pair.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        let (uid, gid, pid) = peer_credentials(self)?;
        Ok(UCred { uid, gid, pid })
    }
}
