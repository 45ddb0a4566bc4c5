#[path = "../../examples/visitor.rs"]
pub mod example;

use crate::program::{assert_documented, run};

#[test]
fn it_prints_the_changes_that_its_comment_shows() {
    let outcome = run("visitor", &[]);
    assert!(outcome.succeeded, "{outcome:?}");
    assert_documented(include_str!("../../examples/visitor.rs"), &outcome.stdout);
}
