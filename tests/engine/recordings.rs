//! The recordings under the default policy.

use super::hosts::{
    assert_same_records, component, drain, metric, natively, through_component, through_module,
    through_module_parsed,
};
use crate::support::events::file;
use crate::support::lines;
use crate::support::recordings::{Recording, reference};

#[test]
fn logs_of_real_controllers_shrink_and_keep_every_needle() {
    for (live, ratio) in
        [(Recording::live_full(), 7.0), (Recording::live_eks(), 4.4), (Recording::live_metadata(), 5.7)]
    {
        live.assert_accounted_for(&through_component("", &live.read()), ratio);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn logs_of_real_operators_shrink_with_a_filter_on_each_server() {
    for (name, ratio) in [("ops-full", 18.0), ("ops-eks", 4.9)] {
        let of_server = |server| reference(&format!("recordings/{name}.{server}.jsonl.zst"));
        let packed = ["a", "b"].map(|server| std::fs::read(of_server(server)).unwrap());
        let folded = packed.each_ref().map(|log| through_component("", &zstd::decode_all(&log[..]).unwrap()));
        // Frames of zstd that follow each other are one file.
        let joined = tempfile::NamedTempFile::with_suffix(".zst").unwrap();
        std::fs::write(&joined, packed.concat()).unwrap();
        let needles = reference(&format!("recordings/{name}.needles.tsv"));
        Recording { path: joined.path().into(), needles, complete: true }
            .assert_accounted_for(&folded.concat(), ratio);
    }
}

#[test]
#[ignore = "needs time"]
fn the_operators_stamps_fold_where_there_is_one_server() {
    let operators = Recording::named("operators");
    let policies = ["", "single_api_server = true", "strict = true"];
    let [default, trusting, strict] = policies.map(|policy| through_component(policy, &operators.read()));
    // Its stamp is a patch without a version that sets more than a time, so it has no proof.
    operators.assert_accounted_for(&default, 1.25);
    operators.assert_accounted_for(&trusting, 1.3);
    let [default, trusting, strict] = [default, trusting, strict].map(|log| lines(&log).count());
    assert!(trusting + 200 < default && default <= strict);
}

#[test]
fn steady_shrinks_5_times_and_keeps_every_needle() {
    let steady = Recording::steady();
    steady.assert_accounted_for(&through_component("", &steady.read()), 5.3);
}

#[test]
#[ignore = "needs time"]
fn the_storm_without_crds_shrinks_10_times_and_keeps_every_needle() {
    let storm = Recording::storm_without_crds();
    storm.assert_accounted_for(&through_component("", &storm.read()), 10.0);
}

#[test]
#[ignore = "needs ../shared"]
fn the_whole_storm_shrinks_23_times_and_keeps_every_needle() {
    let storm = Recording::whole_storm();
    storm.assert_accounted_for(&through_component("", &storm.read()), 23.0);
}

#[test]
#[ignore = "needs time"]
fn storm_keeps_every_needle_when_strict_and_short_of_memory() {
    let storm = Recording::storm();
    storm.assert_accounted_for(&through_module("strict = true\nmax_memory = \"1MB\"", &storm.read()), 2.0);
}

#[test]
fn every_host_gives_the_same_records() {
    for recording in
        [Recording::steady(), Recording::storm(), Recording::live_full(), Recording::live_metadata()]
    {
        let log = recording.read();
        let expected = natively("", &lines(&log).collect::<Vec<_>>());
        assert_same_records(&expected, &through_component("", &log), "the component");
        assert_same_records(&expected, &through_module("", &log), "the module");
        assert_same_records(&expected, &through_module_parsed("", &log), "the module, on parsed records");
    }
}

/// As with three API servers: each filter sees a third of every flood, and of every takeover.
#[test]
#[ignore = "needs time"]
fn storm_dealt_out_to_three_filters_keeps_every_needle_and_adds_up() {
    let storm = Recording::storm();
    let log = storm.read();
    let share = |filter| file(&lines(&log).skip(filter).step_by(3).collect::<Vec<_>>());
    storm.assert_accounted_for(&[0, 1, 2].map(|filter| through_module("", &share(filter))).concat(), 5.0);
}

#[test]
fn the_metrics_are_those_of_the_records_on_both_hosts() {
    let log = Recording::steady().read();
    let mut component = component("");
    let output = [component.handle(&log).unwrap(), drain(&mut component)].concat();
    let metrics = component.metrics().unwrap();
    let size = |log| [lines(log).count() as u64, lines(log).map(|line| line.len() as u64).sum()];
    assert_eq!(["events_in_total", "bytes_in_total"].map(|name| metric(&metrics, name)), size(&log));
    assert_eq!(["records_out_total", "bytes_out_total"].map(|name| metric(&metrics, name)), size(&output));

    let mut module = super::hosts::module("");
    module.handle(&log).unwrap();
    module.drain().unwrap();
    module.machine().clock_ms += 1000;
    module.call("audit", super::hosts::TICK).unwrap();
    let published = String::from_utf8(module.stop().state.unwrap().files["metrics.prom"].clone()).unwrap();
    let counters = |text: &str| {
        text.lines().filter(|line| line.contains("_total")).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(counters(&published), counters(&metrics));
}
