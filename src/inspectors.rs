//! The questions that handles of either backend answer about their bodies.

/// Defines the named methods of a coroutine's handle, each of which asks the same of one field.
macro_rules! inspectors {
    (self.$field:tt => $($method:ident),+) => {
        $(inspectors!(@$method $field);)+
    };
    (@status $field:tt) => {
        /// Where the body is in its life.
        #[inline]
        pub fn status(&self) -> $crate::Status {
            self.$field.status()
        }
    };
    (@waiting_at $field:tt) => {
        /// The place of the `wait` that the body is suspended in.
        #[inline]
        pub fn waiting_at(&self) -> Option<&'static core::panic::Location<'static>> {
            self.$field.waiting_at()
        }
    };
    (@high_water_mark $field:tt) => {
        /// The most stack that it has used, in bytes, if
        /// [`Builder::measure_stack`](crate::stackful::Builder::measure_stack) was set.
        pub fn high_water_mark(&self) -> Option<usize> {
            self.$field.high_water_mark()
        }
    };
}
