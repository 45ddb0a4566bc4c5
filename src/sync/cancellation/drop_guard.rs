//! Cancelling a token when a scope is left.

use super::CancellationToken;

/// Cancels its token when dropped. From [`CancellationToken::drop_guard`].
#[derive(Debug)]
#[must_use = "the token is cancelled as soon as this is dropped"]
pub struct DropGuard {
    token: CancellationToken,
    armed: bool,
}

/// Cancels a borrowed token when dropped. From [`CancellationToken::drop_guard_ref`].
#[derive(Debug)]
#[must_use = "the token is cancelled as soon as this is dropped"]
pub struct DropGuardRef<'a> {
    token: &'a CancellationToken,
    armed: bool,
}

/// Gives the owning and the borrowing guard the same methods.
macro_rules! guard_methods {
    ($guard:ident $(<$life:lifetime>)?, $token:ty) => {
        impl$(<$life>)? $guard$(<$life>)? {
            pub(super) fn new(token: $token) -> Self {
                Self { token, armed: true }
            }

            /// The token that will be cancelled.
            pub fn token(&self) -> &CancellationToken {
                &self.token
            }

            /// Returns the token without cancelling it.
            pub fn disarm(mut self) -> $token {
                self.armed = false;
                Clone::clone(&self.token)
            }
        }

        impl$(<$life>)? Drop for $guard$(<$life>)? {
            fn drop(&mut self) {
                if self.armed {
                    self.token.cancel();
                }
            }
        }
    };
}

guard_methods!(DropGuard, CancellationToken);
guard_methods!(DropGuardRef<'a>, &'a CancellationToken);
