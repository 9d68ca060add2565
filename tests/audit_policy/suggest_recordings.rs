//! The Policies that `suggest` prints for the recordings: what they save, and what they give up.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};

use super::{Replayed, comments, events, replayed, suggested};
use crate::support::recordings::{Recording, repository};

/// The Policy under which a recording was written.
pub fn current(name: &str) -> String {
    fs::read_to_string(repository(&format!("recordings/{name}.policy.yaml"))).unwrap()
}

/// The needles that are not written, or lack what shows the needle: the request's body, or a review's verdict.
fn lost_needles(recording: &Recording, out: &[u8]) -> Vec<String> {
    let outcomes = |log: &[u8]| -> HashMap<String, Value> {
        let outcomes = events(log).into_iter().filter(|it| it["stage"] != "RequestReceived");
        outcomes.map(|event| (event["auditID"].as_str().unwrap().into(), event)).collect()
    };
    let (before, after) = (outcomes(&recording.read()), outcomes(out));
    let lacks = |id: &str, body: &str| before[id].get(body).is_some() && after[id].get(body).is_none();
    let is_review = |id: &str| before[id]["requestURI"].as_str().unwrap().contains("reviews");
    let mut lost = recording.lost_needles(out);
    let needles = fs::read_to_string(&recording.needles).unwrap();
    let ids = needles.lines().filter_map(|row| row.split('\t').next()).filter(|id| after.contains_key(*id));
    lost.extend(
        ids.filter(|id| lacks(id, "requestObject") || (is_review(id) && lacks(id, "responseObject")))
            .map(String::from),
    );
    lost.sort();
    lost.dedup();
    lost
}

/// Returns how many times smaller the folded log is, and the needles that are lost.
fn judge(recording: &Recording, current: Option<&str>) -> (f64, Vec<String>) {
    let yaml = suggested(&recording.path, current);
    let Replayed { effect, out } = replayed(&recording.path, &yaml, "");
    let none = json!({"events": 0, "request_bodies": 0, "response_bodies": 0, "early_stages": 0});
    for outcome in effect["rules"].as_array().unwrap().iter().chain([&effect["no_rule"]]) {
        assert_eq!(outcome["hides"]["protected"], none, "{outcome:#}");
    }
    let (lost, comments) = (lost_needles(recording, &out), comments(&yaml));
    let given_up: String = comments
        .split("Given up in this log")
        .skip(1)
        .map(|it| it.split("Folding is").next().unwrap())
        .collect();
    for id in &lost {
        assert!(given_up.contains(id), "the needle {id} is lost, and not named in:\n{yaml}");
    }
    let ratio = recording.read().len() as f64 / out.len() as f64;
    println!("{}: {ratio:.1}x, {} needles given up", recording.path.display(), lost.len());
    (ratio, lost)
}

#[test]
fn on_live_full_the_policy_and_folding_give_eight_times_and_lose_no_needle() {
    for current in [Some(&*current("live-full")), None] {
        let (ratio, lost) = judge(&Recording::live_full(), current);
        assert!(ratio >= 8.0, "{ratio:.1}x");
        assert_eq!(lost, Vec::<String>::new());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn in_a_storm_each_needle_that_is_given_up_is_named() {
    let (_, lost) = judge(&Recording::whole_storm(), Some(&current("storm-without-crds")));
    assert!(!lost.is_empty(), "this test needs a flood that is worth its needles");
}

#[test]
fn with_a_stand_in_for_the_current_policy_no_protected_event_is_lowered_either() {
    for name in ["steady", "operators", "live-eks"] {
        judge(&Recording::named(name), None);
    }
}
