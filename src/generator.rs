//! The interface that both backends share.

#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::fmt;
use core::iter::FusedIterator;
use core::ops::DerefMut;
use core::pin::Pin;

/// What one [`Generator::resume`] produced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<Y, R> {
    /// The body emitted an item and is suspended.
    Yielded(Y),
    /// The body returned.
    Complete(R),
}

/// Where a generator, fiber or task is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It has not started.
    Ready,
    /// Its body is executing, or has resumed something that is.
    Running,
    /// It has started, and can be resumed.
    Suspended,
    /// It returned, panicked or was cancelled.
    Finished,
}

/// A body that can be resumed step by step, on either backend.
///
/// # Examples
///
/// One function drives any generator:
///
/// ```
/// use std::pin::pin;
/// use twoply::{Generator, Step};
///
/// fn last_item<G: Generator>(generator: G) -> (Option<G::Yield>, G::Return) {
///     let mut generator = pin!(generator);
///     let mut last = None;
///     loop {
///         match generator.as_mut().resume(()) {
///             Step::Yielded(item) => last = Some(item),
///             Step::Complete(result) => return (last, result),
///         }
///     }
/// }
///
/// let stackless = twoply::stackless::generator(async |mut y| y.emit(1).await);
/// assert_eq!(last_item(stackless), (Some(1), ()));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a generator that takes `{In}` as input",
    note = "`generator` and `coroutine`, in `twoply::stackless` and `twoply::stackful`, make one"
)]
pub trait Generator<In = ()> {
    /// The items that the body emits.
    type Yield;
    /// What the body returns.
    type Return;

    /// Runs the body until it emits an item or returns.
    ///
    /// # Panics
    ///
    /// If the body panics, or has already finished.
    #[track_caller]
    fn resume(self: Pin<&mut Self>, input: In) -> Step<Self::Yield, Self::Return>;

    /// Where the body is in its life.
    fn status(&self) -> Status;

    /// Like [`resume`](Self::resume), but gives `None` at the end and ever after.
    ///
    /// What the body returns is dropped.
    ///
    /// # Panics
    ///
    /// If the body panics.
    #[inline]
    fn next_item(self: Pin<&mut Self>, input: In) -> Option<Self::Yield> {
        if self.status() == Status::Finished {
            return None;
        }
        match self.resume(input) {
            Step::Yielded(item) => Some(item),
            Step::Complete(_) => None,
        }
    }

    /// The same, tuned for a caller that it cannot be inlined into.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    fn next_item_through_dyn(self: Pin<&mut Self>, input: In) -> Option<Self::Yield> {
        self.next_item(input)
    }

    /// Iterates over the remaining items of a generator that takes no input.
    ///
    /// A pinned `dyn Generator` that returns `()` is an iterator as it stands. For any other
    /// trait object, pin the pointer to it: `pin!(boxed).iter()`.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::pin::pin;
    /// use twoply::{Generator, stackless};
    ///
    /// fn squares() -> impl Generator<Yield = u32> {
    ///     stackless::generator(async |mut y| {
    ///         for n in 1.. {
    ///             y.emit(n * n).await;
    ///         }
    ///     })
    /// }
    ///
    /// assert_eq!(pin!(squares()).iter().nth(3), Some(16));
    /// ```
    #[inline]
    fn iter(self: Pin<&mut Self>) -> Iter<'_, Self, Self::Return>
    where
        Self: Sized,
    {
        Iter {
            generator: self,
            result: None,
        }
    }

    /// Moves the generator to the heap and erases its type, so that a struct field can hold it.
    ///
    /// For a generator that is not `Send`, use [`boxed_local`](Self::boxed_local).
    ///
    /// # Examples
    ///
    /// ```
    /// use twoply::{BoxGenerator, Generator, stackless};
    ///
    /// struct Lexer<'a> {
    ///     words: BoxGenerator<'a, &'a str>,
    /// }
    ///
    /// let text = String::from("two ply");
    /// let words = stackless::generator(async |mut y| {
    ///     for word in text.split(' ') {
    ///         y.emit(word).await;
    ///     }
    /// });
    /// let mut lexer = Lexer { words: words.boxed() };
    /// assert_eq!(lexer.words.next(), Some("two"));
    /// ```
    #[cfg(feature = "alloc")]
    #[inline]
    fn boxed<'a>(self) -> BoxGenerator<'a, Self::Yield, In, Self::Return>
    where
        Self: Sized + Send + 'a,
    {
        Box::pin(self)
    }

    /// Like [`boxed`](Self::boxed), for a generator that need not be `Send`.
    #[cfg(feature = "alloc")]
    #[inline]
    fn boxed_local<'a>(self) -> LocalBoxGenerator<'a, Self::Yield, In, Self::Return>
    where
        Self: Sized + 'a,
    {
        Box::pin(self)
    }
}

/// A `Send` generator on the heap, from [`Generator::boxed`].
///
/// It is an [`Iterator`] if `In` and `R` are `()`.
#[cfg(feature = "alloc")]
pub type BoxGenerator<'a, Y, In = (), R = ()> =
    Pin<Box<dyn Generator<In, Yield = Y, Return = R> + Send + 'a>>;

/// A generator of either backend on the heap, from [`Generator::boxed_local`].
///
/// It is an [`Iterator`] if `In` and `R` are `()`.
#[cfg(feature = "alloc")]
pub type LocalBoxGenerator<'a, Y, In = (), R = ()> =
    Pin<Box<dyn Generator<In, Yield = Y, Return = R> + 'a>>;

/// The iterator that [`Generator::iter`] returns. `R` is what the body returns.
#[must_use = "iterators do nothing unless consumed"]
pub struct Iter<'a, G, R = ()> {
    generator: Pin<&'a mut G>,
    result: Option<R>,
}

impl<G, R> Iter<'_, G, R> {
    /// What the body returned, if this iterator ran it to its end.
    pub fn into_result(self) -> Option<R> {
        self.result
    }
}

impl<G: Generator<Return = R>, R> Iterator for Iter<'_, G, R> {
    type Item = G::Yield;

    #[inline(always)]
    fn next(&mut self) -> Option<G::Yield> {
        if self.generator.status() == Status::Finished {
            return None;
        }
        match self.generator.as_mut().resume(()) {
            Step::Yielded(item) => Some(item),
            Step::Complete(result) => {
                self.result = Some(result);
                None
            }
        }
    }
}

impl<G: Generator<Return = R>, R> FusedIterator for Iter<'_, G, R> {}

impl_debug!(Iter<'a, G, R>);

/// The items of a `Generator` impl for a pointer to `$target`, which `$pin` reaches.
macro_rules! forward_to {
    ($target:ty, |$this:ident| $pin:expr) => {
        type Yield = <$target as Generator<In>>::Yield;
        type Return = <$target as Generator<In>>::Return;

        #[inline]
        fn resume(self: Pin<&mut Self>, input: In) -> Step<Self::Yield, Self::Return> {
            let $this = self;
            <$target>::resume($pin, input)
        }

        #[inline]
        fn status(&self) -> Status {
            <$target>::status(self)
        }

        #[inline]
        fn next_item(self: Pin<&mut Self>, input: In) -> Option<Self::Yield> {
            let $this = self;
            <$target>::next_item($pin, input)
        }
    };
}

impl<In, P: DerefMut<Target: Generator<In>>> Generator<In> for Pin<P> {
    forward_to!(P::Target, |this| this.as_deref_mut());
}

impl<In, G: Generator<In> + Unpin + ?Sized> Generator<In> for &mut G {
    forward_to!(G, |this| Pin::new(&mut **this.get_mut()));
}

#[cfg(feature = "alloc")]
impl<In, G: Generator<In> + Unpin + ?Sized> Generator<In> for Box<G> {
    forward_to!(G, |this| Pin::new(&mut **this.get_mut()));
}

/// Makes `Pin<&mut $generator>` and `Pin<Box<$generator>>` fused iterators, over `Y` by default.
macro_rules! iterate_when_pinned {
    ([$($generics:tt)*] $generator:ty) => {
        $crate::generator::iterate_when_pinned!([$($generics)*] $generator => Y);
    };
    ([$($generics:tt)*] $generator:ty => $item:ty) => {
        $crate::generator::iterate_when_pinned!(@pointer [$($generics)*] &mut $generator => $item);
        #[cfg(feature = "alloc")]
        $crate::generator::iterate_when_pinned!(@pointer [$($generics)*] alloc::boxed::Box<$generator> => $item);
    };
    (@pointer [$($generics:tt)*] $pointer:ty => $item:ty) => {
        impl<$($generics)*> Iterator for core::pin::Pin<$pointer> {
            type Item = $item;

            #[inline(always)]
            #[track_caller]
            fn next(&mut self) -> Option<$item> {
                // Up to two words come back in registers.
                const WORD: usize = size_of::<usize>();
                match const { size_of::<$pointer>() > WORD && size_of::<Option<$item>>() > 2 * WORD } {
                    true => $crate::Generator::next_item_through_dyn(self.as_mut(), ()),
                    false => $crate::Generator::next_item(self.as_mut(), ()),
                }
            }
        }

        impl<$($generics)*> core::iter::FusedIterator for core::pin::Pin<$pointer> {}
    };
}

pub(crate) use iterate_when_pinned;

/// Gives the trait object with these auto traits `Debug`, and `Iterator` when pinned.
macro_rules! trait_object {
    ($($auto:ident)*) => {
        iterate_when_pinned!([Y] dyn Generator<Yield = Y, Return = ()> $(+ $auto)* + '_);

        impl<Y, In, R> fmt::Debug for dyn Generator<In, Yield = Y, Return = R> $(+ $auto)* + '_ {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.debug_tuple("Generator").field(&self.status()).finish()
            }
        }
    };
}

trait_object!();
trait_object!(Send);
