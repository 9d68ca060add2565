//! What stays whole, because detection rules read it.

use super::*;

fn forms_of(policy: &str, event: impl Fn(usize) -> Event) -> Vec<String> {
    forms(&compacted(policy, &log((0..2).map(event), 1.0)).lines)
}

#[test]
fn the_requests_for_workloads_and_their_like_stay_whole() {
    for resource in [
        "/pods",
        "/pods/status",
        "/podtemplates",
        "/replicationcontrollers",
        "apps/deployments",
        "apps/deployments/scale",
        "apps/replicasets",
        "apps/statefulsets",
        "apps/daemonsets",
        "batch/jobs",
        "batch/cronjobs",
        "apps.openshift.io/deploymentconfigs",
        "/services",
        "networking.k8s.io/ingresses",
        "/configmaps",
    ] {
        assert_eq!(forms_of("", |step| change(resource, step)), ["wr", "wr"], "{resource}");
    }
}

#[test]
fn a_protected_event_stays_byte_for_byte() {
    let widgets = |step| change("example.com/widgets", step);
    let kinds: [&dyn Fn(usize) -> Event; 8] = [
        &|step| widgets(step).by("someone"),
        &|step| widgets(step).set("/verb", "create").code(201),
        &|step| widgets(step).set("/userAgent", "kubectl/v1.34.0"),
        &|step| widgets(step).set("/impersonatedUser/username", "system:node:a"),
        &|step| widgets(step).code(403),
        &|step| change("/secrets", step),
        &|step| change("rbac.authorization.k8s.io/rolebindings", step),
        &|step| change("certificates.k8s.io/certificatesigningrequests", step),
    ];
    let reaching = "[[rule]]\nverbs = [\"update\", \"create\"]\naction = \"fold\"\nwrites = \"any\"\nreach_protected = \
        [\"person\", \"create-or-delete\", \"cli-client\", \"impersonation\", \"forbidden\", \"secret\", \"sensitive-write\"]";
    for (index, kind) in kinds.iter().enumerate() {
        for policy in ["", reaching] {
            assert_eq!(compacted(policy, &log((0..2).map(kind), 1.0)).untouched(), [0, 1], "kind {index}");
        }
    }
}

#[test]
fn a_kept_event_stays_whole() {
    let policy = "[[rule]]\nresources = [\"example.com/widgets\"]\naction = \"keep\"";
    assert_eq!(compacted(policy, &changes(2, 1.0)).untouched(), [0, 1]);
}

#[test]
fn a_protected_event_can_be_a_base() {
    let by_whom = |step| change("example.com/widgets", step).by(["someone", "system:node:a"][step]);
    assert_eq!(forms_of("", by_whom), ["ww", "er"]);
}

#[test]
fn a_body_stays_whole_where_a_difference_is_no_shorter() {
    let unlike = |step: usize| {
        let body = |letter: &str| json!({"kind": "Widget", "notes": letter.repeat(200 + step)});
        change("example.com/widgets", step).set("/requestObject", body("a")).set("/responseObject", body("b"))
    };
    assert_eq!(forms_of("", unlike), ["ww", "ww"]);
}

#[test]
fn a_second_filter_passes_compact_records_although_they_look_like_repeats() {
    let renewal =
        |step| Event::lease_renewal(step).set("/responseObjectDiff", json!({"base": "request", "patch": []}));
    assert_eq!(fold("", &log((1..5).map(renewal), 1.0)).untouched(), [0, 1, 2, 3]);
}
