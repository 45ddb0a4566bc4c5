//! The `main` function of an area.

use std::env;

use crate::{Figures, Options, Row, measure, tables};

/// Whether this is a quick run, in which rows that take seconds should lighten their load.
pub fn is_quick() -> bool {
    env::args().any(|argument| argument == "--quick")
}

/// Runs the rows that the command line names. Each section is a table in the report.
pub fn run_area(area: &str, sections: Vec<(&str, Vec<Row>)>) {
    let rows: Vec<(&str, Row)> = sections
        .into_iter()
        .flat_map(|(section, rows)| rows.into_iter().map(move |row| (section, row)))
        .collect();
    if measure::serve_parent(rows.iter().map(|(_, row)| row)) {
        return;
    }

    let options = Options::from_arguments();
    let chosen = choose(area, &rows, &options.names);
    if options.list {
        for (_, row) in chosen {
            println!("{:36} {}", format!("{area}/{}", row.name), row.title);
        }
        return;
    }

    let mut saved = Figures::load(area);
    let place = |name: &str| {
        rows.iter()
            .position(|(_, row)| format!("{area}/{}", row.name) == name)
    };
    for (section, row) in chosen {
        let figures = Figures {
            name: format!("{area}/{}", row.name),
            title: row.title.clone(),
            section: (*section).to_owned(),
            unit: row.unit,
            targets: row.targets.clone(),
            contenders: measure::in_turns(row, options.quick),
        };
        println!("{}", tables::plain(&figures));
        if !options.quick {
            saved.retain(|old| old.name != figures.name && place(&old.name).is_some());
            saved.push(figures);
            saved.sort_by_key(|figures| place(&figures.name));
            Figures::save(area, &saved);
        }
    }
}

fn choose<'a, S>(area: &str, rows: &'a [(S, Row)], names: &[String]) -> Vec<&'a (S, Row)> {
    if names.is_empty() {
        return rows.iter().collect();
    }
    let mut chosen = Vec::new();
    for name in names {
        let name = name.strip_prefix(&format!("{area}/")).unwrap_or(name);
        let before = chosen.len();
        chosen.extend(rows.iter().find(|(_, row)| row.name == name));
        if chosen.len() == before {
            chosen.extend(rows.iter().filter(|(_, row)| row.name.starts_with(name)));
        }
        if chosen.len() == before {
            Options::reject(&format!("{area} has no row called {name}: try --list"));
        }
    }
    chosen
}
