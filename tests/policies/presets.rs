//! Each preset, on events shaped like its controller's.

use serde_json::{Value, json};

use super::floods::{Flood, OPERATOR, answered, request, time, with_bodies, with_body};

#[track_caller]
fn assert_only_the_preset_folds(preset: &str, flood: &Flood) {
    flood.assert_passes("strict = true");
    flood.assert_folds(&format!("strict = true\npresets = [\"{preset}\"]"));
    flood.assert_folds(&format!("presets = [\"{preset}\"]"));
}

#[test]
fn forbidden_loops_folds_a_machines_403s_but_not_a_new_one_or_a_persons() {
    let flood = Flood::of(&[50, 100, 101, 150, 151], |turn| match turn {
        50 => answered(request(OPERATOR, "list", "/configmaps", ""), 403),
        100 | 101 => answered(request("eve@example.com", "list", "/pods", ""), 403),
        150 | 151 => answered(request(OPERATOR, "create", "/pods/exec", "web"), 403),
        _ => answered(request(OPERATOR, "list", if turn % 2 == 0 { "/pods" } else { "/secrets" }, ""), 403),
    });
    assert_only_the_preset_folds("forbidden-loops", &flood);
}

#[test]
fn secret_polling_folds_reads_but_not_writes_refusals_or_a_stolen_token() {
    let flood = Flood::of(&[50, 100, 101, 150, 151, 200, 201, 250], |turn| {
        let mut read = request(OPERATOR, "get", "/secrets", if turn == 50 { "other" } else { "database" });
        match turn {
            100 | 101 => read["verb"] = "update".into(),
            150 | 151 => read = answered(read, 403),
            200 | 201 => read["userAgent"] = "curl/8.5.0".into(),
            250 => read["sourceIPs"] = json!(["203.0.113.9"]),
            _ => {}
        }
        read
    });
    assert_only_the_preset_folds("secret-polling", &flood);
}

fn argo_cd_patch(turn: i64) -> Value {
    let user = "system:serviceaccount:openshift-gitops:openshift-gitops-argocd-application-controller";
    let sync = json!({"status": if turn == 100 { "OutOfSync" } else { "Synced" }, "revision": if turn < 200 { "a1" } else { "b2" }});
    let mut patch = json!({"status": {"reconciledAt": time(turn)}});
    if [100, 101, 200].contains(&turn) {
        patch["status"]["sync"] = sync.clone();
    }
    let application = json!({
        "metadata": {"generation": turn + 1},
        "spec": {"source": {"targetRevision": if turn < 250 { "main" } else { "next" }}},
        "status": {"reconciledAt": time(turn), "sync": sync, "health": {"status": "Healthy"}},
    });
    with_bodies(request(user, "patch", "argoproj.io/applications", "web"), patch, application, turn)
}

#[test]
fn argo_cd_folds_refreshes_but_not_a_sync_status_a_revision_or_a_spec() {
    assert_only_the_preset_folds("argo-cd", &Flood::of(&[100, 101, 200, 250], argo_cd_patch));
}

#[test]
fn argo_cds_refreshes_need_no_preset() {
    Flood::of(&[100, 101, 200, 250], argo_cd_patch).assert_folds("");
}

#[test]
fn argo_cd_leaves_patches_alone_whose_content_is_not_logged() {
    let user = "system:serviceaccount:argocd:argocd-application-controller";
    let flood = Flood::of(&[], |_| request(user, "patch", "argoproj.io/applications", "web"));
    flood.assert_passes("presets = [\"argo-cd\"]");
}

#[test]
fn flux_folds_progress_but_not_a_failure_the_recovery_or_a_revision() {
    let flood = Flood::of(&[103, 104, 200, 203], |turn| {
        let revision = if turn < 200 { "main@sha1:a1" } else { "main@sha1:b2" };
        let (status, reason, message) = match turn % 4 {
            3 if turn == 103 => ("False", "BuildFailed", "kustomize build failed".into()),
            3 => ("True", "ReconciliationSucceeded", format!("Applied revision: {revision}")),
            step => {
                let doing = ["Fetching manifests", "Building manifests", "Detecting drift"][step as usize];
                ("Unknown", "Progressing", format!("{doing} for revision {revision} with a timeout of 9m30s"))
            }
        };
        let conditions = json!([{"type": "Ready", "status": status, "reason": reason, "message": message, "lastTransitionTime": time(turn)}]);
        let history = json!([{"digest": revision, "lastReconciled": time(turn / 4), "totalReconciliations": 1 + turn / 4,
            "lastReconciledDuration": format!("{}ms", 200 + turn / 4)}]);
        let patch = json!({"metadata": {"resourceVersion": (999 + turn).to_string()}, "status": {"conditions": conditions}});
        let user = "system:serviceaccount:flux-system:kustomize-controller";
        let write = request(user, "patch", "kustomize.toolkit.fluxcd.io/kustomizations/status", "apps");
        with_bodies(write, patch, json!({"status": {"conditions": conditions, "history": history}}), turn)
    });
    assert_only_the_preset_folds("flux", &flood);
}

#[test]
fn cert_manager_folds_injections_that_change_nothing_but_not_a_new_bundle() {
    let flood = Flood::of(&[100, 200], |turn| {
        let (bundle, version) = [("b2xk", 1), ("bmV3", 2), ("b2xk", 3)][turn as usize / 100];
        let hooks =
            json!({"webhooks": [{"name": "check.example.com", "clientConfig": {"caBundle": bundle}}]});
        let user = "system:serviceaccount:cert-manager:main-cert-manager-cainjector";
        let apply =
            request(user, "patch", "admissionregistration.k8s.io/validatingwebhookconfigurations", "check");
        with_bodies(apply, hooks.clone(), hooks, version)
    });
    assert_only_the_preset_folds("cert-manager", &flood);
}

#[test]
fn cert_manager_folds_its_own_reads_of_secrets_but_not_a_namesakes() {
    let flood = Flood::of(&[100, 101], |turn| {
        let namespace = if turn == 100 || turn == 101 { "tenant" } else { "cert-manager" };
        request(&format!("system:serviceaccount:{namespace}:cert-manager"), "get", "/secrets", "issuer")
    });
    assert_only_the_preset_folds("cert-manager", &flood);
}

#[test]
fn keda_folds_polls_but_not_a_failing_trigger_or_its_recovery() {
    let flood = Flood::of(&[100, 150], |turn| {
        let mut patch = json!({"status": {"lastActiveTime": time(turn)}});
        match turn {
            100 => {
                patch["status"]["health"] = json!({"s0-kafka": {"numberOfFailures": 1, "status": "Failing"}})
            }
            101..150 => patch["status"]["health"] = json!({"s0-kafka": {"numberOfFailures": turn - 99}}),
            150 => {
                patch["status"]["health"] = json!({"s0-kafka": {"numberOfFailures": 0, "status": "Happy"}})
            }
            _ => {}
        }
        let user = "system:serviceaccount:scaling:keda-operator";
        with_body(request(user, "patch", "keda.sh/scaledobjects/status", "consumer"), patch)
    });
    assert_only_the_preset_folds("keda", &flood);
}

#[test]
fn cluster_autoscaler_folds_its_report_but_not_a_new_one_another_key_or_configmap() {
    let flood = Flood::of(&[50, 100, 200, 201], |turn| {
        let state = if turn == 50 { "Initializing" } else { "Running" };
        let name = if turn == 200 || turn == 201 { "priority-expander" } else { "cluster-autoscaler-status" };
        let mut map = json!({
            "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/last-updated": time(turn)}},
            "data": {"status": format!("time: {}\nautoscalerStatus: {state}\n", time(turn))},
        });
        if turn == 100 {
            map["data"]["extra"] = "planted".into();
        }
        let user = "system:serviceaccount:shop:main-aws-cluster-autoscaler";
        let mut update = with_bodies(request(user, "update", "/configmaps", name), map.clone(), map, turn);
        update["objectRef"]["resourceVersion"] = (999 + turn).to_string().into();
        update
    });
    assert_only_the_preset_folds("cluster-autoscaler", &flood);
}
