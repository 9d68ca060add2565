//! What folds by default, and where each class ends.

use serde_json::{Value, json};

use super::hosts::{fold, folding_rule, untouched};
use crate::support::events::{Event, time};

fn rule(event: Event) -> Option<String> {
    folding_rule("", &event)
}

fn non_resource(path: &str) -> Event {
    Event::read().without("/objectRef").set("/requestURI", path)
}

#[test]
fn reads_watches_discovery_and_health_probes_fold() {
    assert_eq!(rule(Event::new("list", "apps/deployments", "")).unwrap(), "read");
    assert_eq!(rule(Event::read().code(404)).unwrap(), "read");
    assert_eq!(rule(Event::new("watch", "/pods", "").set("/stage", "ResponseStarted")).unwrap(), "watch");
    assert_eq!(rule(non_resource("/apis?timeout=32s")).unwrap(), "read");
    assert_eq!(
        rule(non_resource("/readyz/etcd").by("system:anonymous").set("/userAgent", "curl/8")).unwrap(),
        "read"
    );
}

#[test]
fn dry_runs_and_refused_writes_fold() {
    assert_eq!(rule(Event::new("patch", "apps/deployments", "web").query("dryRun=All")).unwrap(), "dry-run");
    for (verb, code) in [("delete", 404), ("create", 409), ("patch", 422), ("update", 429)] {
        assert_eq!(rule(Event::new(verb, "apps/deployments", "web").code(code)).unwrap(), "refused-write");
    }
    assert_eq!(rule(Event::new("update", "apps/deployments", "web").code(400)), None);
}

#[test]
fn what_only_looks_like_a_dry_run_passes() {
    assert_eq!(rule(Event::new("delete", "/pods", "web").query("dryRun=All")), None);
    assert_eq!(rule(Event::new("patch", "/pods", "web").query("fieldManager=x%26dryRun=All")), None);
    assert_eq!(rule(Event::new("patch", "/pods", "web").query("dryRun=")), None);
    let crowded = format!("{}dryRun=All", "a=1&".repeat(10_000));
    assert_eq!(rule(Event::new("patch", "/pods", "web").query(&crowded)), None);
}

#[test]
fn a_dry_run_of_what_may_be_an_aggregated_api_folds_only_with_its_body_logged() {
    let dry_run = Event::new("patch", "example.com/counters", "hits").query("dryRun=All");
    assert_eq!(rule(dry_run.clone()), None);
    assert_eq!(rule(Event::new("patch", "metrics.k8s.io/pods", "a").query("dryRun=All")), None);
    assert_eq!(rule(dry_run.set("/requestObject/spec", 1)).unwrap(), "dry-run");
}

#[test]
fn the_start_of_an_unprotected_write_folds() {
    let received = |verb, resource| {
        Event::new(verb, resource, "web").set("/stage", "RequestReceived").without("/responseStatus")
    };
    assert_eq!(rule(received("patch", "apps/deployments")).unwrap(), "write-received");
    assert_eq!(rule(received("update", "rbac.authorization.k8s.io/roles")), None);
    assert_eq!(rule(received("delete", "/pods")), None);
}

#[test]
fn the_control_planes_of_managed_clusters_are_machines_and_their_people_are_not() {
    for machine in
        ["eks:node-manager", "aksService", "system:gcp-controller-manager", "kube-apiserver-healthcheck"]
    {
        assert_eq!(rule(Event::read().by(machine)).unwrap(), "read");
    }
    for person in ["eks:support-engineer", "eks:anyone", "masterclient", "kubecfg"] {
        assert_eq!(rule(Event::read().by(person)), None);
    }
}

#[test]
fn a_delegated_review_folds_by_question_and_verdict() {
    let review = |user: &str, allowed: bool| {
        let review = Event::new("create", "authorization.k8s.io/subjectaccessreviews", "").code(201);
        review.set("/requestObject/spec/user", user).set("/responseObject/status/allowed", allowed)
    };
    let reviews =
        [review("a", true), review("b", true), review("a", true), review("a", false), review("b", true)];
    assert_eq!(untouched("", reviews), [0, 1, 3]);
    assert_eq!(
        rule(Event::new("create", "authentication.k8s.io/tokenreviews", "").code(201)).unwrap(),
        "delegated-review"
    );
}

#[test]
fn a_write_folds_only_with_proof_that_it_changed_nothing() {
    let write = |verb, versions| Event::write(verb, "example.com/widgets", json!({"spec": 1}), versions);
    assert_eq!(rule(write("patch", [7, 7])).unwrap(), "no-op-write");
    assert_eq!(rule(write("update", [7, 7]).without("/responseObject")).unwrap(), "no-op-write");
    assert_eq!(rule(write("patch", [7, 7]).without("/responseObject")), None);
    for unconditional in ["0", "00", ""] {
        let update = write("update", [7, 7]).without("/responseObject");
        assert_eq!(rule(update.set("/requestObject/metadata/resourceVersion", unconditional)), None);
    }
}

#[test]
fn a_b_a_all_pass_even_when_another_apiserver_logged_b() {
    let patch =
        |size: u8, version| Event::write("patch", "example.com/widgets", json!({"spec": size}), [0, version]);
    assert_eq!(untouched("", [patch(1, 5), patch(1, 5), patch(2, 6), patch(1, 7)]), [0, 2, 3]);
    assert_eq!(untouched("", [patch(1, 5), patch(1, 7)]), [0, 1]);
}

fn renewal(turn: usize, holder: &str) -> Event {
    let lease = json!({
        "metadata": {"managedFields": [{"manager": "controller", "time": time(turn as f64)}]},
        "spec": {"holderIdentity": holder, "renewTime": time(turn as f64)},
    });
    Event::write("update", "coordination.k8s.io/leases", lease, [turn + 8, turn + 9])
}

#[test]
fn lease_renewals_fold_until_the_holder_changes() {
    let holders = ["a", "a", "a", "b", "b"];
    assert_eq!(untouched("", holders.iter().enumerate().map(|(turn, holder)| renewal(turn, holder))), [0, 3]);
}

#[test]
fn a_lease_taken_back_after_a_takeover_passes() {
    let ours = Event::lease_renewal(5);
    let takeovers = [
        ours.clone().by("someone@example.com"),
        ours.clone().set("/sourceIPs/0", "10.9.9.9"),
        ours.clone().set("/verb", "patch"),
        ours.clone().set("/verb", "delete"),
        ours.clone().code(504),
        ours.clone().code(406),
        ours.clone().set("/folded", json!({"count": 1})),
        ours.clone().set("/annotations", "of the wrong type"),
        ours.clone().set("/requestObject", "x".repeat(3_000_000)),
    ];
    for takeover in takeovers {
        assert_eq!(
            untouched("", [ours.clone(), ours.clone(), takeover, ours.clone(), ours.clone()]),
            [0, 2, 3]
        );
    }
}

#[test]
fn a_lease_taken_back_after_a_takeover_on_another_apiserver_passes() {
    let renewals = |seconds: &[u32]| {
        let line = |(number, second): (usize, &u32)| {
            Event::lease_renewal(number + 1).line(number, f64::from(*second))
        };
        fold("", &seconds.iter().enumerate().map(line).collect::<Vec<_>>()).untouched()
    };
    assert_eq!(renewals(&[0, 2, 4, 6, 8, 25, 27, 29]), [0, 5]);
    assert_eq!(renewals(&[0, 2, 4, 6, 14, 16]), [0]);
    assert_eq!(renewals(&[0, 26, 52, 78, 130, 156, 295]), [0, 6]);
}

#[test]
fn a_refused_takeover_does_not_interrupt_the_holder() {
    let ours = Event::lease_renewal(5);
    let refused = ours.clone().by("system:node:other").code(409);
    assert_eq!(untouched("", [ours.clone(), refused, ours]), [0, 1]);
}

#[test]
fn a_leader_annotation_folds_by_the_json_inside_it() {
    let lock = |turn: usize, holder: &str| {
        let record =
            json!({"holderIdentity": holder, "renewTime": time(turn as f64), "leaderTransitions": 2})
                .to_string();
        let body = json!({"metadata": {"annotations": {"control-plane.alpha.kubernetes.io/leader": record}}});
        Event::write("update", "/endpoints", body, [turn + 1, turn + 2])
    };
    let with_data = lock(4, "b").set("/requestObject/subsets", json!([1]));
    assert_eq!(untouched("", [lock(0, "a"), lock(1, "a"), lock(2, "b"), lock(3, "b"), with_data]), [0, 2, 4]);
    let plain = |version| Event::write("update", "/configmaps", json!({"data": 1}), [version, version + 1]);
    assert_eq!(untouched("", [plain(1), plain(3)]), [0, 1]);
}

#[test]
fn node_status_folds_only_where_its_body_is_logged() {
    let status = |turn: usize, more: Value| {
        let conditions = json!([{"lastHeartbeatTime": time(turn as f64), "type": "DiskPressure"}, more]);
        Event::new("patch", "/nodes/status", "a")
            .by("system:node:a")
            .set("/requestObject/status/conditions", conditions)
    };
    let beat = |turn| status(turn, json!({"type": "Ready"}));
    assert_eq!(untouched("", [beat(0), beat(1), status(2, json!({"status": "True"})), beat(3)]), [0, 2, 3]);
    assert_eq!(rule(status(0, json!({})).without("/requestObject")), None);
}
