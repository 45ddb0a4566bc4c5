//! A visitor that lends its items, turned into an iterator: two documents are walked side by side,
//! which two calls of the visitor cannot do.
//!
//! ```text
//! $ cargo run --example visitor
//! + /log = "quiet"
//! - /ports/1 = 443
//! + /ports/1 = 8443
//! - /tls/legacy = true
//! ```

use std::cmp::Ordering;
use std::fmt::Write;

use serde_json::{Value, json};
use twoply::stackful::{self, Lender, Lending};

/// Stands for a library's visitor. It builds every line in one buffer, so a line lasts for one call.
fn for_each_leaf(value: &Value, line: &mut String, visit: &mut dyn FnMut(&str)) {
    let length = line.len();
    let mut descend = |key: &dyn std::fmt::Display, child| {
        write!(line, "/{key}").unwrap();
        for_each_leaf(child, line, visit);
        line.truncate(length);
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, child)| descend(key, child)),
        Value::Array(items) => (0..).zip(items).for_each(|(at, child)| descend(&at, child)),
        leaf => {
            write!(line, " = {leaf}").unwrap();
            visit(line);
        }
    }
}

fn leaves(document: Value) -> Lending<str> {
    stackful::lending(move |mut y: Lender<str>| {
        for_each_leaf(&document, &mut String::new(), &mut |line| y.lend(line));
    })
}

/// Merges the lines of two documents, which come in the order of their keys.
fn print_changes(mut old: Lending<str>, mut new: Lending<str>) {
    let (mut before, mut after) = (old.next(), new.next());
    loop {
        let order = match (before, after) {
            (Some(before), Some(after)) => before.cmp(after),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return,
        };
        match order {
            Ordering::Less => println!("- {}", before.unwrap()),
            Ordering::Greater => println!("+ {}", after.unwrap()),
            Ordering::Equal => {}
        }
        if order.is_le() {
            before = old.next();
        }
        if order.is_ge() {
            after = new.next();
        }
    }
}

pub(crate) fn main() {
    let old = json!({"name": "edge", "ports": [80, 443], "tls": {"legacy": true, "on": true}});
    let new = json!({"log": "quiet", "name": "edge", "ports": [80, 8443], "tls": {"on": true}});
    print_changes(leaves(old), leaves(new));
}
