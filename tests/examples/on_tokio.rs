#[allow(dead_code)]
#[path = "../../examples/on_tokio.rs"]
pub mod example;

use crate::program::{assert_documented, run};

#[test]
fn each_case_prints_what_its_comment_shows() {
    let outcome = run("on_tokio", &[]);
    assert!(outcome.succeeded, "{outcome:?}");
    assert_documented(include_str!("../../examples/on_tokio.rs"), &outcome.stdout);
}
