//! Ctrl-C everywhere, signals on Unix, and console events on Windows.
//!
//! Every listener, on every thread, hears each signal that comes after it was made. Signals that come
//! before it asks again count as one. Listeners are `Send`, and need no executor of ours.
//!
//! ```no_run
//! twoply::block_on(async {
//!     twoply::signal::ctrl_c().await?;
//!     println!("shutting down");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

#[cfg(unix)]
mod relay;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

/// Waits for the next Ctrl-C after its first poll.
///
/// On Unix, Ctrl-C no longer ends the process from then on, even once this is dropped.
///
/// # Cancelling
///
/// A Ctrl-C that comes between one call and the next is missed. To hear them all, keep this future
/// across the turns of a loop, or keep a listener from the platform's module.
pub async fn ctrl_c() -> std::io::Result<()> {
    #[cfg(unix)]
    let mut listener = unix::signal(unix::SignalKind::interrupt())?;
    #[cfg(windows)]
    let mut listener = windows::ctrl_c()?;
    listener.recv().await;
    Ok(())
}

/// The ways to hear from a type with a `listener` field and a `prepare` method.
macro_rules! receiving {
    ($type:ident) => {
        impl $type {
            /// Waits for the next signal. It never gives `None`.
            ///
            /// # Cancelling
            ///
            /// Loses nothing: the next call hears the signal.
            pub async fn recv(&mut self) -> Option<()> {
                self.prepare();
                self.listener.next().await;
                Some(())
            }

            /// Polls for the next signal. Only the latest caller is woken.
            pub fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Option<()>> {
                self.prepare();
                self.listener.poll(context).map(Some)
            }
        }

        impl futures_core::Stream for $type {
            type Item = ();

            fn poll_next(
                self: std::pin::Pin<&mut Self>,
                context: &mut Context<'_>,
            ) -> Poll<Option<()>> {
                self.get_mut().poll_recv(context)
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .debug_struct(stringify!($type))
                    .finish_non_exhaustive()
            }
        }
    };
}
use receiving;
