//! The report leads with who causes the bill, whether that is normal, and what to do.

use serde_json::json;

use super::events::{OPERATOR, background, by, event, every, in_order, update, with};
use super::*;
use crate::support::events::time;
use crate::support::recordings::Recording;

const ALICE: &str = "alice@example.com";

/// Each cause as `severity user`.
pub fn causes(report: &Value) -> Vec<String> {
    let label = |cause: &Value| format!("{} {}", cause["severity"], cause["user"]).replace('"', "");
    rows(report, "causes").iter().map(label).collect()
}

#[test]
fn the_first_ten_lines_name_each_flood_of_storm_and_its_fix() {
    let storm = Recording::storm();
    let desk = Desk::new().with("storm", fs::read(&storm.path).unwrap());
    let said = desk.says("replay storm --ladder off --html page", 0);
    let lines: Vec<&str> = said.lines().take(10).collect();
    let place =
        |user| lines.iter().position(|line| line.contains(user)).unwrap_or_else(|| panic!("{user}: {said}"));
    let mut floods = vec![(":fleet-agent", "This is a fault"), (":kyverno", "olm-operator-serviceaccount")];
    floods.extend(storm.complete.then_some((":crossplane", "compares first")));
    for (user, fix) in &floods {
        assert_mentions(lines[place(*user)], &["FLOOD"]);
        assert_mentions(lines[place(*user) + 1], &["Fix:", fix]);
    }
    assert_mentions(lines[place("system:admin")], &["NORMAL", "Leader election"]);
    assert_mentions(lines[place("Do this first")], &["fold the log"]);
    assert!(said.lines().count() <= 34, "{said}");

    let page = String::from_utf8(desk.read("page")).unwrap();
    assert_eq!(page.matches("<article class=\"panel flood\">").count(), floods.len());
    assert!(!page.contains("dominant caller"));
}

#[test]
#[ignore = "needs time"]
fn real_controllers_have_no_flood_at_any_audit_level() {
    for recording in [Recording::live_full(), Recording::live_metadata()] {
        let report =
            Desk::new().with("log", fs::read(&recording.path).unwrap()).replay("log --ladder off").report;
        let of = |user: &str| causes(&report).into_iter().filter(|it| it.ends_with(user)).collect::<Vec<_>>();
        assert_eq!(of(":patroni"), ["normal system:serviceaccount:db:patroni"]);
        assert!(causes(&report).iter().all(|cause| cause.starts_with("normal")), "{:?}", causes(&report));
    }
}

#[test]
fn a_lock_that_is_renewed_through_an_annotation_is_normal() {
    let stamped = |key: &'static str| {
        let patch = move |at, _| {
            let mut patch = with(event(at, "patch", "endpoints", "db"), "/level", "Request");
            patch["requestObject"] = json!({"metadata": {"annotations": {"leader": "db-0", key: time(at)}}});
            patch
        };
        replay(log_of(every(10.0, 60, patch))).report["findings"][0]["kind"].clone()
    };
    assert_eq!(stamped("renewTime"), "leader-election");
    assert_eq!(stamped("lastSync"), "no-op-writes");
}

#[test]
fn a_burst_by_a_person_or_an_installer_is_no_flood() {
    let install = |user: &'static str, agent: &'static str, start: f64| {
        every(0.25, 400, move |at, number| {
            let name = format!("object-{}", number / 2);
            let request = match number % 2 {
                0 => with(event(start + at, "get", "widgets", &name), "/responseStatus/code", 404),
                _ => event(start + at, "create", "widgets", &name),
            };
            by(user, with(request, "/userAgent", agent))
        })
    };
    let severity = |user, parts: Vec<Vec<Value>>| {
        let report = replay(in_order(parts)).report;
        let its: Vec<String> = causes(&report).into_iter().filter(|it| it.ends_with(user)).collect();
        assert_eq!(its.len(), 1, "{its:?}");
        its[0].split(' ').next().unwrap().to_owned()
    };
    let ci = "system:serviceaccount:ci:deployer";
    assert_eq!(severity(ALICE, vec![install(ALICE, "Helm/3.16.2", 0.0)]), "normal");
    assert_eq!(severity(ALICE, vec![background(), install(ALICE, "kubectl/v1.34.3", 300.0)]), "normal");
    assert_eq!(severity(ci, vec![background(), install(ci, "Helm/3.16.2", 300.0)]), "normal");
    // It is a controller, or it is still going on, or it is being turned away.
    assert_eq!(severity(ci, vec![background(), install(ci, "operator/v1", 300.0)]), "flood");
    assert_eq!(severity(ALICE, vec![background(), install(ALICE, "script/v1", 1100.0)]), "flood");
    let denied = every(0.25, 400, |at, _| {
        by(ALICE, with(event(at, "list", "secrets", ""), "/responseStatus/code", 403))
    });
    assert_eq!(severity(ALICE, vec![background(), denied]), "flood");
}

#[test]
fn a_loop_is_linked_to_its_trigger_only_if_objects_and_rhythms_match() {
    let follower = "system:serviceaccount:shop:follower";
    let trigger = |delay: f64, interval: f64, named: &'static str| {
        let needless = every(5.0, 60, |at, _| update(at, [7, 7], json!(1)));
        let cycle = every(interval, (300.0 / interval) as u32, |at, n| {
            let write = update(at + delay, [n + 1, n + 2], json!({"for": named, "state": n % 3}));
            let write = with(write, "/responseObject/metadata/name", "job");
            by(follower, with(with(write, "/objectRef/name", "job"), "/objectRef/resource", "jobs"))
        });
        let report = replay(in_order([needless, cycle])).report;
        let cause = rows(&report, "causes").iter().find(|cause| cause["user"] == follower).unwrap();
        (cause["trigger"]["user"].clone(), rows(&report, "causes").len())
    };
    assert_eq!(trigger(0.1, 5.0, "w"), (json!(OPERATOR), 1));
    assert_eq!(trigger(0.1, 5.0, "other"), (Value::Null, 2));
    assert_eq!(trigger(3.0, 5.0, "w"), (Value::Null, 2));
    assert_eq!(trigger(0.1, 0.7, "w"), (Value::Null, 2));
}

#[test]
fn a_real_change_is_not_called_the_first_of_its_kind() {
    let desk = Desk::new().with("log", log_of(every(3.0, 20, |at, n| update(at, [n + 1, n + 2], json!(n)))));
    let report = desk.replay("log").report;
    assert_eq!(
        (&report["reasons"][0]["reason"], &report["reasons"][0]["records"]),
        (&json!("first"), &json!(20))
    );
    assert_eq!(report["novelties"][0]["meaning"], "a change");
    assert_eq!(report["passing"][0]["meaning"], "a change");
    assert!(!desk.says("replay log --details", 0).contains("first of its kind"));
}

#[test]
fn the_line_that_makes_a_busy_caller_a_machine_is_printed_and_works() {
    let reads = |user: &'static str, agent: &'static str| {
        log_of(every(2.0, 100, |at, _| by(user, with(event(at, "get", "pods", "p"), "/userAgent", agent))))
    };
    let desk =
        Desk::new().with("log", reads("acme \"agent\"", "agent/v1")).with("p.toml", "machines = ['old']");
    let line = r#"machines = ["old", 'acme "agent"']"#;
    assert!(desk.says("replay log --policy p.toml", 0).lines().any(|said| said.trim() == line));
    let advice = desk.replay("log --policy p.toml").report["unknown_machines"][0].clone();
    let after = desk.with("p.toml", line).replay("log --policy p.toml").report;
    assert_eq!((&advice["events"], &advice["records"]), (&json!(100), &json!(2)));
    assert_eq!((&after["records_out"], &after["unknown_machines"]), (&json!(2), &json!([])));

    for (user, agent) in [(ALICE, "kubectl/v1.34.3"), ("*", "agent/v1"), ("system:admin", "agent/v1")] {
        assert_eq!(replay(reads(user, agent)).report["unknown_machines"], json!([]), "{user}");
    }
}
