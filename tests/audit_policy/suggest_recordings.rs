//! The Policies that `suggest` prints for the recordings: what they save, and what they give up.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Replayed, events, file, replayed, suggested};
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

/// Checks what every suggestion must hold, and returns the bytes of the folded log under it.
fn folded_under_suggestion(recording: &Recording, made_from: &Path, current: Option<&str>) -> usize {
    let yaml = suggested(made_from, current);
    // The user's own lines stay, so a long Policy can only be held to what is added.
    let own_lines = current.map(|current| current.lines().count()).filter(|&lines| lines >= 100);
    assert!(yaml.lines().count() - own_lines.unwrap_or(0) < 100, "{yaml}");
    let Replayed { effect, out } = replayed(&recording.path, &yaml, "");
    for outcome in effect["rules"].as_array().unwrap().iter().chain([&effect["no_rule"]]) {
        for losses in [&outcome["hides"]["protected"], &outcome["hides"]["changes"]] {
            assert_eq!([&losses["events"], &losses["request_bodies"]], [0, 0], "{outcome:#}");
        }
    }
    assert_eq!(lost_needles(recording, &out), Vec::<String>::new(), "{yaml}");
    out.len()
}

#[test]
#[ignore = "needs time"]
fn made_from_half_of_live_full_it_loses_no_needle_and_folds_smaller_than_the_obvious_policy() {
    let recording = Recording::live_full();
    let log = recording.read();
    let half = file(&log[..log[..log.len() / 2].iter().rposition(|&byte| byte == b'\n').unwrap()]);
    let ours = folded_under_suggestion(&recording, half.path(), Some(&current("live-full")));
    let obvious = current("live-full")
        .replace("rules:\n", "omitStages: [RequestReceived]\nomitManagedFields: true\nrules:\n")
        .replace("- level: Request", "- {level: Metadata, verbs: [get, list, watch]}\n- level: Request");
    let theirs = replayed(&recording.path, obvious, "").out.len();
    assert!(ours < theirs && ours * 8 < log.len(), "{ours} against {theirs} of {}", log.len());
}

#[test]
#[ignore = "needs ../shared"]
fn a_storm_costs_no_needle() {
    let storm = Recording::whole_storm();
    folded_under_suggestion(&storm, &storm.path, Some(&current("storm-without-crds")));
}

#[test]
#[ignore = "needs time"]
fn with_a_stand_in_for_the_current_policy_nothing_is_hidden_either() {
    for recording in ["steady", "operators", "live-eks"].map(Recording::named) {
        folded_under_suggestion(&recording, &recording.path, None);
    }
}
