//! Times contenders in turns, and reports on them.
//!
//! A [`Row`] is one workload with its contenders and targets. An area is a program that hands its
//! rows to [`run_area`]; the `peers` program builds and runs the areas, and writes the report.

mod area;
pub mod chart;
mod figures;
mod measure;
mod options;
pub mod process;
mod row;
pub mod summary;
pub mod tables;
pub mod wrk;

pub use area::{is_quick, run_area};
pub use figures::{Figure, Figures, target_directory};
pub use measure::serve_parent;
pub use options::Options;
pub use row::{Row, Sample, Side, Target, Unit};

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Times a workload, and gives the time only for the right result.
pub struct Stopwatch(Instant);

impl Stopwatch {
    #[inline]
    pub fn start() -> Self {
        Self(Instant::now())
    }

    #[inline]
    #[track_caller]
    pub fn stop(self, result: u64, expected: u64) -> Duration {
        let result = black_box(result);
        let elapsed = self.0.elapsed();
        assert_eq!(result, expected, "the workload gave a wrong result");
        elapsed
    }
}

/// The sum of the numbers below `count`, which is what most workloads must return.
pub fn sum_below(count: u64) -> u64 {
    (u128::from(count) * u128::from(count.saturating_sub(1)) / 2) as u64
}

/// A number that looks random, and is the same for the same `seed` in every run.
#[inline]
pub fn scramble(seed: u64) -> u64 {
    let mixed = (seed ^ (seed >> 29))
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16
}

/// Writes `number` with a comma between thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
