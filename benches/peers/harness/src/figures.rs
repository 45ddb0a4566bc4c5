//! What was measured, and whether it meets its targets.

use std::path::PathBuf;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::{Side, Target, Unit, grouped};

/// The ratio to the best peer from which a figure counts as level with it.
const LEVEL: f64 = 0.95;

/// The results of one row.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    pub name: String,
    pub title: String,
    pub section: String,
    pub unit: Unit,
    pub targets: Vec<Target>,
    pub contenders: Vec<Figure>,
}

/// One contender's result, or the reason why it has none.
#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub name: String,
    pub side: Side,
    pub outcome: Result<Measured, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub median: f64,
    /// Half the range between the quartiles, as a share of the median.
    pub spread: Option<f64>,
    pub peak: Option<f64>,
}

impl Figure {
    /// The median, which is infinite for a contender that could not do the work.
    pub fn cost(&self) -> f64 {
        self.outcome
            .as_ref()
            .map_or(f64::INFINITY, |measured| measured.median)
    }
}

impl Figures {
    /// The contenders on one side: ours as they were added, the others best first.
    pub fn side(&self, side: Side) -> Vec<&Figure> {
        let mut figures: Vec<_> = self.contenders.iter().filter(|f| f.side == side).collect();
        if side != Side::Ours {
            figures.sort_by(|a, b| a.cost().total_cmp(&b.cost()));
        }
        figures
    }

    /// How many times better `ours` is than the best peer.
    pub fn ratio(&self, ours: &Figure) -> Option<f64> {
        let best = self.side(Side::Peer).first()?.cost();
        Some(best / ours.cost()).filter(|ratio| ratio.is_normal())
    }

    pub fn meets(&self, ours: &Figure, target: &Target) -> bool {
        let Ok(measured) = &ours.outcome else {
            return false;
        };
        let cost_of = |name: &str| {
            let other = self.contenders.iter().find(|figure| figure.name == name);
            other.expect("a target names a contender of its row").cost()
        };
        match target {
            Target::Times(times) => self.ratio(ours) >= Some(*times),
            Target::Ahead => {
                let best = self
                    .side(Side::Peer)
                    .first()
                    .and_then(|it| it.outcome.as_ref().ok());
                let spreads = [measured.spread, best.and_then(|it| it.spread)];
                self.ratio(ours) > Some(1.0 + spreads.into_iter().flatten().sum::<f64>())
            }
            Target::Level => self.ratio(ours) >= Some(LEVEL),
            Target::TimesOf(times, name) => measured.median * times <= cost_of(name),
            Target::Within(times, name) => measured.median <= cost_of(name) * times,
            Target::AtMost(limit) => measured.median <= *limit,
            Target::PeakAtMost(limit) => measured.peak.is_some_and(|peak| peak <= *limit),
        }
    }

    /// Our contenders that miss one of the row's targets.
    pub fn misses(&self) -> Vec<&Figure> {
        let mut ours = self.side(Side::Ours);
        ours.retain(|ours| self.targets.iter().any(|target| !self.meets(ours, target)));
        ours
    }

    /// The latest figures of each row of `area` that has run in full.
    pub fn load(area: &str) -> Vec<Self> {
        match fs::read(path(area)) {
            Ok(json) => serde_json::from_slice(&json).expect("delete target/figures: it is stale"),
            Err(_) => Vec::new(),
        }
    }

    pub(crate) fn save(area: &str, rows: &[Self]) {
        let json = serde_json::to_vec(rows).expect("figures are plain data");
        fs::create_dir_all(target_directory().join("figures"))
            .and_then(|()| fs::write(path(area), json))
            .expect("cannot save the figures");
    }
}

impl Unit {
    /// Writes `value` to three digits, with a prefix that suits it.
    pub fn show(self, value: f64) -> String {
        let (step, names) = match self {
            Self::Nanoseconds => (1000.0, ["ns", "µs", "ms", "s"]),
            Self::Bytes => (1024.0, ["B", "KiB", "MiB", "GiB"]),
        };
        let (mut value, mut prefix) = (value, 0);
        while value >= step && prefix + 1 < names.len() {
            value /= step;
            prefix += 1;
        }
        format!("{} {}", three_digits(value), names[prefix])
    }
}

pub(crate) fn three_digits(value: f64) -> String {
    match value {
        99.95.. => grouped(value.round() as u64),
        9.995.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn path(area: &str) -> PathBuf {
    target_directory()
        .join("figures")
        .join(area)
        .with_extension("json")
}

/// Cargo's target directory, in whose `release` folder this program lies.
pub fn target_directory() -> PathBuf {
    let program = env::current_exe().expect("cannot find this program");
    program
        .ancestors()
        .nth(2)
        .expect("run this from Cargo's target directory")
        .to_owned()
}
