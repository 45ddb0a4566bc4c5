//! Takes the samples.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::figures::{Figure, Measured, target_directory};
use crate::row::{Contender, Row, Sample, Size};

const SLICE: Duration = Duration::from_millis(20);
const QUICK_SLICE: Duration = Duration::from_millis(10);

/// The first argument of a process that is to take one sample for its parent.
const CHILD_FLAG: &str = "--one-sample";

/// Lets the contenders take turns, so that a drift in the machine's speed reaches them all.
pub fn in_turns(row: &Row, quick: bool) -> Vec<Figure> {
    let (turns, slice) = match quick {
        true => ((row.turns / 2) | 1, QUICK_SLICE),
        false => (row.turns, SLICE),
    };
    let mut entries: Vec<_> = (row.contenders.iter())
        .map(|contender| (contender, operations(row, contender, slice), Vec::new()))
        .collect();
    for turn in 0..turns {
        // Nobody always goes first, or always follows the same contender's litter.
        let mut order: Vec<_> = entries.iter_mut().collect();
        if turn % 2 == 1 {
            order.reverse();
        }
        for (contender, count, samples) in order {
            let done = contender.once || matches!(samples.last(), Some(Sample::Unable(_)));
            if turn == 0 || !done {
                samples.push(sample(row, contender, *count));
            }
        }
    }
    entries
        .into_iter()
        .map(|(contender, count, samples)| Figure {
            name: contender.name.clone(),
            side: contender.side,
            outcome: summarise(samples, count),
        })
        .collect()
}

/// Finds how many operations fill `slice`, which also warms the contender up.
fn operations(row: &Row, contender: &Contender, slice: Duration) -> u64 {
    let batch = match row.size {
        Size::Fixed(count) => return count,
        Size::Batches(batch) => batch,
    };
    let slice = slice.as_nanos() as f64;
    let mut batches = 1;
    loop {
        let start = Instant::now();
        let Sample::Cost { total, .. } = sample(row, contender, batches * batch) else {
            return batch;
        };
        // A row that counts CPU time alone may take far longer than it reports.
        let spent = total.max(start.elapsed().as_nanos() as f64 / 10.0);
        if spent > slice / 8.0 && (batches > 1 || batch > 1) {
            return batch * (batches as f64 * slice / spent).ceil() as u64;
        }
        batches *= 4;
    }
}

fn sample(row: &Row, contender: &Contender, count: u64) -> Sample {
    let program = match (contender.program, row.isolated) {
        (None, false) => return (contender.run)(count),
        (None, true) => this_program(),
        (Some(path), _) => target_directory().join(path),
    };
    if !program.exists() {
        return Sample::Unable("not built: run this row through `peers`".to_owned());
    }
    let output = Command::new(program)
        .args([CHILD_FLAG, &row.name, &contender.name, &count.to_string()])
        .args(crate::is_quick().then_some("--quick"))
        .stderr(Stdio::inherit())
        .output()
        .expect("cannot start a child process");
    assert!(
        output.status.success(),
        "{} in {}: {}",
        contender.name,
        row.name,
        output.status
    );
    serde_json::from_slice(&output.stdout).expect("a child prints its sample and nothing else")
}

/// If this process was started to take one sample, does so and returns true.
pub fn serve_parent<'a>(mut rows: impl Iterator<Item = &'a Row>) -> bool {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [flag, row, contender, count, ..] = arguments.as_slice() else {
        return false;
    };
    if flag != CHILD_FLAG {
        return false;
    }
    let row = rows.find(|known| known.name == *row).expect("no such row");
    let contender = row.contenders.iter().find(|known| known.name == *contender);
    let run = &contender.expect("no such contender").run;
    let sample = run(count.parse().expect("the count is a number"));
    println!(
        "{}",
        serde_json::to_string(&sample).expect("a sample is plain data")
    );
    true
}

fn this_program() -> PathBuf {
    env::current_exe().expect("cannot find this program")
}

fn summarise(samples: Vec<Sample>, count: u64) -> Result<Measured, String> {
    let mut costs = Vec::new();
    let mut highest_peak = None;
    for sample in samples {
        match sample {
            Sample::Unable(reason) => return Err(reason),
            Sample::Cost { total, peak } => {
                costs.push(total / count as f64);
                if peak > highest_peak {
                    highest_peak = peak;
                }
            }
        }
    }
    costs.sort_by(f64::total_cmp);
    let median = costs[costs.len() / 2];
    let (low, high) = (
        costs[costs.len() / 4],
        costs[costs.len() - 1 - costs.len() / 4],
    );
    Ok(Measured {
        median,
        spread: (costs.len() > 1).then(|| (high - low) / 2.0 / median),
        peak: highest_peak,
    })
}
