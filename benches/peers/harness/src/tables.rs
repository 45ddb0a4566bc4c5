//! Figures as text: for the terminal, and as Markdown tables.

use crate::figures::three_digits;
use crate::{Figure, Figures, Side, Target, Unit};

/// One row for the terminal, a contender a line.
pub fn plain(row: &Figures) -> String {
    let mut text = format!("{}: {}\n", row.name, row.title);
    for ours in row.side(Side::Ours) {
        let name = format!("twoply {}", ours.name);
        let mut notes = verdicts(row, ours, "MISSED");
        if let Some(ratio) = row.ratio(ours) {
            let best = &row.side(Side::Peer)[0].name;
            notes.insert(0, format!("{}x {best}", three_digits(ratio)));
        }
        let line = format!("  {name:34} {:18} {}", value(row, ours), notes.join("; "));
        text += &format!("{}\n", line.trim_end());
    }
    for peer in row.side(Side::Peer) {
        text += &format!("  {:34} {}\n", peer.name, value(row, peer));
    }
    for reference in row.side(Side::Reference) {
        text += &format!(
            "  {:34} {}\n",
            format!("({})", reference.name),
            value(row, reference)
        );
    }
    text
}

/// One section as a Markdown table.
pub fn markdown(rows: &[&Figures]) -> String {
    if rows.iter().all(|row| row.targets.is_empty()) {
        matrix(rows)
    } else {
        contest(rows)
    }
}

/// A table that sets twoply against its peers and targets.
fn contest(rows: &[&Figures]) -> String {
    let mut table = heading(&["work", "twoply", "others", "ratio", "target"]);
    for row in rows {
        let ours = row.side(Side::Ours);
        let each = |cell: &dyn Fn(&Figure) -> String| {
            ours.iter()
                .map(|figure| cell(figure))
                .collect::<Vec<_>>()
                .join("<br>")
        };
        let named = |figure: &Figure| format!("{} {}", figure.name, value(row, figure));
        let peers = row.side(Side::Peer).into_iter().map(named);
        let references = row
            .side(Side::Reference)
            .into_iter()
            .map(|f| format!("*{}*", named(f)));
        table += &line([
            format!("{}<br>`{}`", row.title, row.name),
            each(&named),
            peers.chain(references).collect::<Vec<_>>().join("<br>"),
            each(&|ours| {
                row.ratio(ours)
                    .map_or(String::new(), |r| three_digits(r) + "x")
            }),
            each(&|ours| verdicts(row, ours, "**missed**").join("; ")),
        ]);
    }
    table
}

/// A table with a column for each contender, for a comparison that has no target.
fn matrix(rows: &[&Figures]) -> String {
    let mut names = vec!["work"];
    for figure in rows.iter().flat_map(|row| &row.contenders) {
        if !names.contains(&figure.name.as_str()) {
            names.push(&figure.name);
        }
    }
    let mut table = heading(&names);
    for row in rows {
        let cells = names[1..].iter().map(|name| {
            let figure = row.contenders.iter().find(|figure| figure.name == *name);
            figure.map_or(String::new(), |figure| value(row, figure))
        });
        table += &line(
            [format!("{}<br>`{}`", row.title, row.name)]
                .into_iter()
                .chain(cells),
        );
    }
    table
}

pub(crate) fn heading(names: &[&str]) -> String {
    line(names.iter().map(|name| (*name).to_owned())) + &"|---".repeat(names.len()) + "|\n"
}

pub(crate) fn line(cells: impl IntoIterator<Item = String>) -> String {
    format!(
        "| {} |\n",
        cells.into_iter().collect::<Vec<_>>().join(" | ")
    )
}

fn value(row: &Figures, figure: &Figure) -> String {
    let measured = match &figure.outcome {
        Ok(measured) => measured,
        Err(reason) => return reason.clone(),
    };
    let mut text = row.unit.show(measured.median);
    if let Some(spread) = measured.spread {
        text += &format!(" ±{:.0}%", spread * 100.0);
    }
    if let Some(peak) = measured.peak {
        text += &format!(" in {}", Unit::Bytes.show(peak));
    }
    text
}

fn verdicts(row: &Figures, ours: &Figure, missed: &str) -> Vec<String> {
    let verdict = |target| {
        let aim = match target {
            &Target::Times(times) => format!("{times}x"),
            Target::Ahead => "ahead".to_owned(),
            Target::Level => "level".to_owned(),
            Target::TimesOf(times, name) => format!("{times}x {name}"),
            Target::Within(times, name) => format!("within {times}x of {name}"),
            &Target::AtMost(limit) => format!("at most {}", row.unit.show(limit)),
            &Target::PeakAtMost(limit) => format!("in {}", Unit::Bytes.show(limit)),
        };
        format!(
            "{aim}: {}",
            if row.meets(ours, target) {
                "met"
            } else {
                missed
            }
        )
    };
    row.targets.iter().map(verdict).collect()
}
