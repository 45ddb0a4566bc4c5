//! Tells files from streams, for a wrapper whose `Write` cannot demand `AsyncSeek`.
//!
//! A socket reads and writes independently. A file does both at one cursor, so bytes that were read
//! ahead must be given back before a write. Rust has no specialisation, so the types that are
//! commonly read and then written without a seek between are recognised by their identity.
//!
//! # Invariants
//!
//! 1. Two types with the same `erased_id` differ at most in their lifetimes.
//! 2. The `poll_seek` of each recognised type keeps no reference past the call, so it is correct
//!    for any lifetimes.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::io::{self, SeekFrom};
use std::marker::PhantomData;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::io::{AsyncSeek, Cursor};

use crate::fs::File;

pub(super) type PollSeek<T> = fn(&mut T, &mut Context<'_>, SeekFrom) -> Poll<io::Result<u64>>;

pub(super) fn poll_seek<T: AsyncSeek + Unpin>(
    object: &mut T,
    context: &mut Context<'_>,
    target: SeekFrom,
) -> Poll<io::Result<u64>> {
    Pin::new(object).poll_seek(context, target)
}

/// The way to seek a `T`, if it is a file or an in-memory cursor.
#[inline]
pub(super) fn recognise<T>() -> Option<PollSeek<T>> {
    #[inline]
    fn as_type<T, Known: AsyncSeek + Unpin + 'static>() -> Option<PollSeek<T>> {
        // SAFETY: `T` is `Known` but for lifetimes (1), which the function does not rely on (2).
        (erased_id::<T>() == TypeId::of::<Known>())
            .then(|| unsafe { mem::transmute::<PollSeek<Known>, PollSeek<T>>(poll_seek) })
    }
    #[inline]
    fn owned_or_borrowed<T, Known: AsyncSeek + Unpin + 'static>() -> Option<PollSeek<T>> {
        as_type::<T, Known>().or_else(as_type::<T, &mut Known>)
    }
    owned_or_borrowed::<T, File>()
        .or_else(owned_or_borrowed::<T, Cursor<Vec<u8>>>)
        .or_else(owned_or_borrowed::<T, Cursor<&mut Vec<u8>>>)
        .or_else(owned_or_borrowed::<T, Cursor<&mut [u8]>>)
}

/// The identity of `T` with `'static` for each of its lifetimes.
#[inline]
fn erased_id<T>() -> TypeId {
    trait Identify {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }
    impl<T> Identify for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }
    // SAFETY: only a lifetime changes, on a value that holds nothing and whose method reads nothing.
    unsafe { mem::transmute::<&dyn Identify, &(dyn Identify + 'static)>(&PhantomData::<T>) }.id()
}
