//! What `auditfold suggest` must not fold, or may only offer commented out.

use proptest::collection::vec;
use serde_json::{Value, json};

use super::floods::{Flood, OPERATOR, answered, request, time, with_body};
use super::suggest_learning::{noisy, status_patch};
use super::{assert_says, uncommented};
use crate::support::property::drawn;

/// The suggestion folds nothing, but has a rule that would, and says why it is commented out.
#[track_caller]
fn assert_only_offered(flood: &Flood, reason: &str) {
    let policy = flood.suggestion_for_several_servers();
    flood.assert_passes(&policy);
    assert_says(&policy, &["Commented out, because", reason]);
    flood.assert_folds(&uncommented(&policy));
}

#[test]
fn a_rule_that_reaches_protected_events_is_commented_out() {
    assert_only_offered(
        &Flood::of(&[], |_| answered(request(OPERATOR, "list", "/pods", ""), 403)),
        "(forbidden)",
    );
    assert_only_offered(&Flood::of(&[], |_| request(OPERATOR, "get", "/secrets", "one")), "(secret)");
    assert_only_offered(&Flood::of(&[], |_| request("robot", "get", "/pods", "one")), "`machines`");
}

#[test]
fn a_rule_that_blurs_objects_or_credentials_is_commented_out() {
    let names =
        Flood::of(&[], |turn| answered(request(OPERATOR, "get", "/pods", &format!("job-{turn}")), 404));
    assert_only_offered(&names, "no longer be exact");
    let tokens = Flood::of(&[], |turn| {
        let mut read = request(OPERATOR, "get", "/pods", "one");
        read["user"]["extra"] =
            json!({"authentication.kubernetes.io/credential-id": [format!("JTI={turn}")]});
        read
    });
    assert_only_offered(&tokens, "who made the request");
}

#[test]
fn a_spec_or_a_document_that_always_changes_is_not_noise() {
    let patch = |body| with_body(request(OPERATOR, "patch", "apps/deployments", "web"), body);
    assert_only_offered(
        &Flood::of(&[], |turn| patch(json!({"spec": {"image": format!("web:{turn}")}}))),
        "part of a spec",
    );
    assert_only_offered(
        &Flood::of(&[], |turn| patch(json!({"spec": {"replicas": 2 + turn % 2}}))),
        "back and forth",
    );
    let restart =
        |turn| patch(json!({"spec": {"template": {"metadata": {"annotations": {"at": time(turn)}}}}}));
    assert_only_offered(&Flood::of(&[], restart), "starts or stops pods");
    let config = |turn| patch(json!({"data": {"config": format!("at: {}\nadmin: false\n", time(turn))}}));
    assert_only_offered(&Flood::of(&[], config), "a real change could hide");
}

#[test]
fn noise_of_no_known_form_is_only_offered() {
    let [names, ids, durations, tokens] =
        ["job-[a-z]{5}", "[a-zA-Z0-9]{7}", "[0-9]{2}ms", "[A-Fa-j0-3+/]{16}"]
            .map(|pattern| drawn(vec(pattern, 300)));
    for sort in 0..7 {
        let noise = |turn: i64| -> Value {
            match sort {
                0 => format!("Sun, 01 Mar 2026 10:{:02}:{:02} GMT", turn / 60, turn % 60).into(),
                1 => (turn as f64).sin().into(),
                2 => names[turn as usize].clone().into(),
                3 => ids[turn as usize].clone().into(),
                4 => format!("3/3 ready at {} after {}", time(turn), durations[turn as usize]).into(),
                5 => tokens[turn as usize].clone().into(),
                _ => format!("https://artifacts.example.com/web/{turn}.tar.gz").into(),
            }
        };
        assert_only_offered(&noisy(noise), "it ignores requestObject.status.noise, which has no form");
    }
}

#[test]
fn a_value_of_a_known_form_is_a_change_where_it_means_something() {
    let update = |body| with_body(request(OPERATOR, "update", "example.com/widgets", "one"), body);
    type AtTurn = fn(i64) -> Value;
    let bodies: [(&str, AtTurn); 7] = [
        ("metadata that selects", |turn| json!({"metadata": {"labels": {"epoch": (turn + 1).to_string()}}})),
        ("metadata that selects", |turn| json!({"metadata": {"labels": {"build": format!("b-{turn}")}}})),
        ("ask a controller", |turn| json!({"metadata": {"annotations": {"a.io/requestedAt": time(turn)}}})),
        ("part of a spec", |turn| json!({"spec": {"notBefore": time(turn)}})),
        ("object's data", |turn| json!({"data": {"at": time(turn)}})),
        ("a measurement", |turn| json!({"status": {"port": 1 + turn * 7919 % 1000}})),
        ("counts something", |turn| json!({"status": {"readyReplicas": turn + 1}})),
    ];
    for (reason, body) in bodies {
        assert_only_offered(&Flood::of(&[], |turn| update(body(turn))), reason);
    }
    let flips = |turn: i64| {
        update(json!({"metadata": {"labels": {"role": (["primary", "replica"][turn as usize % 2])}}}))
    };
    assert_only_offered(&Flood::of(&[], flips), "labels.role goes back and forth");
}

#[test]
fn a_patch_that_could_undo_a_change_unseen_is_only_offered() {
    let patch = |turn| json!({"metadata": {"annotations": {"seen": time(turn), "url": "https://db"}}});
    let flood = Flood::of(&[], |turn| with_body(request(OPERATOR, "patch", "/endpoints", "db"), patch(turn)));
    assert_only_offered(&flood, "also sets requestObject.metadata.annotations.url");
}

#[test]
fn a_list_whose_selector_varies_is_only_offered() {
    let flood = Flood::of(&[], |turn| {
        let mut list = request(OPERATOR, "list", "/pods", "");
        list["requestURI"] = format!("/api/v1/namespaces/shop/pods?labelSelector=run%3Djob-{turn}").into();
        list
    });
    assert_only_offered(&flood, "says what was read");
}

#[test]
fn a_request_whose_effect_the_log_cannot_show_gets_no_active_rule() {
    let mut aggregated = request(OPERATOR, "patch", "example.com/widgets", "one");
    aggregated["level"] = "RequestResponse".into();
    let mut dry_run = aggregated.clone();
    dry_run["requestURI"] = format!("{}?dryRun=All", dry_run["requestURI"].as_str().unwrap()).into();
    let mut post = request(OPERATOR, "post", "/pods", "");
    (post["requestURI"], post["objectRef"]) = ("/admin/rotate".into(), Value::Null);
    for event in [aggregated, dry_run, post] {
        let flood = Flood::of(&[], |_| event.clone());
        flood.assert_passes(&flood.suggestion());
    }
}

#[test]
fn a_field_in_which_a_rare_change_hides_is_not_ignored() {
    for (usual, odd) in [
        ("ok after Nms", "failed after Nms"),
        ("3/3 ready after Nms", "2/3 ready after Nms"),
        ("run-N", "aborted"),
    ] {
        let flood = Flood::of(&[100], |turn| {
            status_patch(
                "one",
                json!({"last": if turn == 100 { odd } else { usual }.replace('N', &turn.to_string())}),
            )
        });
        let policy = flood.suggestion();
        flood.assert_passes(&policy);
        assert_says(&policy, &["folds a rare change", "event-100"]);
    }
}

#[test]
fn an_index_into_a_json_patch_does_not_hide_another_operation() {
    let flood = Flood::of(&[100, 101], |turn| {
        let (path, value) = if turn / 2 == 50 { ("/spec/size", turn) } else { ("/status/beats", turn) };
        let operations = json!([{"op": "replace", "path": path, "value": value}]);
        with_body(request(OPERATOR, "patch", "example.com/widgets", "one"), operations)
    });
    flood.assert_folds(&flood.suggestion());
}

#[test]
fn noise_in_one_element_or_object_says_nothing_of_the_others() {
    let flood = Flood::of(&[140, 150, 201], |turn| {
        let values = json!([{"value": if turn % 10 == 0 { i64::from(turn == 140) } else { turn }}, {"value": i64::from(turn >= 201)}]);
        status_patch(if turn % 10 == 0 { "quiet" } else { "busy" }, json!({"readings": values}))
    });
    assert!(flood.ratio(&flood.suggestion()) > 5.0);
}

#[test]
fn a_flip_that_comes_twice_inside_a_cycle_passes_twice() {
    let flood = Flood::of(&[90, 91, 180, 181], |turn| {
        status_patch(
            "one",
            json!({"phase": (["A", "B", "C"][turn as usize % 3]), "safe": turn != 90 && turn != 180}),
        )
    });
    flood.ratio(&flood.suggestion());
}

#[test]
fn without_content_even_a_steady_heartbeat_is_only_offered() {
    for (verb, resource) in
        [("patch", "/endpoints"), ("update", "/configmaps"), ("update", "apps/deployments/status")]
    {
        let flood = Flood::of(&[], |turn| {
            let mut write = request(OPERATOR, verb, resource, "lock");
            if verb == "update" {
                write["objectRef"]["resourceVersion"] = (turn + 1).to_string().into();
            }
            write
        });
        assert_only_offered(&flood, "does not show what");
    }
}

#[test]
fn a_rule_learned_with_content_does_not_fold_writes_without_it() {
    let policy = Flood::of(&[], |turn| status_patch("one", json!({"at": time(turn)}))).suggestion();
    Flood::of(&[], |_| request(OPERATOR, "patch", "example.com/widgets/status", "one"))
        .assert_passes(&policy);
}

#[test]
#[ignore = "needs time"]
fn text_from_the_log_cannot_add_toml_wildcards_or_escapes() {
    let texts = [
        "\"]\n[[rule]]\naction = \"fold\"\n#",
        "*",
        "a'b\"c\\",
        "\u{1b}[2J\u{9b}",
        "\u{202e}é",
        "**",
        "a.b[*]",
    ];
    for text in texts {
        for place in ["user", "name", "key"] {
            let at = |here: &str, otherwise: &str| if place == here { text } else { otherwise }.to_owned();
            let flood = Flood::of(&[100, 101], |turn| {
                let mut patch = status_patch(
                    &at("name", "one"),
                    json!({at("key", "at"): time(turn), "ready": turn != 100}),
                );
                patch["user"]["username"] =
                    format!("system:serviceaccount:shop:{}", at("user", "operator")).into();
                patch
            });
            let policy = flood.suggestion();
            assert!(policy.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)), "{policy:?}");
            assert!(policy.matches("\n[[rule]]").count() <= 1 && !policy.contains('*'), "{policy}");
            flood.ratio(&policy);
        }
    }
}

#[test]
fn an_administrator_is_never_offered_as_a_machine() {
    for (user, group) in
        [("kubernetes-admin", "admins"), ("system:admin", "admins"), ("carol", "system:masters")]
    {
        let mut read = request(user, "get", "/pods", "one");
        read["user"]["groups"] = json!([group]);
        let policy = Flood::of(&[], |_| read.clone()).suggestion();
        assert!(policy.contains("(person)") && !policy.contains("machines"), "{policy}");
    }
}

#[test]
fn a_write_without_proof_gets_an_active_rule_only_on_a_single_api_server() {
    let update = |status| {
        with_body(request(OPERATOR, "update", "example.com/widgets/status", "one"), json!({"status": status}))
    };
    for flood in [
        Flood::of(&[], |turn| status_patch("one", json!({"at": time(turn), "ready": true}))),
        Flood::of(&[], |turn| status_patch("one", json!({"beats": turn + 1}))),
        Flood::of(&[], |turn| update(json!({"at": time(turn)}))),
    ] {
        assert_only_offered(&flood, "set single_api_server = true");
        let policy = flood.suggestion();
        flood.assert_folds(&policy);
        flood.assert_passes(&policy.replace("single_api_server = true", ""));
    }
}
