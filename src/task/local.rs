//! Values that follow a task or a fiber across its suspensions.

use std::marker::PhantomData;
use std::pin::Pin;
use std::ptr;
use std::rc::Rc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::chain::Binding;

/// Declares keys for task-local values, each a [`LocalKey`](crate::task::LocalKey).
///
/// ```
/// use twoply::{Awaitable, stackful};
///
/// twoply::task_local! {
///     static REQUEST: u32;
/// }
///
/// twoply::block_on(REQUEST.scope(7, async {
///     assert_eq!(REQUEST.get(), 7);
///     stackful::awaitable(|| {
///         assert_eq!(REQUEST.get(), 7);
///         REQUEST.sync_scope(8, || {
///             twoply::task::yield_now().wait();
///             assert_eq!(REQUEST.get(), 8);
///         });
///     })
///     .await;
/// }));
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::task::LocalKey<$type> =
            $crate::task::LocalKey::__new(::core::stringify!($name));
    )*};
}

/// The key to a task-local value, from [`task_local!`](crate::task_local!).
///
/// A value is seen by all that runs within its scope, including the generators, fibers and futures
/// that are resumed or polled there. Spawned tasks do not inherit it, nor does the future given to
/// `block_on`.
pub struct LocalKey<T: 'static> {
    /// Also gives the key a size, and so an address that no other key has.
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn __new(name: &'static str) -> Self {
        let value = PhantomData;
        Self { name, value }
    }

    /// Gives the key `value` while `future` is polled, and while it is dropped.
    pub fn scope<F: Future>(&'static self, value: T, future: F) -> TaskLocalFuture<T, F> {
        TaskLocalFuture {
            binding: Some(Binding::new(self.address(), value)),
            future: Some(future),
        }
    }

    /// Gives the key `value` while `body` runs. The body may suspend its fiber.
    pub fn sync_scope<R>(&'static self, value: T, body: impl FnOnce() -> R) -> R {
        Binding::enter(Binding::<T>::new(self.address(), value), body)
    }

    /// Lends the value to `reader`, which may suspend its fiber.
    ///
    /// # Panics
    ///
    /// Outside any scope of this key.
    #[track_caller]
    pub fn with<R>(&'static self, reader: impl FnOnce(&T) -> R) -> R {
        match self.try_with(reader) {
            Ok(result) => result,
            Err(error) => panic!("{error}; set it with `scope` or `sync_scope` in this task"),
        }
    }

    /// As [`with`](Self::with).
    ///
    /// # Errors
    ///
    /// Outside any scope of this key.
    pub fn try_with<R>(&'static self, reader: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let binding = Binding::find(self.address()).ok_or(AccessError { key: self.name })?;
        let value = binding.value.downcast_ref();
        Ok(reader(value.expect("a key has one type")))
    }

    /// Returns a clone of the value.
    ///
    /// # Panics
    ///
    /// Outside any scope of this key.
    #[track_caller]
    pub fn get(&'static self) -> T
    where
        T: Clone,
    {
        self.with(T::clone)
    }

    /// As [`get`](Self::get).
    ///
    /// # Errors
    ///
    /// Outside any scope of this key.
    pub fn try_get(&'static self) -> Result<T, AccessError>
    where
        T: Clone,
    {
        self.try_with(T::clone)
    }

    fn address(&'static self) -> usize {
        ptr::from_ref(self).addr()
    }
}

impl_debug!(LocalKey<T> where [T: 'static], |this| (this.name));

pin_project! {
    /// The future that [`LocalKey::scope`] makes. It is not `Send`.
    #[must_use = "futures do nothing unless polled"]
    pub struct TaskLocalFuture<T: 'static, F> {
        binding: Option<Rc<Binding<T>>>,
        #[pin]
        future: Option<F>,
    }

    impl<T: 'static, F> PinnedDrop for TaskLocalFuture<T, F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if let Some(binding) = this.binding.take() {
                Binding::enter(binding, || this.future.set(None));
            }
        }
    }
}

impl<T: 'static, F: Future> Future for TaskLocalFuture<T, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        const FINISHED: &str = "a `TaskLocalFuture` was polled after it finished";
        let mut this = self.project();
        let binding = this.binding.clone().expect(FINISHED);
        let poll = Binding::enter(binding, || {
            let future = this.future.as_mut().as_pin_mut().expect(FINISHED);
            let poll = future.poll(context);
            if poll.is_ready() {
                this.future.set(None);
            }
            poll
        });
        if poll.is_ready() {
            *this.binding = None;
        }
        poll
    }
}

impl<T: 'static, F: Future> futures_core::FusedFuture for TaskLocalFuture<T, F> {
    fn is_terminated(&self) -> bool {
        self.binding.is_none()
    }
}

impl_debug!(TaskLocalFuture<T, F> where [T: std::fmt::Debug + 'static], |this| {
    value: this.binding.as_ref().map(|binding| &binding.value),
    ..
});

/// A task-local value was asked for outside any scope of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessError {
    key: &'static str,
}

impl_error!(AccessError, {
    Self { key } => "the task-local `{key}` is not set here",
});
