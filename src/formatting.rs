//! `Debug`, `Display` and `Error`, stated once for the many types that have them.
//!
//! A type is written with its parameters, and any bounds go in brackets:
//! `Lender<T> where [T: ?Sized]`.

/// Implements `Debug` with the type's name and the given fields, where a derive would show too
/// much or ask too much of the parameters.
///
/// The fields are written as they are printed: `|this| (this.len())`, `|this| { len: this.len() }`
/// or `|this| { len: this.len(), .. }`. With none, the type is opaque.
macro_rules! impl_debug {
    ($name:ident $(<$($param:tt),+>)?) => {
        impl_debug!($name $(<$($param),+>)?, |_| { .. });
    };
    ($name:ident $(<$($param:tt),+>)? $(where $bounds:tt)?, |$this:pat_param| $fields:tt) => {
        impl_format!(Debug for $name $(<$($param),+>)? $(where $bounds)?, |$this, formatter| {
            impl_debug!(@write formatter, $name $fields)
        });
    };
    (@write $formatter:ident, $name:ident ($value:expr)) => {
        $formatter.debug_tuple(stringify!($name)).field(&$value).finish()
    };
    (@write $formatter:ident, $name:ident { $($field:ident: $value:expr),+ }) => {
        $formatter.debug_struct(stringify!($name))$(.field(stringify!($field), &$value))+.finish()
    };
    (@write $formatter:ident, $name:ident { $($field:ident: $value:expr,)* .. }) => {
        $formatter
            .debug_struct(stringify!($name))
            $(.field(stringify!($field), &$value))*
            .finish_non_exhaustive()
    };
}

/// Implements `Display` and `Error`, with one format string or one for each pattern.
#[cfg(feature = "fiber")]
macro_rules! impl_error {
    ($name:ident $(<$param:ident>)?, $texts:tt) => {
        impl_format!(Display for $name $(<$param>)?, $texts);

        impl$(<$param>)? core::error::Error for $name$(<$param>)? {}
    };
}

/// Implements a trait of `fmt` with a closure, a format string, or one for each pattern.
macro_rules! impl_format {
    (
        $format:ident for $name:ident $(<$($param:tt),+>)? $(where [$($bounds:tt)+])?,
        |$this:pat_param, $formatter:ident| $body:expr
    ) => {
        impl$(<$($param),+>)? core::fmt::$format for $name$(<$($param),+>)? $(where $($bounds)+)? {
            fn fmt(&self, $formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let $this = self;
                $body
            }
        }
    };
    ($format:ident for $name:ident $(<$param:ident>)?, { $($case:pat => $text:literal,)+ }) => {
        impl_format!($format for $name $(<$param>)?, |this, formatter| match this {
            $($case => write!(formatter, $text),)+
        });
    };
    ($format:ident for $name:ident $(<$param:ident>)?, $text:literal) => {
        impl_format!($format for $name $(<$param>)?, { _ => $text, });
    };
}
