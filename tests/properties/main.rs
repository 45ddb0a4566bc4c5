//! Random programs behave the same on both backends, and drop every value exactly once.
//!
//! The seed is fixed. To search further, set `PROPTEST_RNG_SEED` and `PROPTEST_CASES`.

mod interpreter;
mod program;
mod recursive;
mod world;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use interpreter::run;
use program::program;
use world::Backends;

fn config() -> Config {
    let from_environment = Config::default();
    Config {
        rng_seed: match from_environment.rng_seed {
            RngSeed::Random => RngSeed::Fixed(2),
            chosen => chosen,
        },
        failure_persistence: None,
        ..from_environment
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_program_leaves_the_same_trace_on_any_mix_of_backends(program in program(), mix: u64) {
        let stackless = run(&program, Backends::STACKLESS);
        prop_assert_eq!(&run(&program, Backends::STACKFUL).trace, &stackless.trace);
        prop_assert_eq!(&run(&program, Backends(mix)).trace, &stackless.trace);
    }

    #[test]
    fn a_program_drops_every_value_once(program in program(), mix: u64) {
        for backends in [Backends::STACKLESS, Backends::STACKFUL, Backends(mix)] {
            let drops = run(&program, backends).drops;
            prop_assert!(drops.iter().all(|&count| count == 1), "{backends:?}: {drops:?}");
        }
        prop_assert_eq!(twoply::Executor::new().stats().stacks_in_use, 0);
    }
}

/// Agreement would mean little if the programs all stalled at their first step.
#[test]
fn the_programs_reach_every_kind_of_event() {
    let mut runner = TestRunner::deterministic();
    let mut seen = BTreeSet::new();
    for _ in 0..256 {
        let program = program().new_tree(&mut runner).unwrap().current();
        let trace = run(&program, Backends::STACKLESS).trace;
        seen.extend(trace.into_iter().map(|event| event.what));
    }
    let expected = [
        "aborted",
        "both",
        "dropped",
        "emitted",
        "ended",
        "in time",
        "joined",
        "left won",
        "locked",
        "panicked",
        "received",
        "right won",
        "sent",
        "shutdown",
        "slept",
        "started",
        "timed out",
        "took",
        "yielded",
    ];
    assert_eq!(Vec::from_iter(seen), expected);
}
