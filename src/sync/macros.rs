//! Implementations that several types share.

/// Makes fused futures of wrappers, whose field has a `poll` method and a `terminated` flag.
macro_rules! fused_signal {
    ($($name:ty),+) => {$(
        impl Future for $name {
            type Output = ();

            #[inline]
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

            /// How many senders there are.
            pub fn strong_count(&self) -> usize {
                self.0.senders.get()
            }

            /// How many weak senders there are.
            pub fn weak_count(&self) -> usize {
                self.0.weak_senders.get()
            }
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

pub(super) use {fused_signal, weak_sender};
