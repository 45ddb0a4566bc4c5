//! Builds and runs the areas, each of which is a program, and writes their figures into `docs/`.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

use harness::chart::{self, Panel};
use harness::{Figures, Options, process, summary, tables, target_directory};

const AREAS: [&str; 13] = [
    "generators",
    "stacks",
    "waves",
    "tasks",
    "sync",
    "sockets",
    "files",
    "streams",
    "pool",
    "processes",
    "handlers",
    "http",
    "postgres",
];

/// The lines of the summary, and the areas that each covers.
const GROUPS: [(&str, &[&str]); 8] = [
    (
        "[synchronous parsers in handlers](#handlers-on-tokio)",
        &["handlers", "streams"],
    ),
    (
        "[sockets](#sockets), HTTP and PostgreSQL",
        &["sockets", "http", "postgres"],
    ),
    ("[files](#files)", &["files"]),
    ("[tasks and fibers](#tasks)", &["tasks", "stacks", "waves"]),
    (
        "[channels, locks and timers](#channels-locks-and-timers)",
        &["sync"],
    ),
    ("[`Pool`](#pool)", &["pool"]),
    ("[processes](#processes)", &["processes"]),
    ("[generators](#generators)", &["generators"]),
];

/// The panels of the chart, and the rows that each shows.
const PANELS: [(&str, &[&str]); 10] = [
    (
        "A handler runs a synchronous parser",
        &["handlers/one-thread"],
    ),
    (
        "Hand work to a blocking thread, and wait",
        &["tasks/blocking"],
    ),
    ("Append 100 B to a file", &["files/append"]),
    ("Proxy a MiB, server CPU", &["sockets/proxy"]),
    ("HTTP request on hyper, server CPU", &["http/hyper"]),
    (
        "PostgreSQL query through tokio's client",
        &["postgres/query"],
    ),
    (
        "Spawn and join",
        &["tasks/spawn-batch", "tasks/fiber-spawn"],
    ),
    ("Channel message", &["sync/channel", "sync/fiber-channel"]),
    ("Cancel a task that waits", &["tasks/abort"]),
    (
        "Generator item",
        &["generators/item", "generators/fiber-item"],
    ),
];

fn main() {
    let options = Options::from_arguments();
    let chosen = chosen_areas(&options.names);
    build(&chosen.iter().map(|(area, _)| *area).collect::<Vec<_>>());
    for (area, rows) in chosen {
        run(Command::new(target_directory().join("release").join(area))
            .args(options.quick.then_some("--quick"))
            .args(options.list.then_some("--list"))
            .args(rows));
    }
    if !options.list && !options.quick && (options.write || options.names.is_empty()) {
        let rows: Vec<Figures> = AREAS.into_iter().flat_map(Figures::load).collect();
        write_tables(&rows);
        write_chart(&rows);
        println!(
            "{}\nWrote docs/performance.md and docs/speed.svg.",
            summary::misses(&rows)
        );
    }
}

/// The areas to run, each with the rows to run in it, or with none for all of them.
fn chosen_areas(names: &[String]) -> Vec<(&str, Vec<&str>)> {
    let mut chosen = AREAS.map(|area| (area, Vec::new()));
    for name in names {
        let (area, row) = name.split_once('/').unwrap_or((name, ""));
        match chosen.iter_mut().find(|(known, _)| *known == area) {
            Some((_, rows)) => rows.push(row),
            None => Options::reject(&format!("no area {area}: there are {}", AREAS.join(", "))),
        }
    }
    chosen
        .into_iter()
        .filter(|(_, rows)| names.is_empty() || !rows.is_empty())
        .collect()
}

fn build(areas: &[&str]) {
    let cargo = |profile: &str, target: PathBuf| {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        command
            .current_dir(package())
            .args(["build", "--profile", profile, "--target-dir"])
            .arg(target);
        command
    };
    run(cargo("release", target_directory()).args(areas.iter().flat_map(|area| ["--bin", area])));
    if areas.contains(&"generators") {
        run(cargo("dev", target_directory()).args(["--package", "small"]));
    }
    if areas.contains(&"stacks") {
        let flags =
            env::var("RUSTFLAGS").unwrap_or_default() + r#" --cfg twoply_switch="ucontext""#;
        run(cargo("release", target_directory().join("ucontext"))
            .args(["--package", "stacks"])
            .env("RUSTFLAGS", flags));
    }
}

fn run(command: &mut Command) {
    let status = command
        .status()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    if !status.success() {
        eprintln!("{command:?} failed: {status}");
        exit(status.code().unwrap_or(1));
    }
}

fn write_tables(rows: &[Figures]) {
    let path = package().join("../../docs/performance.md");
    let mut page = fs::read_to_string(&path).expect("cannot read docs/performance.md");
    let setting = format!("{}, Rust {}.", process::hardware(), rust_version());
    replace(&mut page, "hardware", &format!("Measured on: {setting}\n"));
    let groups = GROUPS.map(|(title, areas)| {
        let rows = areas.iter().flat_map(|area| Figures::load(area));
        (title, rows.collect())
    });
    replace(&mut page, "summary", &summary::areas(&groups));
    replace(&mut page, "score", &summary::misses(rows));
    let mut sections: Vec<&str> = rows.iter().map(|row| row.section.as_str()).collect();
    sections.sort_unstable();
    sections.dedup();
    for section in sections {
        let rows: Vec<_> = rows.iter().filter(|row| row.section == section).collect();
        replace(&mut page, section, &tables::markdown(&rows));
    }
    fs::write(path, page).expect("cannot write docs/performance.md");
}

/// Puts `text` between the page's markers for `name`.
fn replace(page: &mut String, name: &str, text: &str) {
    let opening = format!("<!-- begin {name} -->\n");
    let find = |marker: &str| {
        page.find(marker)
            .unwrap_or_else(|| panic!("docs/performance.md lacks {marker}"))
    };
    let between = find(&opening) + opening.len()..find(&format!("<!-- end {name} -->"));
    page.replace_range(between, &format!("\n{text}\n"));
}

fn write_chart(rows: &[Figures]) {
    let panels = PANELS.map(|(title, names)| Panel {
        title,
        rows: rows
            .iter()
            .filter(|row| names.contains(&row.name.as_str()))
            .collect(),
    });
    fs::write(package().join("../../docs/speed.svg"), chart::draw(&panels))
        .expect("cannot write docs/speed.svg");
}

fn rust_version() -> String {
    let output = Command::new("rustc")
        .arg("--version")
        .output()
        .expect("cannot run rustc");
    let version = String::from_utf8_lossy(&output.stdout);
    version
        .split(' ')
        .nth(1)
        .expect("rustc names its version")
        .to_owned()
}

fn package() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
