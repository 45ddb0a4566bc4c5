//! What a `Mutex` and an `RwLock` do alike.

use std::fmt::Debug;

use super::access::Read;
use super::{Mutex, RwLock};

macro_rules! lock_methods {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// The same as [`new`](Self::new).
            pub const fn const_new(value: T) -> Self {
                Self::new(value)
            }

            /// Takes the value out.
            pub fn into_inner(self) -> T {
                self.0.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// The value, which needs no lock while nobody else can reach it.
            pub fn get_mut(&mut self) -> &mut T {
                self.0.get_mut()
            }
        }

        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl_format!(Debug for $lock<T> where [T: ?Sized + Debug], |this, formatter| {
            let mut fields = formatter.debug_struct(stringify!($lock));
            match this.0.try_acquire::<Read>() {
                Ok(value) => fields.field("data", &&*value).finish(),
                Err(_) => fields.field("data", &format_args!("<locked>")).finish(),
            }
        });
    };
}

lock_methods!(Mutex);
lock_methods!(RwLock);
