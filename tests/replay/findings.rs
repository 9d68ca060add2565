//! Findings come from behaviour, and stay quiet about what is normal.

use serde_json::json;

use super::events::{event, every, update, with};
use super::*;
use crate::support::recordings::Recording;

/// Each finding as `severity kind`.
fn found(events: Vec<Value>) -> Vec<String> {
    let report = replay(log_of(events)).report;
    let label = |finding: &Value| format!("{} {}", finding["severity"], finding["kind"]).replace('"', "");
    rows(&report, "findings").iter().map(label).collect()
}

#[test]
fn the_floods_of_storm_are_named_and_are_new_since_steady() {
    let storm = Recording::storm();
    let desk = Desk::new().with("storm", fs::read(&storm.path).unwrap());
    let report = desk
        .with("steady", fs::read(Recording::steady().path).unwrap())
        .replay("storm --baseline steady --ladder off")
        .report;
    let mut expected = vec![
        ("watch-restarts", ":fleet-agent", "flood"),
        ("dominant-caller", ":fleet-agent", "flood"),
        ("leader-election", "system:admin", "normal"),
        ("write-cycle", ":kyverno", "flood"),
        ("conflict-loop", ":kyverno", "minor"),
        ("no-op-writes", ":olm-operator-serviceaccount", "flood"),
    ];
    expected.extend(storm.complete.then_some(("no-op-writes", ":crossplane", "flood")));
    assert!(
        rows(&report, "findings").iter().all(|it| it["user"] != "system:admin" || it["severity"] == "normal")
    );
    let is_by = |row: &Value, user| row["user"].as_str().unwrap().ends_with(user);
    for (kind, user, severity) in expected {
        let finding = rows(&report, "findings").iter().find(|it| it["kind"] == kind && is_by(it, user));
        let finding = finding.unwrap_or_else(|| panic!("no {kind} by {user}"));
        assert_eq!((&finding["severity"], &finding["trend"]), (&json!(severity), &json!("new")), "{finding}");
        assert!(finding["dollars_per_month"].as_f64().unwrap() > 0.0);
        assert!(rows(&report["baseline"], "changes").iter().any(|change| is_by(change, user)), "{user}");
    }
    for finding in
        rows(&report, "findings").iter().filter(|it| is_by(it, "scheduler") || is_by(it, "legacy-monitor"))
    {
        assert_eq!(finding["trend"], "known");
    }
}

#[test]
fn steady_has_no_flood() {
    let report = Desk::new()
        .with("log", fs::read(Recording::steady().path).unwrap())
        .replay("log --ladder off")
        .report;
    let alarms: Vec<_> =
        rows(&report, "findings").iter().filter(|finding| finding["severity"] != "normal").collect();
    // The recording does hold this one loop.
    assert_eq!(alarms.len(), 1, "{alarms:?}");
    assert_eq!((&alarms[0]["severity"], &alarms[0]["subject"]), (&json!("minor"), &json!("403")));
}

#[test]
fn leader_election_is_judged_by_its_rate() {
    let election = |interval, resource| {
        found(every(interval / 2.0, 400, |at, n| {
            event(at, ["get", "update"][n as usize % 2], resource, "lock")
        }))
    };
    for resource in ["leases", "configmaps"] {
        assert_eq!(election(2.0, resource), ["normal leader-election"]);
        assert_eq!(election(0.2, resource), ["flood fast-leader-election"]);
    }
}

#[test]
fn short_watches_are_a_fault_and_many_long_ones_are_not() {
    let watches = |lasting: f64| {
        let start = |at| event(at - lasting, "watch", "widgets", "")["stageTimestamp"].clone();
        found(every(2.0, 100, |at, _| {
            with(event(at, "watch", "widgets", ""), "/requestReceivedTimestamp", start(at))
        }))
    };
    assert_eq!(watches(1.9), ["flood watch-restarts"]);
    assert!(watches(400.0).is_empty());
}

#[test]
fn writes_that_change_nothing_are_told_from_those_that_do() {
    let time = |at| event(at, "get", "pods", "p")["stageTimestamp"].clone();
    let unlogged = |at, _| {
        let mut write = event(at, "update", "widgets", "w");
        write["objectRef"]["resourceVersion"] = "7".into();
        write
    };
    assert_eq!(found(every(3.0, 60, |at, _| update(at, [7, 7], json!(1)))), ["flood no-op-writes"]);
    assert_eq!(found(every(3.0, 60, |at, n| update(at, [n, n + 1], time(at)))), ["flood no-op-writes"]);
    assert_eq!(found(every(3.0, 60, unlogged)), ["flood no-op-writes"]);
    assert!(found(every(3.0, 60, |at, n| update(at, [n, n + 1], json!(n)))).is_empty());
}

#[test]
fn a_cycle_is_found_with_or_without_creates_and_deletes() {
    let life = |at, n: u32| {
        event(at, ["create", "update", "delete"][n as usize % 3], "widgets", &(n / 3).to_string())
    };
    assert_eq!(found(every(1.0, 120, life)), ["flood write-cycle"]);
    assert_eq!(found(every(3.0, 60, |at, n| update(at, [n, n + 1], json!(n % 3)))), ["flood write-cycle"]);
    assert_eq!(found(every(1.0, 120, |at, _| event(at, "patch", "widgets", "w"))), ["flood write-cycle"]);
}

#[test]
fn refusals_are_a_loop_only_if_they_go_on() {
    let refused = |interval, code: u16| {
        found(every(interval, 80, |at, _| {
            with(event(at, "update", "widgets", "w"), "/responseStatus/code", code)
        }))
    };
    assert_eq!(refused(1.0, 409), ["flood conflict-loop"]);
    assert_eq!(refused(1.0, 403), ["flood refusal-loop"]);
    assert!(refused(0.05, 409).is_empty());
}

#[test]
fn polling_is_told_from_reading_many_objects() {
    assert_eq!(found(every(0.5, 200, |at, _| event(at, "get", "widgets", "w"))), ["flood polling"]);
    assert!(found(every(0.5, 200, |at, n| event(at, "get", "widgets", &n.to_string()))).is_empty());
}

#[test]
fn the_baseline_is_compared_by_rate() {
    let log = |interval, count| log_of(every(interval, count, |at, _| update(at, [7, 7], json!(1))));
    let desk =
        Desk::new().with("then", log(4.0, 40)).with("longer", log(4.0, 200)).with("faster", log(1.0, 100));
    let same = desk.replay("longer --baseline then").report;
    assert_eq!((&same["findings"][0]["trend"], &same["baseline"]["changes"]), (&json!("known"), &json!([])));
    let grown = desk.replay("faster --baseline then").report;
    assert_eq!(grown["findings"][0]["trend"], "grown");
    assert_eq!(grown["baseline"]["changes"][0]["growth"].as_f64().unwrap().round(), 4.0);
    assert_mentions(&desk.says("replay faster --baseline then", 0), &["New or grown", "nothing (grown)"]);
}
