//! Draws figures as an SVG of small bar charts.

use std::collections::HashSet;

use crate::{Figure, Figures, Side};

const COLUMNS: usize = 2;
const MARGIN: usize = 24;
const PANEL_WIDTH: usize = 416;
const LABEL_WIDTH: usize = 134;
const LONGEST_BAR: f64 = 200.0;
const LINE_HEIGHT: usize = 20;

// The chart brings its own background, so that it reads whether or not the page around it follows
// the reader's colour scheme.
const STYLE: &str = "\
text{font:13px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:#59636e}
.strong{font-weight:600;fill:#1f2328}.card{fill:#fff;stroke:#d1d9e0}
.stackless{fill:#0969da}.stackful{fill:#e16f24}.peer{fill:#afb8c1}
@media(prefers-color-scheme:dark){text{fill:#9198a1}.strong{fill:#f0f6fc}
.card{fill:#0d1117;stroke:#3d444d}.stackless{fill:#4493f8}.stackful{fill:#f0883e}
.peer{fill:#59636e}}";

/// One bar chart, with a scale of its own, of the contenders in some rows.
pub struct Panel<'a> {
    pub title: &'a str,
    pub rows: Vec<&'a Figures>,
}

pub fn draw(panels: &[Panel]) -> String {
    let width = 2 * MARGIN + COLUMNS * PANEL_WIDTH;
    let mut body = legend(width);
    let mut top = 3 * MARGIN + 4;
    for band in panels.chunks(COLUMNS) {
        for (column, panel) in band.iter().enumerate() {
            body += &panel.draw(MARGIN + column * PANEL_WIDTH, top);
        }
        let most_bars = band
            .iter()
            .map(|panel| panel.bars().len())
            .max()
            .unwrap_or(0);
        top += (most_bars + 2) * LINE_HEIGHT;
    }
    let height = top - LINE_HEIGHT;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' role='img'>\n\
         <title>The time that twoply and its peers take per operation</title>\n\
         <style>\n{STYLE}\n</style>\n\
         <rect class='card' x='0.5' y='0.5' width='{}' height='{}' rx='8'/>\n{body}</svg>\n",
        width - 1,
        height - 1,
    )
}

fn legend(width: usize) -> String {
    let y = MARGIN + 12;
    let mut svg =
        format!("<text x='{MARGIN}' y='{y}'>Time per operation: shorter is better</text>\n");
    let keys = [
        ("stackless", "twoply, stackless"),
        ("stackful", "twoply, stackful"),
        ("peer", "peers"),
    ];
    for (index, (class, label)) in keys.into_iter().enumerate() {
        let x = width / 2 + index * 150;
        svg += &format!(
            "<rect class='{class}' x='{x}' y='{}' width='12' height='12' rx='2'/>\
             <text x='{}' y='{y}'>{label}</text>\n",
            y - 11,
            x + 18,
        );
    }
    svg
}

impl Panel<'_> {
    /// The contenders to show, fastest first. One that is in several rows shows its best.
    fn bars(&self) -> Vec<&Figure> {
        let mut bars: Vec<_> = self.rows.iter().flat_map(|row| &row.contenders).collect();
        bars.retain(|figure| figure.side != Side::Reference && figure.outcome.is_ok());
        bars.sort_by(|a, b| a.cost().total_cmp(&b.cost()));
        let mut names = HashSet::new();
        bars.retain(|figure| names.insert(&figure.name));
        bars
    }

    fn draw(&self, left: usize, top: usize) -> String {
        let mut svg = format!(
            "<text class='strong' x='{left}' y='{top}'>{}</text>\n",
            self.title
        );
        let bars = self.bars();
        let slowest = bars.last().map_or(1.0, |figure| figure.cost());
        let axis = left + LABEL_WIDTH;
        for (index, figure) in bars.into_iter().enumerate() {
            let y = top + (index + 1) * LINE_HEIGHT + 2;
            let length = (figure.cost() / slowest * LONGEST_BAR).max(1.5);
            let (class, text, owner) = match (figure.side, figure.name.as_str()) {
                (Side::Ours, "stackful" | "fiber") => ("stackful", " class='strong'", "twoply "),
                (Side::Ours, _) => ("stackless", " class='strong'", "twoply "),
                _ => ("peer", "", ""),
            };
            svg += &format!(
                "<text{text} x='{}' y='{y}' text-anchor='end'>{owner}{}</text>\
                 <rect class='{class}' x='{axis}' y='{}' width='{length:.1}' height='14' rx='1'/>\
                 <text{text} x='{:.1}' y='{y}'>{}</text>\n",
                axis - 8,
                figure.name,
                y - 12,
                axis as f64 + length + 6.0,
                self.rows[0].unit.show(figure.cost()),
            );
        }
        svg
    }
}
