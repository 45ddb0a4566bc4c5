//! Imports point one way: each module of the library uses only those listed before it.

use std::path::{Path, PathBuf};

/// Lowest first. Modules on one line do not know each other. docs/architecture.md explains them.
const LAYERS: &[&[&str]] = &[
    &["formatting", "sys", "wait_notes", "words"],
    &["id", "generator", "chain"],
    &["fallible", "inspectors"],
    &["stackless", "stackful"],
    &["rt::linger", "rt::park"],
    &["rt::task"],
    &["rt::driver", "rt::waiting"],
    &["rt::executor"],
    &["rt::context"],
    &["remote"],
    &["task"],
    &["time"],
    &["executor"],
    &["sync"],
    &["wait", "pool"],
    &["io", "task::fiber_scope"],
    &["fs", "net", "signal"],
    &["io::copy", "io::stdio", "process"],
    &["compat"],
    &["prelude", "manual"],
];

/// The same within `stackful`, whose other modules come after these.
const FIBER_LAYERS: &[&[&str]] = &[&["stackful::stack"], &["stackful::switch"]];

/// The modules behind the names at the crate's root.
const ROOT_NAMES: &[(&str, &[&str])] = &[
    (
        "generator",
        &[
            "Generator",
            "Status",
            "Step",
            "Iter",
            "BoxGenerator",
            "LocalBoxGenerator",
        ],
    ),
    ("wait", &["Awaitable", "Cancelled"]),
    ("executor", &["Executor", "block_on"]),
    ("remote", &["Handle", "RemoteJoinHandle", "spawn_blocking"]),
    ("task", &["spawn", "spawn_fiber"]),
    ("pool", &["Pool"]),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = |path: PathBuf| {
        if path.is_dir() {
            sources(&path)
        } else {
            vec![path]
        }
    };
    entries.flat_map(files).collect()
}

/// The name of each module of the library, and its code without comments.
fn modules() -> impl Iterator<Item = (String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    sources(&root).into_iter().map(move |file| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap());
        let module = Vec::from_iter(parts.filter(|part| *part != "mod")).join("::");
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.lines().map(|line| line.split("//").next().unwrap());
        (module, Vec::from_iter(lines).join("\n"))
    })
}

/// Every path in `code` that starts at `crate` or `super`, in full. `module` is where the code is.
fn imports(code: &str, module: &str) -> Vec<String> {
    // An inline module at the end of a file is one level deeper, and its `super` is the file itself.
    let (mut found, mut here) = (Vec::new(), Vec::from_iter(module.split("::")));
    let depth = here.len();
    let mut tokens = tokens(code).into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            "mod" if tokens.nth(1) == Some("{") && here.len() == depth => here.push("inline"),
            "crate" | "super" if tokens.peek() == Some(&"::") => {
                follow(token, &mut tokens, &mut here.clone(), &mut found);
            }
            _ => {}
        }
    }
    found
}

fn tokens(code: &str) -> Vec<&str> {
    let (mut all, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_');
        let length = match word.unwrap_or(rest.len()) {
            0 if rest.starts_with("::") => 2,
            0 => first.len_utf8(),
            length => length,
        };
        all.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    all
}

/// Reads the rest of a path, or of a tree of them, of which `token` comes next after `path`.
fn follow<'a>(
    token: &'a str,
    tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    path: &mut Vec<&'a str>,
    found: &mut Vec<String>,
) {
    match token {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "{" => {
            while let Some(next) = tokens.next().filter(|next| *next != "}") {
                match next {
                    "," => {}
                    "as" => drop(tokens.next()),
                    _ => follow(next, tokens, &mut path.clone(), found),
                }
            }
            return;
        }
        name => path.push(name),
    }
    match tokens.next_if_eq(&"::").and_then(|_| tokens.next()) {
        Some(next) => follow(next, tokens, path, found),
        None => found.push(path.join("::")),
    }
}

/// The listed module that holds `path`, and its line.
fn layer<'a>(layers: &[&[&'a str]], path: &str) -> Option<(usize, &'a str)> {
    let first = path.split("::").next().unwrap();
    let behind = ROOT_NAMES.iter().find(|(_, names)| names.contains(&first));
    let path = format!("{}::", behind.map_or(path, |(module, _)| module));
    let holds = |module: &&&str| path.starts_with(&format!("{module}::"));
    // A module may be listed apart from its parent.
    (layers.iter().enumerate())
        .filter_map(|(line, modules)| Some((line, *modules.iter().find(holds)?)))
        .max_by_key(|(_, module)| module.len())
}

fn is_allowed(module: &str, import: &str) -> bool {
    let place = |path| layer(LAYERS, path).unwrap_or_else(|| panic!("{path} is in no layer"));
    let (from, to) = (place(module), place(import));
    if from != to {
        return to.0 < from.0;
    }
    let line = |path| layer(FIBER_LAYERS, path).map_or(usize::MAX, |(line, _)| line);
    line(import) <= line(module)
}

#[test]
fn no_import_points_the_wrong_way() {
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for (module, code) in modules().filter(|(module, _)| module != "lib") {
        for import in imports(&code, &module) {
            checked += 1;
            if !is_allowed(&module, &import) {
                wrong.push(format!("{module} uses {import}"));
            }
        }
    }
    assert!(
        wrong.is_empty() && checked > 500,
        "{checked} checked: {wrong:#?}"
    );
}

#[test]
fn each_way_to_write_a_wrong_import_is_seen() {
    for (module, code) in [
        ("rt::task::core", "use crate::rt::driver::Driver;"),
        (
            "rt::task::core",
            "use super::super::{park, driver::{self as it}};",
        ),
        ("rt::driver", "fn f() { crate::block_on(async {}) }"),
        ("stackless::slot", "use crate::{Status, stackful::Fiber};"),
        ("stackful::stack::pool", "use crate::stackful::link::Link;"),
    ] {
        let wrong = imports(code, module)
            .into_iter()
            .filter(|it| !is_allowed(module, it));
        assert_eq!(wrong.count(), 1, "{code}");
    }
}

/// Words that belong to few modules, and those modules. A `*` stands for whatever is inside.
const CONFINED: &[(&str, &[&str])] = &[
    ("twoply_ring", &["rt::driver"]),
    ("rustix", &["sys::*", "rt::driver::ring"]),
    (
        "libc",
        &[
            "sys::*",
            "stackful::*",
            "rt::task::arena",
            "rt::driver::ring::*",
        ],
    ),
    (
        "unsafe",
        &[
            "sys::*",
            "chain",
            "words",
            "process::pre_exec",
            "stackless::*",
            "stackful::*",
            "rt::task::*",
            "rt::driver::ring::*",
            "rt::waiting::*",
            "sync::lock::access",
            "io::copy::recognise",
            "compat::io::buffer",
            "compat::tokio::stand_in",
        ],
    ),
];

#[test]
fn unsafe_code_and_the_choice_of_platform_stay_where_they_belong() {
    for (word, places) in CONFINED {
        let users = modules().filter(|(_, code)| tokens(code).contains(word));
        let users = Vec::from_iter(users.map(|(module, _)| module));
        assert!(!users.is_empty(), "nothing uses `{word}`");
        for module in users {
            let holds = |place: &&str| match place.strip_suffix('*') {
                Some(outer) => format!("{module}::").starts_with(outer),
                None => module == *place,
            };
            assert!(places.iter().any(holds), "{module} uses `{word}`");
        }
    }
}
