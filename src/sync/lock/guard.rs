//! What the guards of both locks have in common.

/// Gives a wrapper of an `Access` to a `$value` its traits, and the methods that narrow it to a
/// `$narrowed`. `$narrow` is the method of `Access` for that, and `mut` marks a guard that writes.
macro_rules! guard {
    (
        impl[$($generics:tt)+] $guard:ty, $value:ident: $valid:lifetime,
        $narrow:ident -> $narrowed:ident<$first:tt> $(, $mut:tt)?
    ) => {
        impl<$($generics)+> $guard where $value: $valid {
            /// Narrows the guard to a part of the value.
            pub fn map<V: ?Sized>(
                guard: Self,
                part: impl FnOnce(&$($mut)? $value) -> &$($mut)? V,
            ) -> $narrowed<$first, V> {
                Self::try_map(guard, |value| Some(part(value))).unwrap_or_else(|_| unreachable!())
            }

            /// Narrows the guard to a part of the value, or returns it if there is no such part.
            pub fn try_map<V: ?Sized>(
                guard: Self,
                part: impl FnOnce(&$($mut)? $value) -> Option<&$($mut)? V>,
            ) -> Result<$narrowed<$first, V>, Self> {
                guard.0.$narrow(part).map($narrowed).map_err(Self)
            }
        }

        impl<$($generics)+> std::ops::Deref for $guard {
            type Target = $value;

            #[inline]
            fn deref(&self) -> &$value {
                &self.0
            }
        }

        guard!(@write [$($generics)+] $guard $(, $mut)?);
        guard!(@format [$($generics)+] $guard, $value: Debug);
        guard!(@format [$($generics)+] $guard, $value: Display);
    };
    (@write [$($generics:tt)+] $guard:ty) => {};
    (@write [$($generics:tt)+] $guard:ty, mut) => {
        impl<$($generics)+> std::ops::DerefMut for $guard {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    };
    (@format [$($generics:tt)+] $guard:ty, $value:ident: $format:ident) => {
        impl<$($generics)+> std::fmt::$format for $guard where $value: std::fmt::$format {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::$format::fmt(&**self, formatter)
            }
        }
    };
}

pub(super) use guard;
