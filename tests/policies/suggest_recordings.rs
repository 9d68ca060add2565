//! `auditfold suggest` on logs from a real API server.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{assert_says, assert_verified, file, filtered, suggested, uncommented};
use crate::support::lines;
use crate::support::recordings::Recording;

/// Bytes by the last part of the caller's name.
fn bytes_by_caller(log: &[u8]) -> BTreeMap<String, f64> {
    let mut bytes = BTreeMap::new();
    for line in lines(log) {
        let event: Value = serde_json::from_slice(line).unwrap();
        let caller = event["user"]["username"].as_str().unwrap_or("").rsplit(':').next().unwrap();
        *bytes.entry(caller.to_owned()).or_default() += line.len() as f64;
    }
    bytes
}

/// The log under another audit policy, which logs no more than `level`.
fn lowered(log: &[u8], level: &str) -> Vec<u8> {
    let bodies: &[&str] =
        if level == "Request" { &["responseObject"] } else { &["requestObject", "responseObject"] };
    let lower = |line| {
        let mut event: Map<String, Value> = serde_json::from_slice(line).unwrap();
        event.retain(|key, _| !bodies.contains(&key.as_str()));
        if event["level"] != "Metadata" {
            event["level"] = level.into();
        }
        Value::from(event).to_string() + "\n"
    };
    lines(log).map(lower).collect::<String>().into()
}

fn assert_safe(recording: &Recording, log: &[u8], base: &str) {
    let raw = file(log);
    let policy = suggested(base, raw.path());
    let (output, before) = (filtered(&policy, log), filtered(base, log));
    assert!(output.len() <= before.len());
    let lost_before = recording.lost_needles(before.as_bytes());
    let lost = recording.lost_needles(output.as_bytes());
    assert!(lost.iter().all(|id| lost_before.contains(id)), "lost {lost:?} under\n{policy}");
    assert_verified(raw.path(), &output, &policy);
}

/// It keeps each needle that the default keeps, and passes `check --deny-warnings` and `verify --policy`.
fn assert_safe_at_every_level(recording: Recording) {
    let log = recording.read();
    assert_safe(&recording, &log, "");
    for level in ["Request", "Metadata"] {
        assert_safe(&recording, &lowered(&log, level), "");
    }
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_steady_is_safe_at_every_level() {
    assert_safe_at_every_level(Recording::steady());
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_storm_is_safe_at_every_level() {
    assert_safe_at_every_level(Recording::storm());
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_operators_is_safe_at_every_level() {
    assert_safe_at_every_level(Recording::named("operators"));
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_live_full_is_safe_at_every_level() {
    assert_safe_at_every_level(Recording::live_full());
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_live_eks_is_safe_at_every_level() {
    assert_safe_at_every_level(Recording::live_eks());
}

#[test]
#[ignore = "needs time"]
fn the_suggestion_for_live_metadata_is_safe_and_says_what_a_rule_for_patroni_would_hide() {
    let recording = Recording::live_metadata();
    assert_safe(&recording, &recording.read(), "");
    let policy = suggested("", &recording.path);
    let rule = policy.split("\n\n").find(|rule| rule.contains("name = \"patroni-patch-endpoints\"")).unwrap();
    assert_says(rule, &["# [[rule]]", "such as another address"]);
}

#[test]
#[ignore = "needs time"]
fn from_strict_it_finds_patroni_s_heartbeat_and_loses_no_needle() {
    let recording = Recording::live_full();
    let log = recording.read();
    assert_safe(&recording, &log, "strict = true\n");
    assert_says(&suggested("strict = true\n", &recording.path), &["\nname = \"patroni-patch-endpoints\""]);
}

#[test]
#[ignore = "needs time"]
fn from_strict_it_offers_the_known_loops() {
    let recording = Recording::storm_without_crds();
    let log = recording.read();
    let policy = suggested("strict = true\n", &recording.path);
    assert!(policy.starts_with("strict = true\n"));
    // RKE2 holds its locks as system:admin, which is protected.
    assert_says(
        &policy,
        &[
            "# names = [\"fleet-agent-lock\"]",
            "# users = [\"system:admin\"]",
            "# source_ips = [\"127.0.0.1\"]",
        ],
    );

    let strict = bytes_by_caller(filtered("strict = true", log.clone()).as_bytes());
    let output = filtered(&uncommented(&policy), log);
    let switched_on = bytes_by_caller(output.as_bytes());
    assert!(switched_on["kyverno"] * 5.0 <= strict["kyverno"], "{policy}");
    assert!(switched_on["admin"] * 10.0 <= strict["admin"], "{policy}");
    assert_eq!(recording.lost_needles(output.as_bytes()), Vec::<String>::new());
}

#[test]
#[ignore = "needs time"]
fn the_rules_for_unknown_operators_fold_tenfold_once_they_are_switched_on() {
    let recording = Recording::named("operators");
    let log = recording.read();
    let policy = suggested("", &recording.path);
    let output = filtered(&uncommented(&policy), log.clone());
    let (before, after) = (bytes_by_caller(&log), bytes_by_caller(output.as_bytes()));
    for caller in [
        "backup-operator",
        "dns-syncer",
        "device-gateway",
        "rollout-controller",
        "cache-warmer",
        "admission-prober",
        "task-runner",
    ] {
        assert!(before[caller] >= 10.0 * after[caller], "{caller} under\n{policy}");
    }

    let again = suggested(&policy, &recording.path);
    assert_eq!(again.matches("\n[[rule]]").count(), policy.matches("\n[[rule]]").count(), "{again}");
}

#[test]
fn rules_learned_before_the_first_planted_change_let_all_of_them_pass() {
    let recording = Recording::named("operators");
    let log = recording.read();
    let start = lines(&log).take(1500).collect::<Vec<_>>().join(&b'\n');
    assert_eq!(recording.lost_needles(&start).len(), 22);
    // With the rules that only ignore more or fold a cycle, but not those for creates and deletes.
    let policy = suggested("strict = true\n", file(start).path());
    let unprotected: Vec<&str> =
        policy.split("\n\n").filter(|rule| !rule.contains("reach_protected")).collect();
    let output = filtered(&uncommented(&unprotected.join("\n\n")), log.clone());
    assert_eq!(recording.lost_needles(output.as_bytes()), Vec::<String>::new());
    assert!(output.len() * 6 <= log.len(), "{policy}");
}
