//! How items leave a body and inputs enter it.
//!
//! For the length of one poll a [`Slot`] stands on the resumer's stack, and the body is polled with
//! a waker that points to it. An `Emit` finds the slot through its `Context`. Nothing in the body
//! points to the generator, so the optimiser is free to dissolve both into a plain loop.
//!
//! # Invariants
//!
//! 1. **Borrowed waker.** Only [`Port::poll`] makes a waker with [`VTABLE`], and the body only ever
//!    borrows it: a clone is a clone of the consumer's waker. So whoever sees such a waker, on any
//!    thread, does so while its slot is alive. `VTABLE` is a `static`, so no other vtable has its
//!    address.
//! 2. **Fixed header.** A slot begins with a [`Header`], whatever its types, and the header never
//!    changes.
//! 3. **Identity is type.** An identity belongs to one [`Port`] and one [`Yielder`], made together
//!    with the same `Y` and `In`, and invariant in both. So equal identities mean equal types.
//! 4. **One caller.** Getting past a slot's header takes its yielder by `&mut`. A yielder cannot be
//!    cloned, and a [`StandIn`] keeps the original borrowed. So one caller at a
//!    time is there.
//! 5. **`Send` items.** A yielder reaches another thread only if `Y` and `In` are `Send`.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::id::Sequence;

/// Ties a yielder to its generator. An address would not do: it is reused, and a body that holds its
/// own address can no longer be taken apart by the optimiser.
type Identity = u64;

#[inline]
fn new_identity() -> Identity {
    static IDENTITIES: Sequence = Sequence::new();
    #[cfg(feature = "fiber")]
    std::thread_local!(static LAST: core::cell::Cell<u64> = const { core::cell::Cell::new(0) });
    #[cfg(feature = "fiber")]
    return LAST.with(|last| IDENTITIES.next(last)).get();
    #[cfg(not(feature = "fiber"))]
    IDENTITIES.next(&core::cell::Cell::new(0)).get()
}

struct Header<'a> {
    identity: Identity,
    consumer: Option<&'a Waker>,
}

#[repr(C)]
struct Slot<'a, Y, In> {
    header: Header<'a>,
    places: Places<'a, Y, In>,
}

/// References, so that a large value is not copied into the slot and out again.
pub(super) struct Places<'a, Y, In> {
    pub(super) item: &'a mut Option<Y>,
    pub(super) input: &'a mut Option<In>,
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone_consumer, |_| {}, wake_consumer, |_| {});

/// # Safety
///
/// `slot` is the data of a waker with [`VTABLE`] that is borrowed for `'a`.
#[inline]
unsafe fn consumer<'a>(slot: *const ()) -> &'a Waker {
    // SAFETY: the slot is alive (1: borrowed waker), and begins with a header that nobody writes
    // (2: fixed header).
    let header: &Header<'a> = unsafe { &*slot.cast() };
    header.consumer.unwrap_or(Waker::noop())
}

unsafe fn clone_consumer(slot: *const ()) -> RawWaker {
    // SAFETY: a vtable's functions get the data of a borrowed waker that has that vtable.
    let clone = ManuallyDrop::new(unsafe { consumer(slot) }.clone());
    RawWaker::new(clone.data(), clone.vtable())
}

unsafe fn wake_consumer(slot: *const ()) {
    // SAFETY: as in `clone_consumer`.
    unsafe { consumer(slot) }.wake_by_ref();
}

/// Invariant in `T`, and `Send` only if `T` is (3: identity is type; 5: `Send` items).
type Exchanges<T> = PhantomData<(T, fn(T))>;

/// The resumer's end of the line to one [`Yielder`].
pub(super) struct Port<Y, In> {
    identity: Identity,
    types: Exchanges<(Y, In)>,
}

impl<Y, In> Port<Y, In> {
    #[inline]
    pub(super) fn open() -> (Self, Yielder<Y, In>) {
        let identity = new_identity();
        let types = PhantomData;
        (Self { identity, types }, Yielder { identity, types })
    }

    /// Polls `body`, which may take `input` and may fill `item`. Its wakes go to `consumer`, if any.
    #[cfg_attr(debug_assertions, inline(always))]
    #[cfg_attr(not(debug_assertions), inline)]
    pub(super) fn poll<Fut: Future>(
        &self,
        body: Pin<&mut Fut>,
        input: &mut Option<In>,
        item: &mut Option<Y>,
        consumer: Option<&Waker>,
    ) -> Poll<Fut::Output> {
        let mut slot = Slot {
            header: Header {
                identity: self.identity,
                consumer,
            },
            places: Places { item, input },
        };
        // SAFETY: the waker is only lent, and for less time than `slot` lives (1: borrowed waker).
        // Its functions use nothing but `consumer`, which is `Sync`, so any thread may call them.
        let waker = ManuallyDrop::new(unsafe { Waker::new(&raw mut slot as *const (), &VTABLE) });
        body.poll(&mut Context::from_waker(&waker))
    }
}

/// The handle through which a stackless body emits items of type `Y` and receives inputs.
///
/// It works only in the body that it was given to, and in the futures which that body awaits.
///
/// # Examples
///
/// ```
/// use twoply::stackless::{self, Yielder};
///
/// async fn twice(y: &mut Yielder<char>, item: char) {
///     y.emit(item).await;
///     y.emit(item).await;
/// }
///
/// let letters = stackless::generator(async |mut y| {
///     twice(&mut y, 'a').await;
///     twice(&mut y, 'b').await;
/// });
/// assert_eq!(String::from_iter(letters), "aabb");
/// ```
pub struct Yielder<Y, In = ()> {
    identity: Identity,
    types: Exchanges<(Y, In)>,
}

impl<Y, In> Yielder<Y, In> {
    #[inline(always)]
    pub(super) fn stand_in(&mut self) -> StandIn<'_, Y, In> {
        StandIn {
            identity: self.identity,
            yielder: PhantomData,
        }
    }
}

// No `Y` or `In` is ever pinned.
impl<Y, In> Unpin for Yielder<Y, In> {}

impl_debug!(Yielder<Y, In>);

/// A borrowed [`Yielder`]. It is a copy, because a reference would make the body point into itself.
pub(super) struct StandIn<'a, Y, In> {
    identity: Identity,
    yielder: PhantomData<&'a mut Yielder<Y, In>>,
}

impl<Y, In> StandIn<'_, Y, In> {
    /// The places in the slot that `context` points to.
    #[inline(always)]
    #[track_caller]
    #[allow(
        clippy::ptr_eq,
        clippy::transmute_ptr_to_ref,
        reason = "in a debug build `ptr::eq` is a call, and each `*` of a raw pointer is checked"
    )]
    pub(super) fn places<'c>(&'c mut self, context: &'c Context<'_>) -> &'c mut Places<'c, Y, In> {
        let waker = context.waker();
        if waker.vtable() as *const RawWakerVTable != &raw const VTABLE {
            polled_with_another_waker();
        }
        let slot = waker.data();
        // SAFETY: the waker has our vtable, so its slot is alive while it is borrowed (1: borrowed
        // waker), and begins with a header that nobody writes (2: fixed header).
        if unsafe { mem::transmute::<*const (), &Header<'_>>(slot) }.identity != self.identity {
            polled_in_another_body();
        }
        // SAFETY: the slot has these types (3: identity is type), and they may be used on this thread
        // (5: `Send` items). Other threads may be reading the header, but nobody else is past it
        // (4: one caller).
        unsafe {
            mem::transmute::<*mut Places<'c, Y, In>, _>(
                &raw mut (*(slot as *mut Slot<'c, Y, In>)).places,
            )
        }
    }
}

#[cold]
#[track_caller]
fn polled_with_another_waker() -> ! {
    panic!(
        "`emit` was polled outside its generator, or by a combinator with a waker of its own \
         (`FuturesUnordered`, `now_or_never`, `block_on`); await it in the body that was given \
         this yielder"
    )
}

#[cold]
#[track_caller]
fn polled_in_another_body() -> ! {
    panic!(
        "this yielder belongs to another generator; emit through the one that this body was given"
    )
}
