//! All the figures on one screen, and the rows that miss their targets.

use crate::figures::three_digits;
use crate::tables::{heading, line};
use crate::{Figures, Side};

/// A line for each area: how its figures stand against the best peer's, the worst first.
pub fn areas(areas: &[(&str, Vec<Figures>)]) -> String {
    let mut table = heading(&["area", "worst", "median", "best", "targets met"]);
    for (title, rows) in areas {
        let mut ratios = Vec::new();
        // A section with no target compares our own ways of doing something with each other.
        let is_contest =
            |section| (rows.iter()).any(|it| it.section == section && !it.targets.is_empty());
        for row in rows.iter().filter(|row| is_contest(&*row.section)) {
            let ours = row.side(Side::Ours).into_iter();
            ratios.extend(ours.filter_map(|ours| Some((row.ratio(ours)?, &row.name))));
        }
        ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
        let at = |index: usize, is_named: bool| match ratios.get(index) {
            Some((ratio, name)) if is_named => format!("{}x `{name}`", three_digits(*ratio)),
            Some((ratio, _)) => format!("{}x", three_digits(*ratio)),
            None => String::new(),
        };
        let last = ratios.len().saturating_sub(1);
        let judged = rows.iter().filter(|row| !row.targets.is_empty());
        let met = judged.clone().filter(|row| row.misses().is_empty()).count();
        table += &line([
            (*title).to_owned(),
            at(0, true),
            at(last / 2, false),
            at(last, true),
            format!("{met} of {}", judged.count()),
        ]);
    }
    table
}

/// How many rows meet their targets, and which do not.
pub fn misses(rows: &[Figures]) -> String {
    let judged = rows.iter().filter(|row| !row.targets.is_empty()).count();
    let missed: Vec<_> = rows.iter().filter(|row| !row.misses().is_empty()).collect();
    let met = judged - missed.len();
    let mut text = format!("{met} of the {judged} rows with a target meet it.");
    text += if missed.is_empty() {
        "\n"
    } else {
        " These do not:\n\n"
    };
    for row in missed {
        let names: Vec<_> = row.misses().iter().map(|ours| ours.name.as_str()).collect();
        text += &format!("- `{}` ({}): {}\n", row.name, names.join(", "), row.title);
    }
    text
}
