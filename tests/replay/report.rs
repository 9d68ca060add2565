//! The figures and tables of the report.

use serde_json::json;

use super::events::{OPERATOR, event, every, update, with};
use super::*;
use crate::support::recordings::Recording;

fn reads(interval: f64, count: u32) -> Vec<Value> {
    every(interval, count, |at, _| event(at, "get", "pods", "p"))
}

#[test]
#[ignore = "needs time"]
fn a_filtered_log_gives_the_tables_of_its_raw_log() {
    let desk = Desk::new().with("storm", fs::read(Recording::storm().path).unwrap());
    let raw = desk.replay("storm --ladder off");
    let filtered = replay(&raw.out).report;
    for table in ["callers", "requests", "objects", "period"] {
        assert_eq!(filtered[table], raw.report[table], "{table}");
    }
    assert_eq!(
        filtered["unfolded"],
        json!({"events": raw.report["events_in"], "bytes": raw.report["bytes_in"]})
    );
    desk.says("verify storm replayed", 0);
}

#[test]
fn the_tables_add_up_to_the_totals_with_most_bytes_first() {
    let report = replay(export("plain.jsonl")).report;
    let column = |table, key| {
        rows(&report, table).iter().map(|row: &Value| row[key as &str].as_u64().unwrap()).collect::<Vec<_>>()
    };
    for (table, key, total) in [
        ("callers", "events", "events_in"),
        ("callers", "bytes", "bytes_in"),
        ("requests", "bytes", "bytes_in"),
        ("objects", "bytes", "bytes_in"),
        ("timeline", "bytes_in", "bytes_in"),
        ("timeline", "bytes_out", "bytes_out"),
        ("callers_after", "bytes", "bytes_out"),
        ("reasons", "records", "records_out"),
        ("reasons", "bytes", "bytes_out"),
    ] {
        assert_eq!(report[total], column(table, key).iter().sum::<u64>(), "{table}.{key}");
    }
    assert_eq!(report["records_out"], 120 - column("rules", "dropped_events").iter().sum::<u64>());
    assert!(column("callers", "bytes").iter().rev().is_sorted());
}

#[test]
fn dollars_follow_the_prices_and_the_length_of_the_log() {
    let desk = Desk::new().with("log", log_of(reads(6.0, 601)));
    let report =
        desk.replay("log --ingest-price 100 --storage-price 10 --retention-months 3 --siem-price $70").report;
    assert_eq!(report["period"]["seconds"], 3600.0);
    for (bytes, dollars) in
        [("bytes_in", "dollars_per_month_before"), ("bytes_out", "dollars_per_month_after")]
    {
        let expected =
            report[bytes].as_f64().unwrap() / 1e9 * (100.0 + 10.0 * 3.0 * 0.15 + 70.0) * 24.0 * 30.0;
        assert!((report["cost"][dollars].as_f64().unwrap() - expected).abs() < 0.006, "{dollars}");
    }
    desk.says("replay log --siem-price=-1", 2);
}

#[test]
fn holes_and_wild_times_do_not_stretch_the_projection() {
    let mut events = reads(1.0, 101);
    events.extend(every(1.0, 101, |at, _| event(at + 86_400.0, "get", "pods", "p")));
    events.insert(50, event(-1e9, "get", "pods", "p"));
    assert_eq!(replay(log_of(events)).report["period"]["seconds"], 200.0);
}

#[test]
fn a_single_moment_is_not_projected_to_a_month() {
    let desk = Desk::new().with("log", log_of(reads(1.0, 1)));
    assert_eq!(desk.replay("log").report["cost"]["dollars_per_month_before"], Value::Null);
    assert_mentions(&desk.says("replay log --html page", 0), &["cannot be projected"]);
}

#[test]
fn text_from_the_log_cannot_steer_a_terminal() {
    let name = format!("{OPERATOR}\x1b]0;title\x07\u{9b}2J\u{202e}\nFindings");
    let refused = |at, _| {
        let refused = with(event(at, &name, &name, &name), "/responseStatus/code", 403);
        with(refused, "/user/username", &*name)
    };
    let desk = Desk::new().with("log", log_of(every(1.0, 99, refused))).with("text", &name).with("none", "");
    for (arguments, code) in
        [("replay log --details", 0), ("replay log --json", 0), ("replay text", 2), ("verify log none", 1)]
    {
        let said = desk.says(arguments, code);
        assert!(
            said.contains("]0;title") && !said.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{said}"
        );
    }
    assert_eq!(desk.replay("log").report["callers"][0]["user"], name);
}

#[test]
fn a_controllers_log_replays_with_its_preset() {
    let line = |second| format!("2023/03/17 18:36:{second:02} [INFO] waiting for the cluster");
    let desk = Desk::new().with("log", log_of((0..=30).map(line))).with("p.toml", "presets = ['log-lines']");
    let Replayed { report, out } = desk.replay("log --policy p.toml");
    assert_eq!((&report["records_out"], &report["period"]["seconds"]), (&json!(2), &json!(30.0)));
    assert_eq!(report["messages"][0]["events"], 31);
    assert_eq!(
        desk.with("filtered", out).replay("filtered --policy p.toml").report["messages"],
        report["messages"]
    );
}

#[test]
fn a_log_whose_times_have_no_year_has_a_period_and_a_cost() {
    let klog = |second| format!("I0317 18:36:{second:02}.000000       1 sync.go:42] waiting for the cluster");
    let desk = Desk::new().with("log", log_of((0..=30).map(klog))).with("p.toml", "presets = ['log-lines']");
    let Replayed { report, out } = desk.replay("log --policy p.toml --ingest-price 1000");
    assert_eq!(
        (&report["period"]["first"], &report["period"]["seconds"]),
        (&json!("--03-17T18:36:00.000000"), &json!(30.0))
    );
    assert!(report["cost"]["dollars_per_month_before"].as_f64().unwrap() > 100.0);
    assert_mentions(
        &desk.says("replay log --policy p.toml", 0),
        &["One message makes 100.0%", "from 03-17 18:36:00"],
    );
    assert_eq!(
        desk.with("filtered", out).replay("filtered --policy p.toml").report["period"],
        report["period"]
    );
}

#[test]
fn a_preset_that_is_set_is_not_advised() {
    let desk = Desk::new().with("log", "{\"level\":\"info\"}\n").with("p.toml", "presets = ['log-lines']");
    assert_mentions(&desk.says("replay log", 2), &["need presets"]);
    let said = desk.says("replay log --policy p.toml", 2);
    assert!(said.contains("starts with a time") && !said.contains("presets ="), "{said}");
}

#[test]
fn the_timeline_of_a_folded_log_shows_a_silence_inside_a_count() {
    let mut record = event(299.0, "get", "pods", "p");
    let [first, last] = [0.0, 299.0].map(|at| event(at, "get", "pods", "p")["stageTimestamp"].clone());
    record["folded"] =
        json!({"count": 180, "bytes": 180_000, "first": first, "last": last, "minutes": "60,60,0,0,60"});
    let bytes_by_minute = |record: &Value| {
        let report = replay(log_of([record])).report;
        let bytes =
            |columns: &[Value]| columns.iter().map(|it| it["bytes_in"].as_u64().unwrap()).sum::<u64>();
        rows(&report, "timeline").chunks(12).map(|minute| (bytes(minute) + 5000) / 10_000).collect::<Vec<_>>()
    };
    assert_eq!(bytes_by_minute(&record), [6, 6, 0, 0, 6]);
    // Minutes that do not add up are not believed.
    record["folded"]["minutes"] = "1,0,0,0,1".into();
    assert!(!bytes_by_minute(&record).contains(&0));
}

#[test]
fn the_floor_is_the_changes_and_the_protected_events() {
    let changes = every(3.0, 10, |at, n| update(at + 300.0, [n + 1, n + 2], json!(n)));
    let no_ops = every(3.0, 10, |at, _| update(at + 400.0, [11, 11], json!(9)));
    let secrets =
        every(3.0, 5, |at, _| with(event(at + 500.0, "get", "secrets", "s"), "/user/username", "bob"));
    let bytes = |events: &[Value]| events.iter().map(|event| event.to_string().len()).sum::<usize>();
    let desk = Desk::new().with("log", log_of([&reads(1.0, 200)[..], &changes, &no_ops, &secrets].concat()));
    let floor = &desk.replay("log").report["floor"];
    assert_eq!(floor["changes"], json!({"events": 10, "bytes": bytes(&changes)}));
    assert_eq!(floor["protected"], json!({"events": 5, "bytes": bytes(&secrets)}));
    assert_eq!(floor["bytes"], bytes(&changes) + bytes(&secrets));
    assert_mentions(&desk.says("replay log --html page", 0), &["The floor is"]);
    assert_mentions(&String::from_utf8(desk.read("page")).unwrap(), &["The floor is"]);
}
