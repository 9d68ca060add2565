//! A difference is only ever written from a body that has arrived, and not long ago.

use auditfold::filter::FluentBitModule;
use auditfold::policy_file::PolicyFile;

use super::*;
use crate::engine::hosts::{component, drain, module};
use crate::support::lines;

fn forms_in(records: &[u8]) -> Vec<String> {
    forms(&lines(records).collect::<Vec<_>>())
}

#[test]
fn a_whole_body_comes_every_full_body_every() {
    let folded = compacted("full_body_every = \"30s\"", &changes(7, 10.0));
    assert_eq!(forms(&folded.lines), ["wr", "er", "er", "wr", "er", "er", "wr"]);
}

#[test]
fn a_base_is_never_later_than_its_use() {
    let input = [5.0, 4.0, 6.0]
        .iter()
        .enumerate()
        .map(|(step, &at)| change("example.com/widgets", step).line(step, at));
    assert_eq!(forms(&compacted("", &input.collect::<Vec<_>>()).lines), ["wr", "wr", "er"]);
}

#[test]
fn a_whole_body_comes_after_a_rollback_a_reload_and_a_restart() {
    let input = changes(3, 1.0);
    let mut rolled_back = component(COMPACT);
    rolled_back.handle(&file(&input[..1])).unwrap();
    rolled_back.begin().unwrap();
    assert_eq!(forms_in(&rolled_back.handle(&file(&input[1..])).unwrap()), ["er", "er"]);
    rolled_back.rollback().unwrap();
    assert_eq!(forms_in(&rolled_back.handle(&file(&input[2..])).unwrap()), ["wr"]);

    let mut reloaded = component(COMPACT);
    reloaded.handle(&file(&input[..1])).unwrap();
    reloaded.configure(&PolicyFile::from_text(COMPACT)).unwrap();
    assert_eq!(forms_in(&reloaded.handle(&file(&input[1..])).unwrap()), ["wr", "er"]);

    let mut stopped = module(COMPACT);
    stopped.handle(&file(&input[..1])).unwrap();
    let mut restarted = FluentBitModule::start(stopped.stop()).unwrap();
    assert_eq!(forms_in(&restarted.handle(&file(&input[1..])).unwrap()), ["wr", "er"]);
}

#[test]
fn each_tag_has_its_own_bases() {
    let (mut module, input) = (module(COMPACT), changes(3, 1.0));
    let records = ["a", "b", "a"].iter().zip(&input).map(|(tag, line)| module.call(tag, line.as_bytes()));
    assert_eq!(
        forms(&records.map(|record| record.unwrap().unwrap()).collect::<Vec<_>>()),
        ["wr", "wr", "er"]
    );
}

#[test]
fn nothing_depends_on_a_record_that_a_destination_may_cut_or_a_shipper_respell() {
    for value in [json!("x".repeat(200_000)), json!(0.1), json!(1_u64 << 60)] {
        let with = |step| {
            let event = change("example.com/widgets", step);
            event.set("/requestObject/spec/odd", value.clone()).set("/responseObject/spec/odd", value.clone())
        };
        assert_eq!(forms(&compacted("", &log((0..2).map(with), 1.0)).lines), ["wr", "wr"]);
    }
}

#[test]
fn a_count_may_point_at_bodies_that_are_compact() {
    let unchanged = Event::write("update", "example.com/widgets", widget(0), [7, 7]);
    let folded = compacted("", &log(vec![unchanged; 3], 1.0));
    assert_eq!(forms(&folded.lines), ["wr", "--"]);
    assert_eq!(folded.record(1)["folded"]["bodies"], folded.record(0)["auditID"]);
}

#[test]
fn a_record_with_a_count_and_bodies_is_compact_too() {
    let unchanged = Event::write("update", "example.com/widgets", widget(0), [7, 7]);
    let folded = compacted("window = \"2s\"\nfull_body_every = \"1s\"", &log(vec![unchanged; 3], 1.0));
    assert_eq!((forms(&folded.lines), folded.weights()), (vec!["wr".into(), "wr".into()], vec![1, 2]));
}

#[test]
fn the_bases_stay_within_max_memory_and_change_no_decision() {
    let named = |step: usize| {
        let name = format!("w{}", step / 2);
        let event = change("example.com/widgets", step).set("/objectRef/name", &*name);
        [
            event.set("/requestObject/metadata/name", &*name).set("/responseObject/metadata/name", &*name),
            Event::new("get", "/pods", &name),
        ]
    };
    let (input, limit) = (file(&log((0..1500).flat_map(named), 0.1)), "max_memory = \"400KB\"\n");
    let mut filter = component(&format!("{COMPACT}{limit}"));
    let mut output = Vec::new();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        output.extend(filter.handle(line).unwrap());
        assert!(filter.counters().unwrap().memory_bytes <= 400_000);
    }
    output.extend(drain(&mut filter));
    assert!(forms_in(&output).iter().filter(|form| *form == "er").count() > 700);
    assert!(expanded(&output) == through_component(limit, &input));
}

#[test]
fn the_counters_have_the_compact_sizes_and_a_dry_run_only_projects_them() {
    let input = file(&changes(4, 1.0));
    let (mut real, mut dry) = (component(COMPACT), component("compact = true\ndry_run = true"));
    let bytes = |records: Vec<u8>| lines(&records).map(|line| line.len() as u64).sum::<u64>();
    let compact = bytes(real.handle(&input).unwrap());
    assert!(dry.handle(&input).unwrap() == input && compact < bytes(input.clone()));
    let (real, dry) = (real.counters().unwrap(), dry.counters().unwrap());
    assert_eq!([real.bytes_out, real.projected_bytes, dry.projected_bytes], [compact; 3]);
    assert_eq!(dry.bytes_out, dry.bytes_in);

    let mut wrapped = component(COMPACT);
    wrapped.handle(&file(&lines(&input).map(FluentBitModule::wrap).collect::<Vec<_>>())).unwrap();
    assert_eq!(wrapped.counters().unwrap().bytes_out, compact);
}

#[test]
fn no_shape_of_change_takes_more_than_linear_fuel() {
    let shapes: [fn(usize, usize) -> Value; 4] = [
        |size, step| (0..size).map(|key| (format!("k{step}-{key}"), 0)).collect(),
        |size, step| (0..size).map(|entry| if step == 0 { entry } else { size - entry }).collect(),
        |size, step| (0..size).map(|entry| json!({"name": entry, "step": step})).collect(),
        |size, step| json!({"k".repeat(size): (0..size).map(|entry| entry + step).collect::<Vec<_>>()}),
    ];
    for (index, shape) in shapes.iter().enumerate() {
        let fuel = |size| {
            let event = change("example.com/widgets", 0).set("/requestObject/spec", shape(size, 0));
            let mut module = module(COMPACT);
            let at_start = module.fuel();
            module.handle(&file(&log([event.set("/responseObject/spec", shape(size, 1))], 1.0))).unwrap();
            (module.fuel() - at_start) as f64
        };
        let growth = fuel(20_000) / fuel(2000);
        assert!(growth < 14.0, "shape {index}: {growth:.1}");
    }
}
