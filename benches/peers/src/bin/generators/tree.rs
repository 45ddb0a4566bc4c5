//! Recursive generators: a walk of a tree in which each node has a generator of its own.

use std::iter;
use std::ops::Range;
use std::time::Duration;

use genawaiter::rc::Gen;
use harness::Row;
use harness::Target::{Times, TimesOf, Within};
use twoply::{stackful, stackless};

use crate::fibers::{ReusedStack, items_of};
use crate::items::consume;

const NODES: u64 = 10_000;

struct Node {
    value: u64,
    children: Vec<Node>,
}

/// A root with chains of `depth` nodes hanging from it, [`NODES`] nodes in all.
fn tree(depth: u64) -> &'static Node {
    let chain = |first: u64| {
        let values = first..(first + depth).min(NODES);
        values
            .rev()
            .fold(Vec::new(), |children, value| vec![Node { value, children }])
    };
    let children = (1..NODES).step_by(depth as usize).flat_map(chain).collect();
    Box::leak(Box::new(Node { value: 0, children }))
}

/// A balanced binary tree of `values`, which is 14 deep for [`NODES`] of them.
fn bushy(values: Range<u64>) -> Node {
    let (value, middle) = (values.start, values.start.midpoint(values.end) + 1);
    let halves = [value + 1..middle, middle..values.end];
    let children = halves
        .into_iter()
        .filter(|half| !half.is_empty())
        .map(bushy)
        .collect();
    Node { value, children }
}

pub fn rows() -> Vec<Row> {
    let (shallow, deep) = (tree(10), tree(1000));
    let stackless = Row::time("walk", "stackless tree walk at depth 1,000, an item")
        .batches_of(NODES)
        .target(Within(2.0, "stackless at depth 10".into()))
        .ours("stackless", move |count| walks(count, || walk(deep)))
        .peer("genawaiter", move |count| {
            walks(count, || walk_with_genawaiter(deep))
        })
        .reference("stackless at depth 10", move |count| {
            walks(count, || walk(shallow))
        })
        .reference("genawaiter at depth 10", move |count| {
            walks(count, || walk_with_genawaiter(shallow))
        })
        .reference("iterator", move |count| walks(count, || walk_by_hand(deep)));
    let balanced: &Node = Box::leak(Box::new(bushy(0..NODES)));
    let bushy = Row::time("walk-bushy", "stackless walk of a binary tree, an item")
        .batches_of(NODES)
        .target(TimesOf(3.0, "boxed iterators".into()))
        .ours("stackless", move |count| walks(count, || walk(balanced)))
        .peer("boxed iterators", move |count| {
            walks(count, || walk_with_boxes(balanced))
        })
        .peer("genawaiter", move |count| {
            walks(count, || walk_with_genawaiter(balanced))
        })
        .reference("iterator", move |count| {
            walks(count, || walk_by_hand(balanced))
        });
    let stackful = Row::time("fiber-walk", "stackful tree walk at depth 1,000, an item")
        .batches_of(NODES)
        .target(Times(0.9))
        .ours("stackful", move |count| {
            walks(count, || walk_on_fiber(deep))
        })
        .peer("corosensei on a reused stack", move |count| {
            let mut stack = ReusedStack::new();
            let mut walk = || {
                let body =
                    move |y: &corosensei::Yielder<(), u64>, ()| visit(deep, &mut |n| y.suspend(n));
                stack.run(body, |items| consume(NODES, items_of::<u64>(items)))
            };
            (0..count / NODES).map(|_| walk()).sum::<Duration>()
        })
        .reference("stackful at depth 10", move |count| {
            walks(count, || walk_on_fiber(shallow))
        });
    vec![bushy, stackless, stackful]
}

fn walks<I: Iterator<Item = u64>>(count: u64, walk: impl Fn() -> I) -> Duration {
    (0..count / NODES).map(|_| consume(NODES, walk())).sum()
}

fn walk(node: &Node) -> stackless::Recursive<'_, u64> {
    stackless::recursive(async move |mut y| {
        y.emit(node.value).await;
        for child in &node.children {
            y.delegate(walk(child)).await;
        }
    })
}

fn walk_with_genawaiter(node: &Node) -> Box<dyn Iterator<Item = u64> + '_> {
    let items = Gen::new(|co| async move {
        co.yield_(node.value).await;
        for child in &node.children {
            for value in walk_with_genawaiter(child) {
                co.yield_(value).await;
            }
        }
    });
    Box::new(items.into_iter())
}

fn walk_with_boxes(node: &Node) -> Box<dyn Iterator<Item = u64> + '_> {
    Box::new(iter::once(node.value).chain(node.children.iter().flat_map(walk_with_boxes)))
}

fn walk_by_hand(root: &Node) -> impl Iterator<Item = u64> {
    let mut unvisited = vec![root];
    iter::from_fn(move || {
        let node = unvisited.pop()?;
        unvisited.extend(node.children.iter().rev());
        Some(node.value)
    })
}

fn walk_on_fiber(root: &'static Node) -> impl Iterator<Item = u64> {
    stackful::generator(move |mut y| visit(root, &mut |value| y.emit(value)))
}

fn visit(node: &Node, emit: &mut impl FnMut(u64)) {
    emit(node.value);
    for child in &node.children {
        visit(child, emit);
    }
}
