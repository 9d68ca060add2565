//! The noise that `auditfold suggest` learns to see through.

use proptest::collection::vec;
use serde_json::{Value, json};

use super::floods::{Flood, OPERATOR, START, answered, request, time, with_bodies, with_body};
use super::{assert_says, file, stdout, suggested};
use crate::support::auditfold;
use crate::support::property::drawn;

pub fn status_patch(name: &str, status: Value) -> Value {
    with_body(request(OPERATOR, "patch", "example.com/widgets/status", name), json!({"status": status}))
}

#[test]
fn every_sort_of_noise_is_learned_and_a_flip_beside_it_passes() {
    let [names, ids, durations, tokens] =
        ["job-[a-z]{5}", "[a-zA-Z0-9]{7}", "[0-9]{2}ms", "[A-Fa-j0-3+/]{16}"]
            .map(|pattern| drawn(vec(pattern, 300)));
    for sort in 0..13 {
        let flood = Flood::of(&[100, 101, 200, 201], |turn| {
            let noise: Value = match sort {
                0 => time(turn).into(),
                1 => time(turn / 3).into(),
                2 => ((START + turn) * 1000).into(),
                3 => format!("Sun, 01 Mar 2026 10:{:02}:{:02} GMT", turn / 60, turn % 60).into(),
                4 => turn.to_string().into(),
                5 => (turn as f64).sin().into(),
                6 => names[turn as usize].clone().into(),
                7 => ids[turn as usize].clone().into(),
                8 => format!("3/3 ready at {} after {}", time(turn), durations[turn as usize]).into(),
                9 => json!({"a.b/c": [{"at": time(turn)}]}).to_string().into(),
                10 => (turn * 2 / 5).into(),
                11 => tokens[turn as usize].clone().into(),
                _ => (0..12).map(|node| (format!("node-{node}"), json!({"seen": time(turn)}))).collect(),
            };
            status_patch("one", json!({"noise": noise, "ready": turn % 100 != 0 || turn == 0}))
        });
        let policy = flood.suggestion();
        flood.assert_folds(&policy);
        assert_says(&policy, &["# Saves 9", "# Gives up: "]);
        assert!(!policy.contains("writes"), "{policy}");
    }
}

#[test]
fn a_rule_is_as_narrow_as_its_flood() {
    let policy =
        Flood::of(&[], |turn| status_patch("one", json!({"at": time(turn), "since": time(0)}))).suggestion();
    let rule = policy.split_once("[[rule]]\n").unwrap().1;
    insta::assert_snapshot!(rule, @r#"
    name = "operator-patch-widgets-status"
    users = ["system:serviceaccount:shop:operator"]
    verbs = ["patch"]
    resources = ["example.com/widgets/status"]
    namespaces = ["shop"]
    names = ["one"]
    codes = ["2xx"]
    levels = ["Request"]
    action = "fold"
    ignore = [
        "requestObject.status.at", # a time
    ]
    "#);
}

#[test]
fn a_slow_loop_over_many_objects_gets_one_rule_with_a_longer_window() {
    let mut flood = Flood::default();
    for second in 0..1500 {
        let status = json!({"at": time(second), "ready": second != 700});
        flood.push(
            second,
            status_patch(&format!("widget-{}", second % 50), status),
            second == 700 || second == 750,
        );
    }
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert_says(&policy, &["window = \"30m\""]);
    assert!(!policy.contains("names ="), "{policy}");
}

#[test]
fn two_writers_that_take_turns_on_one_object_both_fold_and_lose_no_flip() {
    let flood = |needles: &[i64]| {
        Flood::of(needles, |turn| {
            let ready = Some(&turn) != needles.first();
            let mut patch = status_patch("one", json!({"at": time(turn), "ready": ready}));
            if turn % 2 == 1 {
                patch["user"]["username"] = "system:serviceaccount:shop:prober".into();
            }
            patch
        })
    };
    flood(&[]).assert_folds(&flood(&[]).suggestion());
    flood(&[100, 102]).ratio(&flood(&[100, 102]).suggestion());
}

#[test]
fn a_cycle_folds_with_its_counter_and_a_change_of_spec_inside_it_passes() {
    let flood = Flood::of(&[150, 151], |turn| {
        let status = json!({"phase": (["Pending", "Running", "Done"][turn as usize % 3]), "runs": turn / 3});
        let object = json!({"spec": {"size": if turn == 150 { 2 } else { 1 }}, "status": status});
        with_bodies(request(OPERATOR, "update", "example.com/widgets", "one"), object.clone(), object, turn)
    });
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert_says(&policy, &["\nwrites = \"cycle\"", "\"*Object.status.runs\", # a counter"]);
}

#[test]
fn conflicts_and_pages_fold_though_each_has_a_new_version_or_token() {
    let flood = Flood::of(&[], |turn| match turn % 2 {
        0 => {
            let mut update = answered(request(OPERATOR, "update", "example.com/widgets", "one"), 409);
            update["objectRef"]["resourceVersion"] = turn.to_string().into();
            update
        }
        _ => {
            let mut list = request(OPERATOR, "list", "/pods", "");
            list["requestURI"] =
                format!("/api/v1/namespaces/shop/pods?continue=eyJ2IjoibWV0YS5r{turn}&limit=500").into();
            list
        }
    });
    flood.assert_folds(&flood.suggestion());
}

#[test]
fn all_kubelets_share_one_rule() {
    let flood = Flood::of(&[], |turn| {
        let mut patch = status_patch(&format!("node-{}", turn % 10), json!({"at": time(turn)}));
        patch["user"] =
            json!({"username": format!("system:node:node-{}", turn % 10), "groups": ["system:nodes"]});
        patch
    });
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert_eq!(policy.matches("[[rule]]").count(), 1);
}

#[test]
fn the_starting_policy_is_kept_and_its_keep_rules_win() {
    let flood = Flood::of(&[], |turn| status_patch("one", json!({"at": time(turn)})));
    let log = file(&flood.log);
    let base = "\u{feff}dry_run = true # for now\r\n[[rule]]\r\nname = \"operator-patch-widgets-status\"\r\nverbs = [\"get\"]\r\naction = \"keep\"";
    let policy = suggested(base, log.path());
    assert!(policy.starts_with(&base[3..].replace('\r', "")), "{policy}");
    flood.assert_folds(&policy.replace("dry_run = true", ""));

    let keeping = suggested("[[rule]]\nverbs = [\"patch\"]\naction = \"keep\"\n", log.path());
    assert_says(&keeping, &["No further rule"]);
}

#[test]
fn the_same_log_gives_the_same_policy_from_a_file_or_a_pipe() {
    let flood =
        Flood::of(&[], |turn| status_patch(&format!("w{}", turn % 3), json!({"at": time(turn), "n": turn})));
    assert_eq!(stdout(auditfold().args(["suggest", "-"]).write_stdin(flood.log.clone())), flood.suggestion());
}

#[test]
fn a_file_without_events_is_an_error_and_prints_no_policy() {
    auditfold().arg("suggest").arg(file("hello\n").path()).assert().code(2).stdout("");
}
