//! `auditfold explain`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::floods::{Flood, OPERATOR, request, time, with_body};
use super::{assert_says, file, filtered, stdout};
use crate::support::auditfold;
use crate::support::recordings::Recording;

const POLICY: &str = "window = \"1m\"\n[[rule]]\nname = \"beats\"\nverbs = [\"patch\"]\naction = \"fold\"\n\
                      ignore = [\"requestObject.status.at\"]\n";

fn flood() -> Flood {
    Flood::of(&[], |turn| match turn {
        200 => request("eve@example.com", "get", "/secrets", "one\u{1b}[2J"),
        _ => {
            let status = json!({"status": {"at": time(turn), "ready": turn != 100}});
            with_body(request(OPERATOR, "patch", "example.com/widgets/status", "one"), status)
        }
    })
}

fn explained(id: &str, policy: &str) -> String {
    stdout(
        auditfold().args(["explain", "-", id, "--policy"]).arg(file(policy).path()).write_stdin(flood().log),
    )
}

#[test]
fn a_dropped_event_names_its_rule_its_original_and_the_record_with_its_count() {
    let output = filtered(POLICY, flood().log);
    let carrier: Value = serde_json::from_str(output.lines().nth(1).unwrap()).unwrap();
    let record = format!(
        "in the record {}: count {}",
        carrier["auditID"].as_str().unwrap(),
        carrier["folded"]["count"]
    );
    for policy in [POLICY.to_owned(), format!("dry_run = true\n{POLICY}")] {
        let said = explained("event-5", &policy);
        assert_says(
            &said,
            &["dropped", "beats", "repeats    event-0 ", &record, "requestObject.status.at: "],
        );
        assert_eq!(said.contains("dry run"), policy.contains("dry_run"));
    }
}

#[test]
fn a_count_that_waits_for_the_end_of_the_log_is_found() {
    assert_snapshot!(explained("event-278", POLICY));
}

#[test]
fn a_change_names_the_field_that_differed_and_not_the_ignored_one() {
    let said = explained("event-100", POLICY);
    assert!(!said.contains("status.at"), "{said}");
    assert_snapshot!(said);
}

#[test]
fn the_way_back_from_a_change_names_the_write_between() {
    assert_snapshot!(explained("event-101", POLICY));
}

#[test]
fn a_write_that_no_rule_folds_shows_what_a_rule_would_have_to_ignore() {
    assert_snapshot!(explained("event-5", ""));
}

#[test]
fn a_protected_event_names_its_protections_and_sends_no_escape_to_the_terminal() {
    let said = explained("event-200", POLICY);
    assert!(!said.contains('\u{1b}'));
    assert_snapshot!(said);
}

#[test]
fn a_line_that_was_cut_off_is_explained_too() {
    let log = file(flood().log + "{\"kind\":\"Event\",\"auditID\":\"torn\",\"stage\":\"Respo\n");
    assert_says(&stdout(auditfold().arg("explain").arg(log.path()).arg("torn")), &[":281", "(unreadable)"]);
}

#[test]
fn every_stage_of_a_request_is_explained() {
    let recording = Recording::named("operators");
    let needles = std::fs::read_to_string(&recording.needles).unwrap();
    let said =
        stdout(auditfold().arg("explain").arg(&recording.path).arg(needles.split('\t').next().unwrap()));
    assert_says(&said, &["at RequestReceived", "at ResponseComplete", "status.encrypted: true -> false"]);
}

#[test]
fn an_id_that_is_not_in_the_log_is_an_error() {
    let failed =
        auditfold().args(["explain", "-", "event-999"]).write_stdin(flood().log).assert().code(2).stdout("");
    assert_says(&String::from_utf8_lossy(&failed.get_output().stderr), &["280 events", "event-999"]);
}
