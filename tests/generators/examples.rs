//! The small examples print what their headers say.

use crate::common::Trace;

thread_local!(static PRINTED: Trace = Trace::default());

macro_rules! println {
    ($($arguments:tt)*) => {
        crate::examples::PRINTED.with(crate::common::Trace::clone).push(format!($($arguments)*))
    };
}

#[path = "../../examples/awaitable.rs"]
mod awaitable;
#[path = "../../examples/fibonacci.rs"]
mod fibonacci;

#[track_caller]
fn assert_prints_its_header(source: &str, main: fn()) {
    let promised: Vec<_> = source
        .lines()
        .skip_while(|line| !line.starts_with("//! $ cargo run"))
        .skip(1)
        .take_while(|line| *line != "//! ```")
        .map(|line| line.trim_start_matches("//! "))
        .collect();
    main();
    assert!(!promised.is_empty());
    assert_eq!(PRINTED.with(Trace::take), promised);
}

#[test]
fn fibonacci() {
    assert_prints_its_header(include_str!("../../examples/fibonacci.rs"), fibonacci::main);
}

#[test]
fn awaitable() {
    assert_prints_its_header(include_str!("../../examples/awaitable.rs"), awaitable::main);
}
