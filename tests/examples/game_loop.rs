#[allow(dead_code)]
#[path = "../../examples/game_loop.rs"]
pub mod example;

use crate::program::{assert_documented, run};

#[test]
fn the_scene_plays_as_its_comment_shows() {
    let outcome = run("game_loop", &[]);
    assert!(outcome.succeeded, "{outcome:?}");
    assert_documented(include_str!("../../examples/game_loop.rs"), &outcome.stdout);
}
