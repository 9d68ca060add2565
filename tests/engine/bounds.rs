//! Memory and the state folder stay bounded, and nothing is lost to the bounds.

use auditfold::filter::{Component, FluentBitModule};
use auditfold::policy_file::PolicyFile;

use super::hosts::{TICK, component, drain, fold, metric, module};
use crate::support::events::{Event, file, log, time};
use crate::support::{lines, weight};

fn read_of(object: usize) -> Event {
    Event::new("get", "/pods", &format!("pod-{object}"))
}

#[test]
fn a_key_that_must_go_releases_its_count_first() {
    let folded = fold("max_keys = 1", &log([0, 0, 0, 1, 1].map(read_of), 1.0));
    assert_eq!(folded.weights(), [1, 1, 2, 1]);
}

#[test]
fn a_flood_of_distinct_keys_does_not_evict_a_steady_flood() {
    for repeats in [1, 2] {
        let turn = |turn: usize| {
            (0..20)
                .map(move |index| read_of(if index == 0 { 0 } else { (turn * 20 + index).div_ceil(repeats) }))
        };
        let folded = fold("max_keys = 50", &log((0..100).flat_map(turn), 0.01));
        assert_eq!(folded.lines.iter().filter(|line| line.contains("\"pod-0\"")).count(), 2);
    }
}

#[test]
fn with_no_room_for_a_count_the_event_passes() {
    let large = |object| read_of(object).set("/unknown", "x".repeat(9000));
    let mut module = module("max_memory = \"100KB\"");
    let input = file(&log((0..100).flat_map(|object| [large(object), large(object)]), 0.1));
    // Each tag has just one drop, whose place no other count can take; so the evicted ones pile up.
    let calls = lines(&input)
        .enumerate()
        .filter_map(|(index, line)| module.call(&format!("tag{}", index / 2), line).unwrap());
    let mut records: Vec<Vec<u8>> = calls.collect();
    module.machine().clock_ms += 600_000;
    records
        .extend(std::iter::from_fn(|| module.call("tick", br#"{"auditfold":"tick","tags":"*"}"#).unwrap()));
    assert_eq!(weight(&file(&records)), 200);
    let metrics = String::from_utf8(module.stop().state.unwrap().files["metrics.prom"].clone()).unwrap();
    assert!(metric(&metrics, r#"passed_events_total{reason="no-room"}"#) > 50, "{metrics}");
    assert!(metric(&metrics, "memory_bytes") <= 100_000);
}

#[test]
#[ignore = "needs time"]
fn by_default_200_000_keys_each_hold_a_count_of_an_hour() {
    let watch = Event::new("watch", "/pods", "pod-0").set("/unknown", "x".repeat(600));
    let mut component = component("");
    for second in [0.0, 1.0, 1190.0, 3590.0] {
        let template = watch.line(0, second);
        for batch in 0..200 {
            let line = |object| template.replace("pod-0", &format!("{batch}-{object}"));
            component.handle(&file(&(0..1000).map(line).collect::<Vec<_>>())).unwrap();
        }
    }
    let counters = component.counters().unwrap();
    assert_eq!((counters.keys, counters.pending_counts, counters.evicted_keys), (200_000, 200_000, 0));
    assert!(counters.memory_bytes <= 192_000_000);
    let last = watch.line(0, 1.0).replace("pod-0", "199-999");
    assert!(drain(&mut component).ends_with(format!("{}\n", &last[1..]).as_bytes()));
}

#[test]
fn an_idle_key_is_forgotten_after_an_hour() {
    let mut component = component("");
    component.handle(&file(&log((0..100).map(read_of), 1.0))).unwrap();
    (0..70).for_each(|second| _ = component.advance(3_000_000 + second * 1000).unwrap());
    assert_eq!(component.counters().unwrap().keys, 100);
    (0..70).for_each(|second| _ = component.advance(3_601_000 + second * 1000).unwrap());
    assert_eq!(component.counters().unwrap().keys, 0);
}

#[test]
fn the_metrics_name_a_heavy_caller_among_very_many() {
    let (mut component, template) = (component(""), Event::read().by("system:node:NAME").line(0, 0.0));
    let caller = |number: usize| {
        if number > 20_000 && number.is_multiple_of(20) { "heavy\\\"\\n".into() } else { number.to_string() }
    };
    component
        .handle(&file(
            &(0..30_000).map(|number| template.replace("NAME", &caller(number))).collect::<Vec<_>>(),
        ))
        .unwrap();
    let metrics = component.metrics().unwrap();
    assert_eq!(metrics.matches("auditfold_caller_events_total{").count(), 20);
    assert!((490..=499).contains(&metric(&metrics, r#"caller_events_total{user="system:node:heavy\"\n"}"#)));
}

/// A hundred events a second: nine in ten from 200 steady keys, the others from keys that come twice and never again.
#[test]
#[ignore = "needs time"]
fn after_a_million_events_memory_and_the_state_folder_have_stopped_growing() {
    let mut module = module("max_memory = \"16MB\"");
    let template = String::from_utf8(FluentBitModule::wrap(read_of(0).line(0, 0.0).as_bytes())).unwrap();
    let (mut weights, mut peaks) = (0, [[0; 2]; 2]);
    let mut count = |record: Option<Vec<u8>>| {
        record.map(|record| weights += weight(FluentBitModule::unwrap(&record).unwrap().as_bytes()))
    };
    for second in 0..10_000 {
        let now = template.replace(&time(0.0), &time(second as f64));
        for number in second * 100..(second + 1) * 100 {
            let object = if number % 10 == 0 { 1000 + number / 20 } else { number % 223 };
            count(module.call("audit", now.replace("pod-0", &format!("pod-{object}")).as_bytes()).unwrap());
        }
        module.machine().clock_ms += 1000;
        while count(module.call("audit", TICK).unwrap()).is_some() {}
        let now = [module.memory_bytes(), module.machine().state.as_ref().unwrap().used_bytes()];
        let half = &mut peaks[second / 5000];
        *half = [half[0].max(now[0]), half[1].max(now[1])];
    }
    assert_eq!(weights + weight(&module.drain().unwrap()), 1_000_000);
    let [[memory, disk], [later_memory, later_disk]] = peaks;
    println!("peak memory and state, by half: {peaks:?}");
    assert!(
        later_memory <= memory + memory / 50 && later_disk <= disk + disk / 50 && memory < 24_000_000,
        "{peaks:?}"
    );
}

#[test]
#[ignore = "needs time"]
fn restored_counts_take_no_more_memory_than_they_did_before() {
    let journalled = || Component::with_journal(&PolicyFile::from_text("max_memory = \"64MB\"")).unwrap();
    let templates = [0, 1, 2, 3, 4, 5, 6, 7].map(|caller: u64| {
        let mut letters = fastrand::Rng::with_seed(caller);
        let own: String = (0..1500).map(|_| letters.alphanumeric()).collect();
        read_of(0).by(&format!("system:node:{caller}")).set("/user/extra/own", own).line(0, 0.0)
    });
    let mut before = journalled();
    for batch in 0..40 {
        let line = |object: usize| templates[object % 8].replace("pod-0", &format!("{batch:02}-{object:03}"));
        before.handle(&file(&(0..1000).map(line).collect::<Vec<_>>()).repeat(2)).unwrap();
    }
    let (mut after, mut journal) = (journalled(), Vec::new());
    before.write_snapshot(&mut journal).unwrap();
    assert_eq!(after.restore(&journal[..]).unwrap().counts, 40_000);
    let memory = after.counters().unwrap().memory_bytes;
    assert!(memory < before.counters().unwrap().memory_bytes / 2, "{memory}");
}
