//! Moves a small value a word at a time.
//!
//! The compiler copies a value in pieces as wide as it can. But a load that spans two fresh stores
//! has to wait until they reach the cache, which takes several times as long as the rest of a
//! resumption (`generators/owned-dyn`, `generators/fiber-string`).
//!
//! # Invariants
//!
//! 1. **Moved once.** Of a value and its copy, only the copy is used or dropped.

#![allow(unsafe_code)]

use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr;

/// It may hold any bytes, those of a pointer or of padding too.
pub(crate) type Word = MaybeUninit<*mut ()>;

/// Whether [`Words`] is a whole number of words. On m68k it need not be.
pub(crate) const IS_PADDED: bool = align_of::<Word>() == size_of::<Word>();

/// A value that is aligned as a word is. It is never dropped.
#[repr(C)]
pub(crate) union Words<T> {
    pub(crate) value: ManuallyDrop<T>,
    pub(crate) first: Word,
}

impl<T> Words<T> {
    pub(crate) const COUNT: usize = size_of::<Self>() / size_of::<Word>();
    /// Up to a cache line and a tag. Without the optimiser it would cost more than it saves.
    pub(crate) const PAYS: bool =
        IS_PADDED && matches!(Self::COUNT, 2..=9) && !cfg!(debug_assertions);

    /// Calls `copy` with the places of each word. A loop would be turned back into a wide copy.
    #[inline(always)]
    pub(crate) fn each(from: *const Self, to: *mut Self, copy: impl Fn(*const Word, *mut Word)) {
        let (from, to) = (from.cast::<Word>(), to.cast::<Word>());
        macro_rules! at {
            ($($index:literal)*) => {$(
                if const { $index < Self::COUNT } {
                    copy(from.wrapping_add($index), to.wrapping_add($index));
                }
            )*};
        }
        assert!(Self::PAYS);
        at!(0 1 2 3 4 5 6 7 8);
    }

    /// Gives the value whose words `read` finds, from `from` on.
    ///
    /// # Safety
    ///
    /// `from` is aligned, all its words may be read, and they hold a value that is not used again
    /// (1: moved once). `read` gives a word unchanged.
    #[inline(always)]
    pub(crate) unsafe fn load(from: *const Self, read: unsafe fn(*const Word) -> Word) -> T {
        let mut copy = MaybeUninit::<Self>::uninit();
        // SAFETY: passed on to the caller. After the last word, the copy is whole.
        unsafe {
            Self::each(from, copy.as_mut_ptr(), |from, to| to.write(read(from)));
            copy.as_ptr().cast::<T>().read()
        }
    }
}

/// Gives `value` back, and has the optimiser keep it in registers on the way.
#[inline(always)]
pub(crate) fn by_words<T>(value: T) -> T {
    if const { !Words::<T>::PAYS } {
        return value;
    }
    let value = ManuallyDrop::new(value);
    // SAFETY: `PAYS` says that the original is whole words, and it is never dropped.
    unsafe { Words::load(&Words { value }, ptr::read) }
}

/// As [`Option::take`], for what a function that was not inlined has just stored. The loads are
/// volatile, or else they would be joined again.
#[inline(always)]
pub(crate) fn take_fresh<T>(place: &mut Option<T>) -> Option<T> {
    if const { !Words::<Option<T>>::PAYS || align_of::<Option<T>>() < size_of::<Word>() } {
        return place.take();
    }
    // SAFETY: a type that is aligned so is whole words, and the original is overwritten at once.
    unsafe {
        let value = Words::load(ptr::from_mut(place).cast(), ptr::read_volatile);
        ptr::write(place, None);
        value
    }
}
