//! What to measure: a workload, its contenders and its targets.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One workload, as each contender does it. Lower figures are better in every row.
pub struct Row {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) unit: Unit,
    pub(crate) size: Size,
    pub(crate) isolated: bool,
    pub(crate) turns: usize,
    pub(crate) targets: Vec<Target>,
    pub(crate) contenders: Vec<Contender>,
}

/// How many operations make one sample.
#[derive(Clone, Copy)]
pub(crate) enum Size {
    /// As many batches of this size as fill a time slice.
    Batches(u64),
    Fixed(u64),
}

pub(crate) struct Contender {
    pub name: String,
    pub side: Side,
    /// Does the given number of operations.
    pub run: Box<dyn Fn(u64) -> Sample>,
    pub once: bool,
    /// Another build that takes the samples, as a path in the target directory.
    pub program: Option<&'static str>,
}

/// The part that a contender plays in its row.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Side {
    /// twoply, held to the row's targets.
    Ours,
    /// Another library.
    Peer,
    /// Neither judged nor counted as a peer: hand-written code, or a baseline.
    Reference,
}

/// What a row's figures count.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Nanoseconds,
    Bytes,
}

/// What each of twoply's contenders in a row is to achieve.
#[derive(Clone, Serialize, Deserialize)]
pub enum Target {
    /// At least this many times as fast as the best peer.
    Times(f64),
    /// Faster than the best peer, by more than their spreads.
    Ahead,
    /// As fast as the best peer, give or take the noise.
    Level,
    /// At least this many times as fast as the named contender.
    TimesOf(f64, String),
    /// At most this many times the cost of the named contender.
    Within(f64, String),
    /// At most this figure, in the row's unit.
    AtMost(f64),
    /// At most this many bytes resident at the peak.
    PeakAtMost(f64),
}

/// The outcome of one run of a workload.
#[derive(Serialize, Deserialize)]
pub enum Sample {
    /// The cost of all the operations together, and the peak memory where that matters too.
    Cost { total: f64, peak: Option<f64> },
    /// The contender cannot do this work, for the reason given.
    Unable(String),
}

impl Sample {
    pub fn bytes(total: u64) -> Self {
        Self::Cost {
            total: total as f64,
            peak: None,
        }
    }

    /// For a row of count 1, whose workload decides for itself how many `operations` to do.
    pub fn each(elapsed: Duration, operations: u64) -> Self {
        Self::Cost {
            total: elapsed.as_nanos() as f64 / operations as f64,
            peak: None,
        }
    }

    pub fn with_peak(elapsed: Duration, peak: u64) -> Self {
        Self::Cost {
            total: elapsed.as_nanos() as f64,
            peak: Some(peak as f64),
        }
    }
}

impl From<Duration> for Sample {
    fn from(elapsed: Duration) -> Self {
        Self::Cost {
            total: elapsed.as_nanos() as f64,
            peak: None,
        }
    }
}

impl Row {
    /// A row of times an operation.
    pub fn time(name: impl Into<String>, title: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            unit: Unit::Nanoseconds,
            size: Size::Batches(1),
            isolated: false,
            turns: 11,
            targets: Vec::new(),
            contenders: Vec::new(),
        }
    }

    /// A row of bytes for each of `count` things, measured in a fresh process.
    pub fn memory(name: impl Into<String>, title: impl Into<String>, count: u64) -> Self {
        Self {
            unit: Unit::Bytes,
            ..Self::time(name, title)
        }
        .count(count)
        .isolated()
        .turns(1)
    }

    /// Asks for whole batches of `size` operations only.
    pub fn batches_of(mut self, size: u64) -> Self {
        self.size = Size::Batches(size);
        self
    }

    /// Asks for exactly `count` operations a sample, however long they take.
    pub fn count(mut self, count: u64) -> Self {
        self.size = Size::Fixed(count);
        self
    }

    /// Takes each sample in a process of its own.
    pub fn isolated(mut self) -> Self {
        self.isolated = true;
        self
    }

    /// Sets how many samples each contender gives in a full run.
    pub fn turns(mut self, turns: usize) -> Self {
        self.turns = turns;
        self
    }

    pub fn target(mut self, target: Target) -> Self {
        self.targets.push(target);
        self
    }

    /// Adds a contender. `run` does as many operations as it is told, and checks their result.
    pub fn with<S: Into<Sample>>(
        mut self,
        side: Side,
        name: &str,
        run: impl Fn(u64) -> S + 'static,
    ) -> Self {
        self.contenders.push(Contender {
            name: name.to_owned(),
            side,
            run: Box::new(move |count| run(count).into()),
            once: false,
            program: None,
        });
        self
    }

    pub fn ours<S: Into<Sample>>(self, name: &str, run: impl Fn(u64) -> S + 'static) -> Self {
        self.with(Side::Ours, name, run)
    }

    pub fn peer<S: Into<Sample>>(self, name: &str, run: impl Fn(u64) -> S + 'static) -> Self {
        self.with(Side::Peer, name, run)
    }

    pub fn reference<S: Into<Sample>>(self, name: &str, run: impl Fn(u64) -> S + 'static) -> Self {
        self.with(Side::Reference, name, run)
    }

    /// Has the contender just added give one sample only, because it takes so long.
    pub fn once(mut self) -> Self {
        self.newest().once = true;
        self
    }

    /// Runs the contender just added in the build of this program that switches with ucontext.
    pub fn in_ucontext_build(self) -> Self {
        self.in_program("ucontext/release/stacks")
    }

    /// Runs the contender just added in the program at `path` in the target directory, which has
    /// this row too.
    pub fn in_program(mut self, path: &'static str) -> Self {
        self.newest().program = Some(path);
        self
    }

    fn newest(&mut self) -> &mut Contender {
        self.contenders.last_mut().expect("add a contender first")
    }
}
