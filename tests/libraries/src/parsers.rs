//! A parser that measures the thread's stack.

use twoply::{block_on, stackful};

use crate::recipes::pest::parse;
use crate::trial::trial;

#[derive(pest_derive::Parser)]
#[grammar_inline = r#"
    list = { "[" ~ (number | list) ~ (", " ~ (number | list))* ~ "]" }
    number = { ASCII_DIGIT+ }
"#]
struct Lists;

/// pest takes a string, so the waits come before it. Its fiber's stack is what is on trial.
#[test]
fn pest_works_with_a_recipe() {
    trial(|gate| {
        let text = std::io::read_to_string(gate.file(gate.text().into_bytes()))?;
        let list = parse::<Lists, _>(Rule::list, &text)?.next().unwrap();
        let numbers = list.into_inner().map(|number| number.as_str().parse());
        assert_eq!(numbers.collect::<Result<Vec<u32>, _>>()?, gate.numbers());
        Ok(())
    });
}

#[test]
fn pest_still_refuses_input_that_is_too_deep() {
    let text = "[".repeat(1_000_000);
    let body = move || parse::<Lists, _>(Rule::list, &text).unwrap_err();
    let error = block_on(stackful::awaitable(body));
    assert_eq!(error.variant.message(), "stack limit reached");
    assert_ne!(error.location, pest::error::InputLocation::Pos(0));
}
