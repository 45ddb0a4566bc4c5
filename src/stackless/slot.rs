//! How items leave a body and inputs enter it.
//!
//! For the length of one poll a [`Slot`] stands on the resumer's stack, and the body is polled with
//! a waker that points to it. An [`Emit`] finds the slot through its `Context`. Nothing in the body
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
//!    cloned, and the stand-in that an `Emit` holds keeps the original borrowed. So one caller at a
//!    time is there.
//! 5. **`Send` items.** A yielder reaches another thread only if `Y` and `In` are `Send`.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::id::Sequence;

/// Ties a yielder to its generator. An address would not do: it is reused, and a body that holds its
/// own address can no longer be taken apart by the optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity(u64);

impl Identity {
    #[inline]
    fn new() -> Self {
        static IDENTITIES: Sequence = Sequence::new();
        #[cfg(feature = "fiber")]
        std::thread_local!(static LAST: core::cell::Cell<u64> = const { core::cell::Cell::new(0) });
        #[cfg(feature = "fiber")]
        return Self(LAST.with(|last| IDENTITIES.next(last)).get());
        #[cfg(not(feature = "fiber"))]
        Self(IDENTITIES.next(&core::cell::Cell::new(0)).get())
    }
}

struct Header<'a> {
    identity: Identity,
    consumer: &'a Waker,
}

#[repr(C)]
struct Slot<'a, Y, In> {
    header: Header<'a>,
    // References, so that a large value is not copied into the slot and out again.
    item: &'a mut Option<Y>,
    input: &'a mut Option<In>,
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone_consumer, |_| {}, wake_consumer, |_| {});

/// # Safety
///
/// `slot` is the data of a waker with [`VTABLE`] that is borrowed for `'a`.
#[inline]
unsafe fn header<'a>(slot: *const ()) -> &'a Header<'a> {
    // SAFETY: the slot is alive (1: borrowed waker), and begins with a header that nobody writes
    // (2: fixed header).
    unsafe { &*slot.cast() }
}

unsafe fn clone_consumer(slot: *const ()) -> RawWaker {
    // SAFETY: a vtable's functions get the data of a borrowed waker that has that vtable.
    let clone = ManuallyDrop::new(unsafe { header(slot) }.consumer.clone());
    RawWaker::new(clone.data(), clone.vtable())
}

unsafe fn wake_consumer(slot: *const ()) {
    // SAFETY: as in `clone_consumer`.
    unsafe { header(slot) }.consumer.wake_by_ref();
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
        let identity = Identity::new();
        let types = PhantomData;
        (Self { identity, types }, Yielder { identity, types })
    }

    /// Polls `body`, which may take `input` and may fill `item`. Its wakes go to `consumer`.
    #[inline]
    pub(super) fn poll<Fut: Future>(
        &self,
        body: Pin<&mut Fut>,
        input: &mut Option<In>,
        item: &mut Option<Y>,
        consumer: &Waker,
    ) -> Poll<Fut::Output> {
        let identity = self.identity;
        let mut slot = Slot {
            header: Header { identity, consumer },
            item,
            input,
        };
        // SAFETY: the waker is only lent, and for less time than `slot` lives (1: borrowed waker).
        // Its functions use nothing but `consumer`, which is `Sync`, so any thread may call them.
        let waker = ManuallyDrop::new(unsafe { Waker::new((&raw mut slot).cast(), &VTABLE) });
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
    /// When awaited, hands `item` to the resumer, suspends, and gives the next input.
    ///
    /// # Cancelling
    ///
    /// The first poll hands the item over, and the resumer then gets it whatever becomes of the
    /// future; only the input that answers it is dropped. If an earlier item is still on its way,
    /// this one waits its turn. A future that is dropped before it hands its item over drops it.
    ///
    /// # Panics
    ///
    /// The future panics if it is polled outside this yielder's body, or by a combinator that
    /// brings a waker of its own, such as `FuturesUnordered`.
    #[inline]
    pub fn emit(&mut self, item: Y) -> Emit<'_, Y, In> {
        Emit {
            stand_in: Self { ..*self },
            item: Some(item),
            original: PhantomData,
        }
    }

    /// Hands over `wrap(unsent)`, and is ready once the resumer has answered.
    #[inline]
    #[track_caller]
    pub(super) fn poll_emit<T>(
        &mut self,
        context: &Context<'_>,
        unsent: &mut Option<T>,
        wrap: impl FnOnce(T) -> Y,
    ) -> Poll<In> {
        let waker = context.waker();
        if !ptr::eq(waker.vtable(), &raw const VTABLE) {
            polled_with_another_waker();
        }
        // SAFETY: the waker has our vtable, and is borrowed until this call returns.
        if unsafe { header(waker.data()) }.identity != self.identity {
            polled_in_another_body();
        }
        let slot = waker.data().cast_mut().cast::<Slot<'_, Y, In>>();
        // SAFETY: the slot is alive (1: borrowed waker) and has these types (3: identity is type),
        // and they may be used on this thread (5: `Send` items). Other threads may be reading the
        // header, but nobody else is past it (4: one caller).
        let (item, input) = unsafe { (&mut *(*slot).item, &mut *(*slot).input) };

        if item.is_some() {
            // The resumer takes one item a poll, and polls again when it wants the next.
            return Poll::Pending;
        }
        if unsent.is_some() {
            // The old value is `None`, but an assignment would still call its destructor.
            mem::forget(mem::replace(item, unsent.take().map(wrap)));
            return Poll::Pending;
        }
        Poll::Ready(input.take().expect("`emit` was polled after it completed"))
    }
}

// No `Y` or `In` is ever pinned.
impl<Y, In> Unpin for Yielder<Y, In> {}

impl_debug!(Yielder<Y, In>);

/// The future that [`Yielder::emit`] returns.
#[must_use = "the item is not emitted unless you `.await` this"]
pub struct Emit<'a, Y, In = ()> {
    /// A copy, because a reference would make the body point into itself.
    stand_in: Yielder<Y, In>,
    /// `None` once handed over.
    item: Option<Y>,
    original: PhantomData<&'a mut ()>,
}

impl<Y, In> Unpin for Emit<'_, Y, In> {}

impl<Y, In> Future for Emit<'_, Y, In> {
    type Output = In;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<In> {
        let Self { stand_in, item, .. } = self.get_mut();
        stand_in.poll_emit(context, item, |item| item)
    }
}

impl_debug!(Emit<'a, Y, In>, |this| { handed_over: this.item.is_none() });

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
