//! Delegation among stackless generators does what plain recursion on a fiber does.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use proptest::prelude::*;
use twoply::stackful;
use twoply::stackless::{self, Recursive};

use crate::world::{Recorder, Value};

#[derive(Clone, Debug)]
enum Tree {
    Leaf,
    Panic,
    Branch(Vec<Tree>),
}

fn tree() -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![20 => Just(Tree::Leaf), 1 => Just(Tree::Panic)];
    leaf.prop_recursive(6, 64, 4, |inner| {
        prop::collection::vec(inner, 0..5).prop_map(Tree::Branch)
    })
}

fn delegating<'a>(tree: &'a Tree, recorder: &'a Recorder) -> Recursive<'a, Value> {
    stackless::recursive(async move |mut y| {
        let _local = recorder.value();
        match tree {
            Tree::Leaf => y.emit(recorder.value()).await,
            Tree::Panic => resume_unwind(Box::new(())),
            Tree::Branch(children) => {
                for child in children {
                    y.delegate(delegating(child, recorder)).await;
                }
            }
        }
    })
}

fn recursing(tree: &Tree, recorder: &Recorder, y: &mut stackful::Yielder<Value>) {
    let _local = recorder.value();
    match tree {
        Tree::Leaf => y.emit(recorder.value()),
        Tree::Panic => resume_unwind(Box::new(())),
        Tree::Branch(children) => {
            for child in children {
                recursing(child, recorder, y);
            }
        }
    }
}

/// Who was taken or dropped, in order, when `items` is given up after `limit` of them.
fn events(items: impl Iterator<Item = Value>, limit: usize, recorder: &Recorder) -> Vec<String> {
    let take = |item: Value| recorder.log(item.number, "took");
    if catch_unwind(AssertUnwindSafe(|| items.take(limit).for_each(take))).is_err() {
        recorder.log(0, "panicked");
    }
    let trace = recorder.clone().finish().trace;
    Vec::from_iter(
        trace
            .iter()
            .map(|event| format!("{} {}", event.what, event.who)),
    )
}

proptest! {
    #![proptest_config(crate::config())]

    #[test]
    fn items_panics_and_drops_come_in_the_same_order(tree in tree(), limit in 0..30usize) {
        let recorder = Recorder::new();
        let stackless = events(delegating(&tree, &recorder), limit, &recorder);
        let shared = recorder.clone();
        let fiber = stackful::generator(move |mut y| recursing(&tree, &shared, &mut y));
        prop_assert_eq!(events(fiber, limit, &recorder), stackless);
    }
}
