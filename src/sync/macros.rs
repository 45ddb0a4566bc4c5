//! Implementations that several types share.

/// Makes fused futures of wrappers, whose field has a `poll` method and a `terminated` flag.
macro_rules! fused_signal {
    ($($name:ty),+) => {$(
        impl Future for $name {
            type Output = ();

            #[inline(always)]
            fn poll(
                mut self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<()> {
                let poll = self.0.poll(cx);
                self.0.terminated |= poll.is_ready();
                poll
            }
        }

        impl futures_core::future::FusedFuture for $name {
            fn is_terminated(&self) -> bool {
                self.0.terminated
            }
        }
    )+};
}

/// Lets the `Sender` of the calling module be made, cloned and compared. Its one field is the
/// `Shared` that counts it, and its `Drop` must take it off that count.
macro_rules! counted_sender {
    ($shared:tt) => {
        impl<T> Sender<T> {
            pub(super) fn counted(shared: Rc<Shared<T>>) -> Self {
                shared.senders.add();
                Self { $shared: shared }
            }

            /// Whether both send into one channel.
            pub fn same_channel(&self, other: &Self) -> bool {
                Rc::ptr_eq(&self.$shared, &other.$shared)
            }
        }

        impl<T> Clone for Sender<T> {
            fn clone(&self) -> Self {
                Self::counted(self.$shared.clone())
            }
        }
    };
}

/// Defines the methods that count a channel's senders, given the way to its `Shared`.
macro_rules! sender_counts {
    (self.$($shared:tt)+) => {
        /// How many senders there are.
        pub fn strong_count(&self) -> usize {
            self.$($shared)+.senders.get()
        }

        /// How many weak senders there are.
        pub fn weak_count(&self) -> usize {
            self.$($shared)+.weak_senders.get()
        }
    };
}

/// Implements the `WeakSender` of the calling module, whose `Shared` counts both kinds of sender.
macro_rules! weak_sender {
    () => {
        impl<T> WeakSender<T> {
            fn counted(shared: Rc<Shared<T>>) -> Self {
                shared.weak_senders.add();
                Self(shared)
            }

            /// A sender, unless every one has been dropped.
            pub fn upgrade(&self) -> Option<Sender<T>> {
                (!self.0.senders.is_zero()).then(|| Sender::counted(self.0.clone()))
            }

            $crate::sync::macros::sender_counts!(self.0);
        }

        impl<T> Clone for WeakSender<T> {
            fn clone(&self) -> Self {
                Self::counted(self.0.clone())
            }
        }

        impl<T> Drop for WeakSender<T> {
            fn drop(&mut self) {
                self.0.weak_senders.remove();
            }
        }
    };
}

pub(super) use {counted_sender, fused_signal, sender_counts, weak_sender};
