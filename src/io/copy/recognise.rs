//! Picks this crate's own streams and files out of the types that `copy` is given.
//!
//! Only an exact type counts, so nothing that wraps one is ever bypassed.
//!
//! # Invariants
//!
//! 1. **The same but for lifetimes.** `typeid::of` is equal for two types only if they differ in
//!    nothing else. Each listed type's `End` is one implementation for all its lifetimes, stores
//!    no reference, and lends nothing for longer than the borrow of `self`.

#![allow(unsafe_code)]

use super::ends::End;
use crate::fs::File;
use crate::net;

/// Returns `$value` as an `End` if `$id` is that of a listed type.
macro_rules! one_of {
    ($value:ident, $id:ident: $($type:ty),+) => {$(
        if $id == typeid::of::<$type>() {
            // SAFETY: invariant 1 (the same but for lifetimes).
            return Some(unsafe { &mut *std::ptr::from_mut($value).cast::<$type>() });
        }
    )+};
}

/// The same for each of these readers, and for the adapters that are known to change no byte.
macro_rules! readers {
    ($value:ident, $id:ident: $($type:ty),+) => {$(
        readers!(@wrapped $value, $id: $type);
        readers!(@wrapped $value, $id: &mut $type);
        readers!(@wrapped $value, $id: Box<$type>);
    )+};
    (@wrapped $value:ident, $id:ident: $type:ty) => {
        one_of!($value, $id: $type);
        #[cfg(feature = "futures-util")]
        {
            use futures_util::io::{BufReader, Take};
            one_of!($value, $id: Take<$type>, &mut Take<$type>, BufReader<Take<$type>>);
            one_of!($value, $id: BufReader<$type>, Take<BufReader<$type>>);
            one_of!($value, $id: &mut BufReader<$type>, Take<&mut BufReader<$type>>);
        }
    };
}

#[inline]
pub(super) fn reader<R: ?Sized>(reader: &mut R) -> Option<&mut dyn End> {
    use net::{TcpStream, tcp};
    let id = typeid::of::<R>();
    readers!(reader, id: File, TcpStream, &TcpStream, tcp::ReadHalf<'_>, tcp::OwnedReadHalf);
    #[cfg(unix)]
    {
        use net::{UnixStream, unix};
        readers!(reader, id: UnixStream, &UnixStream, unix::ReadHalf<'_>, unix::OwnedReadHalf);
        readers!(reader, id: unix::pipe::Receiver);
    }
    None
}

#[inline]
pub(super) fn writer<W: ?Sized>(writer: &mut W) -> Option<&mut dyn End> {
    use net::{TcpStream, tcp};
    let id = typeid::of::<W>();
    one_of!(writer, id: File, &mut File, TcpStream, &TcpStream, &mut TcpStream);
    one_of!(writer, id: tcp::WriteHalf<'_>, tcp::OwnedWriteHalf);
    #[cfg(unix)]
    {
        use net::{UnixStream, unix};
        one_of!(writer, id: UnixStream, &UnixStream, &mut UnixStream);
        one_of!(writer, id: unix::WriteHalf<'_>, unix::OwnedWriteHalf, unix::pipe::Sender);
    }
    None
}
