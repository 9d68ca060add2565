//! Windows that grow, and counts that keep their minutes.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy};
use proptest::prop_oneof;
use serde_json::{Value, json};

use super::hosts::{Folded, component, drain, fold};
use super::strategies::event;
use crate::support::events::{Event, file, log, time};
use crate::support::property::for_all;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

fn watch() -> Event {
    Event::new("watch", "/pods", "").query("resourceVersion=5&watch=true")
}

fn renewals(count: usize, step: f64) -> Vec<String> {
    log((1..=count).map(Event::lease_renewal), step)
}

fn at(event: &Event, seconds: &[f64]) -> Vec<String> {
    seconds.iter().enumerate().map(|(number, &second)| event.line(number, second)).collect()
}

#[test]
fn a_heartbeats_window_grows_to_an_hour() {
    assert_eq!(fold("", &renewals(1080, 10.0)).weights(), [1, 120, 360, 360, 239]);
    assert_eq!(fold("max_window = \"30m\"", &renewals(500, 10.0)).weights(), [1, 120, 180, 180, 19]);
}

#[test]
fn the_windows_of_all_but_refused_writes_grow() {
    let no_op = Event::write("update", "example.com/widgets", json!({}), [7, 7]);
    let dry_run = Event::new("patch", "apps/deployments", "web").query("dryRun=All");
    let records = |event: Event| fold("", &log(vec![event; 120], 30.0)).lines.len();
    let review = Event::new("create", "authentication.k8s.io/tokenreviews", "").code(201);
    assert_eq!([watch(), no_op, dry_run, Event::read(), review].map(records), [3; 5]);
    assert_eq!(records(Event::new("update", "/pods", "web").code(409)), 13);
}

#[test]
fn a_watch_that_is_reopened_every_five_to_ten_minutes_folds() {
    let seconds: Vec<f64> = (0..24).map(|turn| f64::from(turn * 450 + turn * 37 % 140)).collect();
    let input = at(&watch(), &seconds);
    assert_eq!(fold("", &input).lines.len(), 4);

    // With a clock, the count must wait from one reopening to the next.
    let mut component = component("");
    let mut output = Vec::new();
    for (line, second) in input.iter().zip(&seconds) {
        output.extend(component.advance(*second as u64 * 1000).unwrap());
        output.extend(component.handle(line.as_bytes()).unwrap());
    }
    assert_eq!(lines(&output).count(), 3);
    output.extend(component.advance((seconds[23] as u64 + 3600) * 1000).unwrap());
    assert_eq!(weight(&output), 24);
}

#[test]
fn a_policy_that_sets_a_window_keeps_it() {
    assert_eq!(fold("window = \"5m\"", &renewals(100, 10.0)).weights(), [1, 30, 30, 30, 9]);
    assert_eq!(fold("window = \"1m\"\nmax_window = \"4m\"", &renewals(60, 10.0)).weights(), [1, 24, 24, 11]);
    assert_eq!(fold("release_after = \"1m\"", &log(vec![watch(); 5], 400.0)).untouched(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_fast_heartbeats_count_does_not_wait_out_its_long_window() {
    for (policy, wait_ms) in [("", 300_000), ("release_after = \"30s\"", 30_000)] {
        let mut component = component(policy);
        component.handle(&file(&renewals(200, 10.0))).unwrap();
        assert_eq!(component.advance(wait_ms - 1).unwrap(), b"");
        assert_eq!(weight(&component.advance(wait_ms).unwrap()), 79);
    }
}

#[test]
fn another_write_releases_a_heartbeats_count_at_once() {
    let takeover = Event::lease_renewal(9).by("someone@example.com");
    let input = log((1..=5).map(Event::lease_renewal).chain([takeover]), 2.0);
    assert_eq!(weight(&component("").handle(&file(&input)).unwrap()), 6);
}

#[test]
fn a_heartbeat_without_bodies_passes_after_a_pause_of_a_whole_window() {
    assert_eq!(fold("", &at(&Event::lease_renewal(1), &[0.0, 2.0, 400.0, 402.0])).untouched(), [0, 2]);
}

fn minutes_of_last(folded: &Folded) -> Value {
    folded.record(folded.lines.len() - 1)["folded"]["minutes"].clone()
}

#[test]
fn a_count_has_its_minutes_if_it_spans_several() {
    let minutes = |seconds: &[f64]| minutes_of_last(&fold("", &at(&watch(), seconds)));
    assert_eq!(minutes(&[0.0, 1.0, 59.9]), json!(null));
    assert_eq!(minutes(&[0.0, 59.9, 60.0, 61.0, 250.0]), "1,2,0,0,1");
    assert_eq!(minutes(&[200.0, 201.0, 130.0, 260.0, 10.0, 199.0]), "1,0,1,2,1");
    let busy: Vec<f64> = (0..=300).map(|turn| f64::from(turn) / 5.0).collect();
    assert_eq!(minutes(&busy), "299,1");
}

#[test]
fn a_count_is_not_carried_across_hours_of_silence() {
    assert_eq!(fold("", &at(&Event::read(), &[0.0, 1.0, 2.0, 9000.0])).weights(), [1, 1, 2]);
}

#[test]
fn a_count_of_over_two_days_has_no_minutes() {
    let folded = fold("window = \"7d\"", &at(&Event::read(), &[0.0, 1.0, 100.0, 200_000.0, 200_100.0]));
    assert_eq!((folded.weights(), minutes_of_last(&folded)), (vec![1, 4], json!(null)));
}

/// The events of each caller, verb and object in each minute.
fn timeline(log: &[u8]) -> BTreeMap<(String, i64), u64> {
    let mut timeline = BTreeMap::new();
    for line in lines(log) {
        let record: Value = serde_json::from_slice(line).unwrap();
        let (folded, count) = (&record["folded"], record["folded"]["count"].as_u64().unwrap_or(1));
        let first = folded["first"].as_str().or(record["stageTimestamp"].as_str()).unwrap();
        let minutes: Vec<u64> = match folded["minutes"].as_str() {
            Some(minutes) => minutes.split(',').map(|events| events.parse().unwrap()).collect(),
            None => vec![count],
        };
        assert_eq!(minutes.iter().sum::<u64>(), count);
        let group =
            format!("{} {} {}", record["user"]["username"], record["verb"], record["objectRef"]["name"]);
        let start = first.parse::<jiff::Timestamp>().unwrap().as_second() / 60;
        for (minute, events) in (start..).zip(minutes).filter(|&(_, events)| events > 0) {
            *timeline.entry((group.clone(), minute)).or_default() += events;
        }
    }
    timeline
}

#[test]
fn the_minutes_add_up_to_the_count_and_match_the_raw_log() {
    let pause = prop_oneof![30 => -20.0..40.0, 3 => -200.0..900.0, 1 => Just(8000.0)];
    let stream = vec((event(), pause), 1..400).prop_map(|steps| {
        let mut now = 0.0;
        let line = |(number, (event, pause)): (usize, (Event, f64))| {
            now += pause;
            event.line(number, now)
        };
        steps.into_iter().enumerate().map(line).collect::<Vec<_>>()
    });
    for_all(30, stream, |input| {
        assert_eq!(timeline(&file(&fold("", &input).lines)), timeline(&file(&input)))
    });

    let log = Recording::live_eks().read();
    assert_eq!(timeline(&super::hosts::through_component("", &log)), timeline(&log));
}

/// One CRD of the incident, at its rate and its mean size: 555 reconciles an hour, and 42 kB an event.
#[test]
#[ignore = "needs time"]
fn a_day_of_the_crossplane_flood_shrinks_3000_times() {
    let body = json!({"spec": {"schema": "x".repeat(20_500)}});
    let crd = Event::write("update", "apiextensions.k8s.io/customresourcedefinitions", body, [5, 5]);
    let line = crd.line(0, 0.01);
    let (start, end) = line.split_once(&time(0.01)).unwrap();
    let mut component = component("full_body_every = \"24h\"");
    let mut bytes_out = 0;
    for reconcile in 0..24 * 555 {
        let seconds = f64::from(reconcile) * 3600.0 / 555.0;
        bytes_out += component.advance(seconds as u64 * 1000).unwrap().len();
        bytes_out += component.handle([start, &time(seconds), end].concat().as_bytes()).unwrap().len();
    }
    bytes_out += drain(&mut component).len();
    let ratio = component.counters().unwrap().bytes_in / bytes_out as u64;
    println!("{ratio} times smaller");
    assert!(ratio >= 3000, "{ratio}");
}
