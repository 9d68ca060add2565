//! The noise that `auditfold suggest` learns to see through.

use serde_json::{Value, json};

use super::floods::{Flood, OPERATOR, START, answered, request, time, with_bodies, with_body};
use super::{assert_says, file, stdout, suggested, uncommented};
use crate::support::auditfold;

pub fn status_patch(name: &str, status: Value) -> Value {
    with_body(request(OPERATOR, "patch", "example.com/widgets/status", name), json!({"status": status}))
}

/// A status with the noise and a flag that flips twice, and back.
pub fn noisy(noise: impl Fn(i64) -> Value) -> Flood {
    Flood::of(&[100, 101, 200, 201], |turn| {
        status_patch("one", json!({"noise": noise(turn), "ready": turn % 100 != 0 || turn == 0}))
    })
}

#[test]
#[ignore = "needs time"]
fn noise_of_a_known_form_is_ignored_in_that_form_and_in_no_other() {
    type AtTurn = fn(i64) -> Value;
    let sorts: [(&str, AtTurn); 12] = [
        ("ignore_times", |turn| time(turn).into()),
        ("ignore_times", |turn| time(turn / 3 * 3).into()),
        ("ignore_times", |turn| ((START + turn) * 1000).into()),
        ("ignore_times", |turn| time(turn).replace('T', " ").replace('Z', " +0000 UTC").into()),
        ("ignore_times", |turn| json!({"a.b/c": [{"at": time(turn)}]}).to_string().into()),
        ("ignore_times", |turn| {
            (0..12).map(|node| (format!("node-{node}"), json!({"seen": time(turn)}))).collect()
        }),
        ("ignore_recent_times", |turn| time(turn - 600).into()),
        ("ignore_times_within", |turn| format!("3/3 ready at {}", time(turn)).into()),
        ("ignore_numbers", |turn| (turn + 1).to_string().into()),
        ("ignore_numbers", |turn| (turn * 2 / 5 + 1).into()),
        ("ignore_durations", |turn| format!("{}.{}ms", turn * 37 % 90, turn % 7).into()),
        ("ignore_durations", |turn| json!({"latencyMs": 1 + turn * 7 % 5})),
    ];
    for (key, noise) in sorts {
        let policy = noisy(noise).suggestion();
        noisy(noise).assert_folds(&policy);
        assert_says(&policy, &["# Saves 9", "# Gives up: ", &format!("\n{key} = [")]);
        assert!(policy.contains("\nwrites = \"proven\"") && !policy.contains("\nignore ="), "{policy}");

        let far_ahead =
            |turn| serde_json::from_str(&noise(turn).to_string().replace("2026", "2999")).unwrap();
        for odd in
            [json!("https://evil.example.com"), far_ahead(150)].into_iter().filter(|odd| *odd != noise(150))
        {
            let status =
                |turn| json!({"noise": if turn == 150 { odd.clone() } else { noise(turn) }, "ready": true});
            Flood::of(&[150, 151], |turn| status_patch("one", status(turn))).assert_folds(&policy);
        }
    }
}

#[test]
fn a_stamp_in_one_annotation_folds_and_a_patch_that_sets_more_passes() {
    let flood = |needles: &[i64]| {
        Flood::of(needles, |turn| {
            let mut patch = json!({"metadata": {"annotations": {"example.com/seen": time(turn)}}});
            if needles.contains(&turn) {
                patch["metadata"]["labels"] = json!({"exposed": "true"});
            }
            with_body(request(OPERATOR, "patch", "example.com/widgets", "one"), patch)
        })
    };
    flood(&[100, 101, 102]).assert_folds(&flood(&[]).suggestion_for_several_servers());
}

#[test]
fn a_patch_that_sets_more_than_its_stamp_folds_while_its_versions_form_a_chain() {
    // At turn 100 it follows a write that another API server logged.
    let flood = Flood::of(&[100], |turn| {
        let annotations = json!({"holder": "a", "seen": time(turn)});
        let version = if turn == 100 { 7 } else { 999 + turn }.to_string();
        let patch = json!({"metadata": {"annotations": annotations, "resourceVersion": version}});
        with_bodies(request(OPERATOR, "patch", "/endpoints", "db"), patch.clone(), patch, turn)
    });
    flood.assert_folds(&flood.suggestion_for_several_servers());
}

#[test]
fn what_the_filter_always_ignores_is_no_noise_to_learn() {
    let flood = Flood::of(&[], |turn| {
        let mut patch = status_patch("one", json!({"beats": turn + 1}));
        patch["@timestamp"] = time(turn).into();
        patch
    });
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert!(!policy.contains("timestamp"), "{policy}");
}

#[test]
#[ignore = "needs time"]
fn thousands_of_stamps_in_one_object_take_one_path() {
    let mut flood = Flood::default();
    for turn in 0..24 {
        let seen: Value = (0..4000).map(|node| (format!("node-{node}"), time(turn))).collect();
        flood.push(turn, status_patch("one", json!({"seen": seen})), false);
    }
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert_says(&policy, &["\"requestObject.status.seen.*\""]);
}

#[test]
fn a_rule_is_as_narrow_as_its_flood() {
    let policy =
        Flood::of(&[], |turn| status_patch("one", json!({"at": time(turn), "since": time(0)}))).suggestion();
    let rule = policy.split_once("[[rule]]\n").unwrap().1;
    insta::assert_snapshot!(rule);
}

#[test]
fn a_slow_loop_over_many_objects_gets_one_rule_whose_window_grows() {
    let mut flood = Flood::default();
    for second in 0..3000 {
        let status = json!({"at": time(second), "ready": second != 700});
        flood.push(
            second,
            status_patch(&format!("widget-{}", second % 50), status),
            second == 700 || second == 750,
        );
    }
    let policy = flood.suggestion();
    flood.assert_folds(&policy);
    assert_says(&policy, &["\ngrows = true"]);
    assert!(!policy.contains("names ="), "{policy}");
}

#[test]
fn two_writers_that_take_turns_on_one_object_are_each_offered_a_rule() {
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
    let policy = flood(&[]).suggestion();
    flood(&[]).assert_passes(&policy);
    flood(&[]).assert_folds(&uncommented(&policy));
}

#[test]
fn the_rule_that_is_offered_for_a_cycle_lets_a_change_of_spec_inside_it_pass() {
    let flood = Flood::of(&[150, 151], |turn| {
        let status =
            json!({"phase": (["Pending", "Running", "Done"][turn as usize % 3]), "runs": 1 + turn / 3});
        let object = json!({"spec": {"size": if turn == 150 { 2 } else { 1 }}, "status": status});
        with_bodies(request(OPERATOR, "update", "example.com/widgets", "one"), object.clone(), object, turn)
    });
    let policy = flood.suggestion();
    flood.assert_passes(&policy);
    flood.assert_folds(&uncommented(&policy));
    assert_says(&policy, &["\n# writes = \"cycle\"", "\"*Object.status.runs\", # a counter"]);
}

#[test]
fn conflicts_and_polls_fold_though_each_has_a_new_version_or_time() {
    let flood = Flood::of(&[], |turn| match turn % 2 {
        0 => {
            let mut update = answered(request(OPERATOR, "update", "example.com/widgets", "one"), 409);
            update["objectRef"]["resourceVersion"] = turn.to_string().into();
            update
        }
        _ => {
            let mut list = request(OPERATOR, "list", "/pods", "");
            list["requestURI"] =
                format!("/api/v1/namespaces/shop/pods?since={}&limit=500", START + turn).into();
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
    let flood = Flood::of(&[], |turn| status_patch("one", json!({"beats": turn + 1})));
    let log = file(&flood.log);
    let base = "\u{feff}dry_run = true # for now\r\nsingle_api_server = true\r\n[[rule]]\r\nname = \"operator-patch-widgets-status\"\r\nverbs = [\"get\"]\r\naction = \"keep\"";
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
    assert_eq!(
        stdout(auditfold().args(["suggest", "-"]).write_stdin(flood.log.clone())),
        suggested("", file(&flood.log).path())
    );
}

#[test]
fn a_file_without_events_is_an_error_and_prints_no_policy() {
    auditfold().arg("suggest").arg(file("hello\n").path()).assert().code(2).stdout("");
}
