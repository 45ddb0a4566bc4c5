//! How an item or an input crosses a switch.
//!
//! One that fits in a word is the message itself, which spares a store (`generators/fiber-item`).
//! A larger one stays on the sender's stack, and the message points to it. Where that pays, both
//! sides move it [by words](crate::words).

#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::switch::Message;
/// A value that is on its way.
pub(super) use crate::words::Words as Parcel;

const _: () = assert!(crate::words::IS_PADDED);

impl<T> Parcel<T> {
    /// Returns the message that hands over `value`, which may then lie in `place`.
    #[inline(always)]
    pub(super) fn pack(value: T, place: &mut MaybeUninit<Self>) -> Message {
        let (value, place) = (ManuallyDrop::new(value), place.as_mut_ptr());
        // SAFETY: `place` has room for a parcel, and a message may hold any bytes.
        unsafe {
            if Self::COUNT == 1 {
                return Self { value }.first;
            } else if Self::PAYS {
                Self::each(&Self { value }, place, |from, to| {
                    to.write_volatile(from.read())
                });
            } else {
                (*place).value = value;
            }
        }
        Message::new(place.cast())
    }

    /// # Safety
    ///
    /// `message` is from [`Parcel::pack`] for this type, its place is as that left it, and it is
    /// unpacked only once.
    #[inline(always)]
    pub(super) unsafe fn unpack(message: Message) -> T {
        // SAFETY: this undoes `pack`.
        unsafe {
            if Self::COUNT == 1 {
                ManuallyDrop::into_inner(Self { first: message }.value)
            } else if Self::PAYS {
                Self::load(message.assume_init().cast(), ptr::read_volatile)
            } else {
                message.assume_init().cast::<T>().read()
            }
        }
    }

    /// Takes a value out of memory, so that the optimiser can merge it with one from `unpack`.
    #[inline(always)]
    pub(super) fn repack(value: T) -> T {
        // SAFETY: the place lasts to the end of the expression.
        unsafe { Self::unpack(Self::pack(value, &mut MaybeUninit::uninit())) }
    }
}
