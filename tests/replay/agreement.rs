//! A report's figures agree: the same thing has one price, and no part costs more than its whole.

use std::collections::HashSet;

use super::ladder::step;
use super::*;
use crate::support::recordings::{Recording, shared};

/// Each figure is rounded by itself.
const CENT: f64 = 0.0101;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn sum(rows: &[Value], key: &str) -> f64 {
    rows.iter().map(|row| number(&row[key])).sum()
}

#[track_caller]
fn assert_same(what: &str, one: f64, other: f64, slack: f64) {
    assert!((one - other).abs() <= slack, "{what}: {one} is not {other}");
}

fn assert_parts_fit_their_wholes(report: &Value) {
    let cost = &report["cost"];
    let whole =
        cost["dollars_per_month_unfolded"].as_f64().unwrap_or(number(&cost["dollars_per_month_before"]));
    let clusters = rows(report, "clusters").len() as f64;
    let bytes = report["unfolded"]["bytes"].as_f64().unwrap_or(number(&report["bytes_in"]));
    for table in ["callers", "requests", "objects", "user_agents", "causes"] {
        let (rows, slack) = (rows(report, table), CENT * clusters * rows(report, table).len() as f64);
        assert!(sum(rows, "bytes") <= bytes && sum(rows, "dollars_per_month") <= whole + slack, "{table}");
    }
    assert_same("callers", sum(rows(report, "callers"), "bytes"), bytes, 0.0);
    for cause in rows(report, "causes") {
        let findings = cause["findings"].as_array().unwrap().iter();
        let findings: Vec<&Value> =
            findings.map(|at| &report["findings"][at.as_u64().unwrap() as usize]).collect();
        let is_involved = |caller: &&Value| {
            let name = caller["user"].as_str().unwrap();
            findings.iter().any(|it| {
                it["user"] == name || it["user"] == "system:node:*" && name.starts_with("system:node:")
            })
        };
        let callers: Vec<Value> = rows(report, "callers").iter().filter(is_involved).cloned().collect();
        assert!(number(&cause["bytes"]) <= sum(&callers, "bytes"), "{cause}");
    }
    let floor = &report["floor"];
    assert!(number(&floor["bytes"]) <= number(&report["bytes_out"]), "{floor}");
}

fn assert_one_price_for_each_thing(report: &Value) {
    let (cost, fold, clusters) = (&report["cost"], step(report, "fold"), rows(report, "clusters"));
    let whole = number(&cost["dollars_per_month_before"]);
    assert_same("clusters", sum(clusters, "dollars_per_month"), whole, 1e-6);
    assert_eq!(cost["dollars_per_month_after"], fold["dollars_per_month"]);
    assert_same(
        "folding",
        sum(clusters, "dollars_saved_per_month"),
        number(&fold["dollars_saved_per_month"]),
        1e-6,
    );
    let mut before = whole;
    for rung in rows(report, "ladder") {
        let [after, saved] = ["dollars_per_month", "dollars_saved_per_month"].map(|key| number(&rung[key]));
        assert_same("a rung", before - after, saved, 1e-6);
        before = after;
    }
    let alone = step(report, "fix-alone");
    if !alone.is_null() && report["unfolded"].is_null() {
        let worst = &report["causes"][0]["severity"];
        let causes: Vec<Value> =
            rows(report, "causes").iter().filter(|it| it["severity"] == *worst).cloned().collect();
        let (saved, slack) =
            (number(&alone["dollars_saved_per_month"]), CENT * (causes.len() * clusters.len()) as f64);
        assert_same("a fix", saved, sum(&causes, "dollars_per_month"), slack);
        assert!(
            step(report, "fix-callers")["dollars_saved_per_month"].as_f64().unwrap_or(0.0) <= saved + slack
        );
    }
    if report["savings"].is_object() {
        assert_eq!(report["savings"]["downstream"]["dollars_per_month"], fold["dollars_saved_per_month"]);
    }
    let advice = &report["advice"];
    if let Some(name) = advice["step"].as_str() {
        assert_eq!(advice["dollars_saved_per_month"], step(report, name)["dollars_saved_per_month"]);
        let is_open = |rung: &&Value| {
            rung["step"] != "drop-leases" && (rung["step"] != "fold" || step(report, "lambda").is_null())
        };
        for rung in rows(report, "ladder").iter().chain(rows(report, "alternatives")).filter(is_open) {
            assert!(
                number(&rung["dollars_saved_per_month"]) <= number(&advice["dollars_saved_per_month"]),
                "{rung}"
            );
        }
    }
}

pub fn assert_agreement(report: &Value) {
    assert_parts_fit_their_wholes(report);
    assert_one_price_for_each_thing(report);
}

/// Every sum of dollars in the JSON, as a page writes it.
fn dollars_in(value: &Value, key: &str, found: &mut HashSet<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, value)| dollars_in(value, key, found)),
        Value::Array(items) => items.iter().for_each(|item| dollars_in(item, key, found)),
        Value::Number(_) if key.contains("dollars") || key.contains("per_gb") => {
            let dollars = number(value).abs();
            found.extend([format!("{dollars:.2}"), format!("{}", dollars.round())]);
        }
        _ => {}
    }
}

/// Returns the filtered log.
fn check(desk: &Desk, arguments: &str) -> Vec<u8> {
    let Replayed { report, out } = desk.replay(&format!("{arguments} --html page"));
    assert_agreement(&report);
    let mut figures = HashSet::new();
    dollars_in(&report, "", &mut figures);
    // The log as it is has no row in the JSON's ladder, so its two bills come from the first row's.
    let store = number(&step(&report, "fold")["store_dollars_per_month"]);
    let siem = number(&report["cost"]["dollars_per_month_before"]) - store;
    for cents in [-0.01, 0.0, 0.01] {
        dollars_in(&(siem + cents).into(), "dollars", &mut figures);
    }
    let page = String::from_utf8(desk.read("page")).unwrap();
    // Many user agents end in `$Format`.
    for after in page.split('$').skip(1).filter(|after| after.starts_with(|it: char| it.is_ascii_digit())) {
        let end = after.find(|it: char| !it.is_ascii_digit() && !".,".contains(it)).unwrap();
        let dollars = after[..end].trim_end_matches(['.', ',']).replace(',', "");
        assert!(figures.contains(&dollars), "{arguments}: the page has ${dollars}, and the JSON does not");
    }
    out
}

fn check_recording(path: &Path) {
    let desk = Desk::new().with("log", fs::read(path).unwrap());
    let folded = check(&desk, "log");
    check(&desk.with("folded", folded), "folded --ladder off");
}

#[test]
#[ignore = "needs time"]
fn on_every_recording_and_its_folded_log() {
    let files = fs::read_dir(repository("recordings")).unwrap().map(|entry| entry.unwrap().path());
    let logs: Vec<PathBuf> = files.filter(|path| path.to_string_lossy().ends_with(".jsonl.zst")).collect();
    assert!(logs.len() >= 6, "{logs:?}");
    std::thread::scope(|scope| logs.iter().for_each(|path| _ = scope.spawn(|| check_recording(path))));
}

#[test]
#[ignore = "needs time"]
fn with_two_bills() {
    for recording in [Recording::steady(), Recording::live_eks()] {
        check(&Desk::new().with("log", fs::read(recording.path).unwrap()), "log --source eks --siem-price 3");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn on_real_operators() {
    for name in ["ops-eks.a", "ops-eks.b", "ops-full.a", "ops-full.b"] {
        check_recording(&shared(&format!("recordings/{name}.jsonl.zst")).expect("../shared is missing"));
    }
}
