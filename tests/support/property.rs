//! Runs proptest with a fixed seed, so that every run tries the same cases.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn runner(cases: u32) -> TestRunner {
    let from_environment = Config::default();
    TestRunner::new(Config {
        cases,
        rng_seed: match from_environment.rng_seed {
            RngSeed::Random => RngSeed::Fixed(1),
            chosen => chosen,
        },
        failure_persistence: None,
        max_shrink_iters: 10_000,
        max_shrink_time: 30_000,
        ..from_environment
    })
}

/// Runs `test` on this many values. If it panics, fails with the simplest value that still makes it panic.
#[track_caller]
pub fn for_all<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value)) {
    let outcome = runner(cases).run(&values, |value| {
        test(value);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// One value, for a test that starts other programs and so is too slow to shrink.
pub fn drawn<S: Strategy>(values: S) -> S::Value {
    values.new_tree(&mut runner(1)).unwrap().current()
}
