//! Four publicly reported floods, each with a real change planted in it.

use serde_json::json;

use super::hosts::{fold, folding_rule, untouched};
use crate::support::events::{Event, log, time};

#[test]
fn crossplane_reapplies_unchanged_crds() {
    let crd = |default: &str, versions| {
        let schema: serde_json::Map<_, _> =
            (0..200).map(|field| (format!("field{field}"), json!({"type": "string"}))).collect();
        let body = json!({"spec": {"properties": schema, "default": default}});
        Event::write("update", "apiextensions.k8s.io/customresourcedefinitions", body, versions)
    };
    let reconcile = |crd: Event| [crd.clone().query("dryRun=All"), crd];
    let before = (0..100).flat_map(|_| reconcile(crd("Delete", [5, 5])));
    let after = (0..100).flat_map(|_| reconcile(crd("Orphan", [6, 6])));
    let folded = fold("", &log(before.chain([crd("Orphan", [5, 6])]).chain(after), 3.0));
    assert_eq!(folded.untouched(), [0, 1, 200, 201, 202]);
    assert!(folded.ratio() > 50.0, "{}", folded.ratio());
}

#[test]
fn fleet_agent_reopens_its_watches() {
    let watch = |resource: &str, turn: usize| {
        let query = format!(
            "allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}&watch=true",
            990 + turn,
            300 + turn % 300
        );
        let event = Event::new("watch", resource, "")
            .query(&query)
            .by("system:serviceaccount:cattle-fleet-system:fleet-agent");
        [event.clone().set("/stage", "ResponseStarted"), event]
    };
    let flood = (0..200).flat_map(|turn| watch(["/pods", "apps/deployments"][turn % 2], turn));
    let folded = fold("", &log(flood.chain(watch("/secrets", 200)), 0.1));
    assert_eq!(folded.untouched(), [0, 1, 2, 3, 400, 401]);
    assert_eq!(folded.lines.len(), 10);
}

#[test]
fn rke2_renews_its_locks_as_system_admin() {
    let lock = |resource, name| {
        let event = Event::new("update", resource, name)
            .by("system:admin")
            .set("/objectRef/namespace", "kube-system");
        event.set("/sourceIPs", json!(["127.0.0.1"])).set("/userAgent", "deploy@cp-1/v1.24.13+rke2r1")
    };
    let renewals = (0..100).map(|turn| {
        lock(["/configmaps", "coordination.k8s.io/leases"][turn % 2], "rke2")
            .set("/objectRef/resourceVersion", (turn + 1).to_string())
    });
    assert_eq!(fold("", &log(renewals, 1.0)).weights(), [1, 1, 49, 49]);

    let renewal = lock("/configmaps", "rke2");
    assert_eq!(folding_rule("strict = true", &renewal), None);
    assert_eq!(folding_rule("", &lock("/configmaps", "cluster-dns")), None);
    assert_eq!(folding_rule("", &renewal.clone().set("/sourceIPs", json!(["10.0.0.4"]))), None);
    assert_eq!(folding_rule("", &renewal.set("/userAgent", "kubectl/v1.34.3")), None);
}

#[test]
fn kyverno_cycles_update_requests_set_off_by_olm() {
    let request = |turn: usize, state: &str| {
        let body = json!({
            "metadata": {"annotations": {"generate.kyverno.io/updation-time": time(turn as f64)}, "managedFields": [{"time": time(turn as f64)}]},
            "status": {"state": state},
        });
        Event::write("update", "kyverno.io/updaterequests/status", body, [turn + 1, turn + 2])
            .by("system:serviceaccount:kyverno:kyverno")
            .in_namespace("kyverno")
    };
    let namespace = Event::write("update", "/namespaces", json!({"metadata": {"name": "tenant"}}), [3, 3]);
    let cycle = |turn: usize| {
        [
            namespace.clone(),
            request(3 * turn, "Pending"),
            request(3 * turn + 1, "Completed").code(409),
            request(3 * turn + 2, "Completed"),
        ]
    };
    let input = log((0..50).flat_map(cycle).chain([request(150, "Failed")]), 1.0);
    assert_eq!(fold("", &input).untouched(), [0, 1, 2, 3, 200]);
    assert_eq!(fold("strict = true", &input).untouched().len(), 152);
    let namesake =
        request(0, "Pending").by("system:serviceaccount:tenant:kyverno").set("/responseObject", json!(null));
    assert_eq!(
        untouched(
            "",
            ["1", "2"]
                .map(|version| namesake.clone().set("/requestObject/metadata/resourceVersion", version))
        ),
        [0, 1]
    );
}

#[test]
fn rancher_renews_a_configmap_lock_whose_body_is_not_logged() {
    let lock = Event::new("update", "/configmaps", "fleet-agent-lock")
        .by("system:serviceaccount:cattle-fleet-system:fleet-agent");
    assert_eq!(folding_rule("", &lock).unwrap(), "rancher-lock");
    assert_eq!(folding_rule("strict = true", &lock), None);
    assert_eq!(folding_rule("", &lock.clone().by("system:serviceaccount:cattle-tenant:fleet-agent")), None);
    assert_eq!(folding_rule("", &lock.set("/objectRef/name", "fleet-agent")), None);
}
