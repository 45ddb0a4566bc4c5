//! How an item or an input crosses a switch.
//!
//! One that fits in a word is the message itself, which spares a store (`generators/fiber-item`).
//! A larger one stays on the sender's stack, and the message points to it. Up to a cache line, both
//! sides move it by whole words: a load that spans two fresh stores has to wait until they reach
//! the cache (`generators/fiber-string`).

#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};

use super::switch::Message;

/// A value that is on its way, padded to whole words. It is never dropped.
#[repr(C)]
pub(super) union Parcel<T> {
    value: ManuallyDrop<T>,
    word: Message,
}

impl<T> Parcel<T> {
    const WORDS: usize = size_of::<Self>() / size_of::<Message>();
    /// Without the optimiser, the loops would cost more than they save.
    pub(super) const GOES_BY_WORDS: bool = matches!(Self::WORDS, 2..=8) && !cfg!(debug_assertions);

    /// Returns the message that hands over `value`, which may then lie in `place`.
    #[inline(always)]
    pub(super) fn pack(value: T, place: &mut MaybeUninit<Self>) -> Message {
        let (value, place) = (ManuallyDrop::new(value), place.as_mut_ptr());
        // SAFETY: `place` has room for a parcel, and a message may hold any bytes.
        unsafe {
            if Self::WORDS == 1 {
                return Self { value }.word;
            } else if Self::GOES_BY_WORDS {
                let parcel = Self { value };
                for index in 0..Self::WORDS {
                    let word = (&raw const parcel).cast::<Message>().add(index).read();
                    place.cast::<Message>().add(index).write_volatile(word);
                }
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
        let mut copy = MaybeUninit::<Self>::uninit();
        let mut words = copy.as_mut_ptr().cast::<Message>();
        // SAFETY: this undoes `pack`.
        unsafe {
            if Self::WORDS == 1 {
                words.write(message);
            } else if Self::GOES_BY_WORDS {
                for index in 0..Self::WORDS {
                    let word = message.assume_init().cast::<Message>().add(index);
                    words.add(index).write(word.read_volatile());
                }
            } else {
                words = message.assume_init().cast();
            }
            words.cast::<T>().read()
        }
    }

    /// Takes a value out of memory, so that the optimiser can merge it with one from `unpack`.
    #[inline(always)]
    pub(super) fn repack(value: T) -> T {
        // SAFETY: the place lasts to the end of the expression.
        unsafe { Self::unpack(Self::pack(value, &mut MaybeUninit::uninit())) }
    }
}
