//! Where a log comes from decides its prices, what can be saved, and what is advised.

use serde_json::json;

use super::events::{OPERATOR, event, every, update, with};
use super::ladder::step;
use super::*;

/// An hour of writes that change nothing.
fn flood() -> Vec<Value> {
    every(12.0, 301, |at, _| update(at, [7, 7], json!("x".repeat(500))))
}

fn gb_a_month(report: &Value, bytes: &Value) -> f64 {
    bytes.as_f64().unwrap() / 1e9 * 30.0 * 86_400.0 / report["period"]["seconds"].as_f64().unwrap()
}

#[track_caller]
fn assert_dollars(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 0.011, "{found} is not {expected}");
}

fn azure_record(line: &str) -> Value {
    json!({"category": "kube-audit", "properties": {"log": line, "stream": "stdout"}})
}

#[test]
fn wrappers_folders_and_callers_show_the_source_and_a_flag_overrides_them() {
    let read = event(0.0, "get", "pods", "p");
    let by = |user| with(read.clone(), "/user/username", user).to_string().into_bytes();
    let in_stream =
        |name| json!({"events": [{"logStreamName": name, "message": read.to_string()}]}).to_string().into();
    let quoted = read.to_string().replace('"', "\"\"");
    let cells = json!([{"field": "@logStream", "value": "kube-apiserver-audit-0f"}, {"field": "@message", "value": read.to_string()}]);
    for (source, log) in [
        ("node", export("plain.jsonl")),
        ("node", in_stream("kube-apiserver-audit-server-1")),
        ("eks", export("filter-log-events.json")),
        ("eks", export("lambda-event.json")),
        ("eks", format!("@logStream,@message\nkube-apiserver-audit-0f,\"{quoted}\"\n").into()),
        ("eks", json!({"results": [cells]}).to_string().into()),
        ("eks", by("eks:node-manager")),
        ("aks", azure_record(&read.to_string()).to_string().into()),
        ("aks", by("aksService")),
        ("gke", gke::no_op(0.0, 0).to_string().into()),
    ] {
        let desk = Desk::new().with("log", &log);
        assert_eq!(desk.replay("log").report["source"], source, "{}", String::from_utf8_lossy(&log[..200]));
        assert_eq!(desk.replay("log --source node").report["source"], "node");
    }
    let desk = Desk::new().with("task/kube-apiserver-audit-0f3a/000000.gz", export("s3-export.gz"));
    assert_eq!(desk.replay("task").report["source"], "eks");
}

#[test]
fn on_a_managed_control_plane_only_a_fix_cuts_the_providers_bill() {
    let desk = Desk::new().with("log", log_of(flood()));
    for source in ["eks", "aks", "gke"] {
        let report = desk
            .replay(&format!("log --source {source} --ingest-price 100 --storage-price 0 --siem-price 10"))
            .report;
        let [before, after] = ["bytes_in", "bytes_out"].map(|key| gb_a_month(&report, &report[key]));
        assert_dollars(&report["cost"]["dollars_per_month_after"], 100.0 * before + 10.0 * after);
        assert_dollars(&report["savings"]["at_source"]["dollars_per_month"], 100.0 * before);
        assert_dollars(&report["savings"]["downstream"]["dollars_per_month"], 10.0 * (before - after));
        assert_dollars(&report["rules"][0]["dollars_saved_per_month"], 10.0 * (before - after));
        assert_dollars(&step(&report, "suggest")["store_dollars_per_month"], 100.0 * before);
        assert_dollars(&step(&report, "fix-callers")["dollars_per_month"], 0.0);
    }
    assert_eq!(desk.replay("log").report["savings"], Value::Null);
    insta::assert_snapshot!(desk.says("replay log --source eks --ingest-price 100 --siem-price 10", 0));
}

#[test]
fn no_advice_is_given_that_a_managed_control_plane_cannot_follow() {
    let scheduler =
        |at, _| with(event(at, "update", "leases", "lock"), "/user/username", "system:kube-scheduler");
    for (events, only_on_a_node) in [
        (flood(), "level Metadata"),
        (every(2.0, 100, scheduler), "retry period"),
        (every(0.2, 400, scheduler), "--leader-elect-retry-period"),
    ] {
        let desk = Desk::new().with("log", log_of(events));
        let said = |source| desk.says(&format!("replay log --json --source {source}"), 0);
        assert!(said("node").contains(only_on_a_node), "{only_on_a_node}");
        for said in ["eks", "aks", "gke"].map(said) {
            assert!(!said.contains(only_on_a_node) && !said.contains("audit-policy"), "{said}");
        }
    }
}

#[test]
fn google_bills_reads_and_not_writes() {
    let read = |at, _| {
        let entry = gke::entry(at, "get", "core/v1/namespaces/a/pods/p");
        with(entry, "/protoPayload/authenticationInfo/principalEmail", "system:serviceaccount:a:reader")
    };
    let entries = every(0.05, 500, read).into_iter().chain(every(0.05, 500, gke::no_op));
    let report = replay(log_of(entries)).report;
    let caller = |user| rows(&report, "callers").iter().find(|row| row["user"] == user).unwrap();
    let reader = caller("system:serviceaccount:a:reader");
    let dollars = gb_a_month(&report, &reader["bytes"]) / 1.073_741_824 * 0.50;
    assert!(dollars > 1.0);
    assert_dollars(&reader["dollars_per_month"], dollars);
    assert_dollars(&caller(OPERATOR)["dollars_per_month"], 0.0);
    assert_dollars(&report["cost"]["dollars_per_month_before"], dollars);
}

#[test]
fn ingest_has_tiers_and_storage_is_priced_on_compressed_bytes() {
    let desk = Desk::new().with("log", log_of(flood()));
    let priced = |flags: &str| {
        let report = desk.replay(&format!("log --ladder off {flags}")).report;
        (gb_a_month(&report, &report["bytes_in"]), report["cost"]["dollars_per_month_before"].clone())
    };
    let (gb, dollars) = priced("--ingest-price 1000,0.1GB:500,0.0002tb:$100 --storage-price 0");
    assert!(gb > 0.3);
    assert_dollars(&dollars, 100.0 + 50.0 + (gb - 0.2) * 100.0);
    assert_dollars(&priced("--ingest-price 0 --storage-price 1000").1, gb * 150.0);
    assert_dollars(&priced("--ingest-price 0 --storage-price 1000 --stored-share 50%").1, gb * 500.0);
    // Google's price of ingest covers the first month.
    assert_dollars(&priced("--source gke --retention-months 101").1, gb * 1.50 / 1.073_741_824);
    assert_eq!(
        desk.replay("log --source eks").report["prices"]["ingest_tiers"][1],
        json!({"from_gb": 1e4, "per_gb": 0.25})
    );
    for (price, cause) in
        [("0,50", "VOLUME:PRICE"), ("1,10:2", "GB or TB"), ("1,2TB:1,1TB:1", "larger volume")]
    {
        assert_mentions(&desk.says(&format!("replay log --ingest-price {price}"), 2), &[cause]);
    }
}

#[test]
fn an_event_that_was_cut_short_passes_and_counts_for_its_caller() {
    let whole = update(0.0, [7, 7], json!("é".repeat(9000)));
    let in_server_order = |at: f64| {
        let mut event = whole.clone();
        event.as_object_mut().unwrap().shift_remove("stageTimestamp");
        event["stageTimestamp"] = super::events::event(at, "get", "pods", "p")["stageTimestamp"].clone();
        event.to_string()
    };
    let cut = |at| {
        let line = in_server_order(at);
        line[..line.floor_char_boundary(16 * 1024)].to_owned()
    };
    let read = |at| with(event(at, "get", "pods", "p"), "/user/username", "aksService").to_string();
    let lines: Vec<String> =
        (0..60).flat_map(|n| [read(f64::from(n) * 3.0), cut(f64::from(n) * 3.0)]).collect();
    let records: Vec<Value> = lines.iter().map(|line| azure_record(line)).collect();
    let marked = lines
        .iter()
        .map(|line| if line.len() > 9000 { format!("{line}[Truncated...]") } else { line.clone() });
    for log in [log_of(&lines), log_of(&records), json!({"records": records}).to_string(), log_of(marked)] {
        let Replayed { report, out } = replay(log);
        assert_eq!(
            (&report["callers"][0]["user"], &report["callers"][0]["events"]),
            (&json!(OPERATOR), &json!(60))
        );
        assert_eq!(
            (&report["requests"][0]["verb"], &report["objects"][0]["name"]),
            (&json!("update"), &json!("shop/w"))
        );
        assert_eq!(
            (&report["cut_short"]["events"], &report["findings"][0]["kind"]),
            (&json!(60), &json!("no-op-writes"))
        );
        assert_eq!(
            crate::support::lines(&out).filter(|line| line.starts_with(cut(0.0).as_bytes())).count(),
            60
        );
    }
    assert_eq!(replay(azure_record(&cut(0.0)).to_string()).report["callers"][0]["user"], OPERATOR);
}

#[test]
fn bodies_that_aks_left_out_are_not_taken_for_equal() {
    let skipped = |at, n| {
        let write =
            with(update(at, [n + 1, n + 2], json!(n)), "/requestObject", "skipped-too-big-size-object");
        with(write, "/responseObject", "skipped-too-big-size-object")
    };
    let report = replay(log_of(every(3.0, 60, skipped))).report;
    assert_eq!((&report["findings"], &report["records_out"]), (&json!([]), &json!(60)));
}
