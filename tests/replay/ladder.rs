//! Each rung of the ladder is what its command really gives.

use serde_json::json;

use super::events::{event, every, update};
use super::*;
use crate::support::events::time;
use crate::support::recordings::Recording;

pub fn step<'r>(report: &'r Value, name: &str) -> &'r Value {
    let mut all = rows(report, "ladder").iter().chain(rows(report, "alternatives"));
    all.find(|rung| rung["step"] == name).unwrap_or(&Value::Null)
}

/// A loop that needs a rule, real changes to a large object, and reads at two stages.
fn mixed_log() -> String {
    let round = |at: f64, n: u32| {
        let mut stamp = event(at, "patch", "widgets", "stamped");
        stamp["level"] = "Request".into();
        stamp["requestObject"] = json!({"metadata": {"annotations": {"synced": time(at)}}});
        let mut change = update(
            at + 0.1,
            [n + 1, n + 2],
            json!({"n": format!("v{}", n * n % 97 + n), "text": "x".repeat(900)}),
        );
        change["user"]["username"] = "system:serviceaccount:shop:builder".into();
        let mut received = event(at + 0.2, "get", "pods", &format!("p{n}"));
        received["stage"] = "RequestReceived".into();
        received.as_object_mut().unwrap().remove("responseStatus");
        json!([stamp, change, received, event(at + 0.2, "get", "pods", &format!("p{n}"))])
    };
    log_of(every(3.0, 60, round).iter().flat_map(|round| round.as_array().unwrap()))
}

#[test]
fn each_rung_is_what_its_command_gives() {
    let desk = Desk::new().with("log", mixed_log());
    let report = desk.replay("log --ingest-price 1000").report;
    let steps: Vec<&Value> = rows(&report, "ladder").iter().map(|rung| &rung["step"]).collect();
    assert_eq!(steps, ["fold", "suggest", "compact", "audit-policy", "fix-callers"]);
    assert_eq!(step(&report, "fold")["bytes"], report["bytes_out"]);

    let suggested = desk.says("suggest log", 0);
    let desk =
        desk.with("compact.toml", format!("compact = true\n{suggested}")).with("suggested.toml", suggested);
    let stricter = desk.says("suggest log --policy compact.toml --audit-policy", 0);
    let desk = desk.with("stricter.yaml", stricter);
    for (name, flags) in [
        ("suggest", "--policy suggested.toml"),
        ("compact", "--policy compact.toml"),
        ("audit-policy", "--policy compact.toml --audit-policy stricter.yaml"),
    ] {
        let alone = desk.replay(&format!("log --ladder off {flags}")).report;
        assert_eq!(step(&report, name)["bytes"], alone["bytes_out"], "{name}");
    }

    let mut before = report["cost"]["dollars_per_month_before"].as_f64().unwrap();
    for rung in rows(&report, "ladder") {
        let [after, saved] =
            ["dollars_per_month", "dollars_saved_per_month"].map(|key| rung[key].as_f64().unwrap());
        assert!((before - after - saved).abs() < 0.011 && after <= before, "{rung}");
        assert!(rung["gives_up"] != "" && rung["is_estimate"] == false, "{rung}");
        before = after;
    }
}

#[test]
fn no_rung_leaves_more_than_the_one_below() {
    let desk = Desk::new().with("log", fs::read(Recording::named("operators").path).unwrap());
    let report = desk.replay("log").report;
    let bytes: Vec<u64> =
        rows(&report, "ladder").iter().map(|rung| rung["bytes"].as_u64().unwrap()).collect();
    assert!(bytes.len() >= 4 && bytes.iter().rev().is_sorted(), "{bytes:?}");
}

#[test]
fn standard_input_gives_the_same_ladder() {
    let desk = Desk::new().with("log", mixed_log());
    let piped = desk.command("replay - --json").write_stdin(mixed_log()).unwrap().stdout;
    assert_eq!(
        serde_json::from_slice::<Value>(&piped).unwrap()["ladder"],
        desk.replay("log").report["ladder"]
    );
}

#[test]
fn dropping_leases_is_shown_with_what_it_hides() {
    let desk = Desk::new().with("steady", fs::read(Recording::steady().path).unwrap());
    let report = desk.replay("steady --ladder off").report;
    let dropped = step(&report, "drop-leases");
    assert_eq!(format!("{:.1}", dropped["times_smaller"].as_f64().unwrap()), "5.5");
    // Its needles have a takeover, two changes of leader and a write from a new address.
    assert!(dropped["takeovers"].as_u64().unwrap() >= 4, "{dropped}");
    assert!(dropped["protected_events"].as_u64().unwrap() >= 6, "{dropped}");

    let renewals = replay(log_of(every(2.0, 50, |at, _| event(at, "update", "leases", "lock")))).report;
    assert_eq!(step(&renewals, "drop-leases")["takeovers"], 0);
}

#[test]
fn the_lambda_route_folds_each_buffer_by_itself() {
    let desk = Desk::new().with("log", log_of(every(1.0, 240, |at, _| event(at, "get", "pods", "p"))));
    let records =
        |flags: &str| step(&desk.replay(&format!("log {flags}")).report, "lambda")["records"].clone();
    assert_eq!(records(""), Value::Null);
    assert_eq!(records("--source eks"), 2);
    assert_eq!(records("--lambda-buffer 60s"), 8);
    assert_eq!(records("--lambda-buffer 1MB,2m"), 4);
    assert_eq!(records("--lambda-buffer 0s"), 240);
    assert_mentions(&desk.says("replay log --lambda-buffer 5MB", 2), &["0.2 to 3 MB"]);
    assert_mentions(&desk.says("replay log --lambda-buffer 60", 2), &["such as 1MB,60s"]);

    let large = log_of(every(1.0, 30, |at, _| update(at, [7, 7], json!("x".repeat(100_000)))));
    let report = Desk::new().with("log", large).replay("log --lambda-buffer 256KB").report;
    assert_eq!(step(&report, "lambda")["records"], 8);
}

#[test]
#[ignore = "needs time"]
fn the_upper_rungs_of_a_large_log_are_estimates() {
    let text = json!("x".repeat(500_000));
    let mut log = zstd::Encoder::new(Vec::new(), 1).unwrap();
    let line = update(0.0, [7, 7], json!("TEXT")).to_string().replace("\"TEXT\"", &text.to_string()) + "\n";
    for second in 0..270 {
        let at = format!("08:{:02}:{:02}.", second / 60, second % 60);
        std::io::Write::write_all(&mut log, line.replace("08:00:00.", &at).as_bytes()).unwrap();
    }
    let desk = Desk::new().with("log", log.finish().unwrap());
    let report = desk.replay("log --source aks").report;
    assert_eq!(
        (&step(&report, "fold")["is_estimate"], &step(&report, "suggest")["is_estimate"]),
        (&json!(false), &json!(true))
    );
    assert_eq!(step(&report, "suggest")["bytes"], report["bytes_out"]);
}

#[test]
#[ignore = "needs time"]
fn the_upper_rungs_of_a_log_with_many_callers_are_estimates() {
    let read = event(0.0, "get", "pods", "web").to_string();
    let log: String = (0..20_100)
        .map(|caller| read.replace("serviceaccount:", &format!("serviceaccount:{caller}")) + "\n")
        .collect();
    let output =
        crate::support::auditfold().args(["replay", "-", "--json"]).write_stdin(log).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(step(&report, "suggest")["is_estimate"], true);
}
