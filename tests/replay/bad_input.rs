//! Bad lines pass and are located. Bad files stop the replay before any output.

use serde_json::json;

use super::events::{event, every};
use super::*;
use crate::support::events::file;
use crate::support::hostile::Ordeal;
use crate::support::lines;

#[test]
fn a_line_that_is_no_event_passes_byte_for_byte_and_is_located() {
    let good = event(0.0, "get", "pods", "p").to_string();
    let bad: Vec<Vec<u8>> = vec![
        b"{".into(),
        b"plain text, with a message".into(),
        good[..200].into(),
        good[..good.find("\"user\":").unwrap() + 7].into(),
        good.replace("\"verb\":", "\"verb\":\"delete\",\"verb\":").into(),
        good.bytes().map(|byte| if byte == b'7' { 0xff } else { byte }).collect(),
        format!("{good} and more").into(),
        format!("{}{good}", &good[..99]).into(),
        "[".repeat(100_000).into(),
        format!("{}1{}", "{\"a\":".repeat(9000), "}".repeat(9000)).into(),
        b"[1, 2]".into(),
        br#"  {"log":"text\n","items":[{"a":1}]} "#.into(),
        b"\0\0\0\r".into(),
        vec![b'x'; 3 << 20],
    ];
    let mut log = Vec::new();
    for (at, line) in bad.iter().enumerate() {
        log.extend(
            [event(at as f64, "get", "pods", "p").to_string().as_bytes(), b"\n", line, b"\n"].concat(),
        );
    }
    let desk = Desk::new().with("log", &log);
    let Replayed { report, out } = desk.replay("log");
    assert_eq!(report["events_in"], 2 * bad.len());
    assert_eq!(report["records_out"], bad.len() + 2);
    assert!(lines(&out).skip(1).take(bad.len()).eq(bad.iter().map(Vec::as_slice)));
    assert_eq!(
        report["unreadable"]["places"],
        Value::from_iter((1..=bad.len()).map(|n| format!("log:{}", 2 * n)))
    );
    assert_mentions(&desk.says("replay log", 0), &["14 unreadable lines", "log:2, log:4"]);
    desk.says("verify log replayed", 0);
}

#[test]
fn hostile_lines_pass_byte_for_byte_on_both_hosts() {
    // An export's blank lines and byte order marks are layout, and its lists and joined events are taken apart.
    let is_a_line = |line: &[u8]| {
        let events = memchr::memmem::find_iter(line, b"\"auditID\"").count();
        !line.trim_ascii().is_empty()
            && !line.starts_with("\u{feff}".as_bytes())
            && events <= usize::from(line[0] == b'{')
    };
    let ordeal = Ordeal::of(is_a_line);
    let desk = Desk::new().with("log", file(&ordeal.input));
    for host in ["component", "fluent-bit"] {
        let out = desk.replay(&format!("log --host {host}")).out;
        // The wild times make it sort the log.
        let mut records: Vec<&[u8]> = lines(&out).collect();
        let place_of = |record: &[u8]| ordeal.input.iter().position(|line| line == record);
        records.sort_by_cached_key(|record| place_of(record).unwrap_or(usize::MAX));
        ordeal.assert_survived(&file(&records));
    }
}

#[test]
fn a_line_that_never_ends_is_refused_with_its_place() {
    let endless = std::io::Read::take(std::io::repeat(b'x'), 300 << 20);
    let desk = Desk::new().with("log", zstd::encode_all(endless, 1).unwrap());
    assert_mentions(&desk.says("replay log", 2), &["log:1: the line is over 256 MB long"]);
}

#[test]
fn an_odd_line_is_not_taken_for_a_tables_header() {
    let report = replay(format!("time,message\n{}", export_text("plain.jsonl"))).report;
    assert_eq!((&report["events_in"], &report["unreadable"]["places"]), (&json!(121), &json!(["log:1"])));
}

#[test]
fn a_file_that_cannot_be_used_is_refused_with_the_cause() {
    let plain = export("plain.jsonl");
    let half = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let cases: [(Vec<u8>, &str); 13] = [
        (
            export_text("webhook-eventlist.json").replace("}]}", "},]}").into(),
            "input:1: the JSON export is broken",
        ),
        (Vec::new(), "empty"),
        (br#"{"events": [], "searchedLogStreams": []}"#.into(), "an export of nothing"),
        (b"@timestamp,@message\n".into(), "an export of nothing"),
        (b"@timestamp,verb\n2026-12-25 05:49:55.425,get\n".into(), "lacks the @message field"),
        (b"I1225 05:49:55 starting\n".into(), "log-lines"),
        (b"\x7fELF\x02\x01\x01\0\0\0".into(), "binary"),
        (b"PK\x03\x04....".into(), "zip"),
        (half(gzip(&plain)), "gzip archive is cut off"),
        (half(zstd::encode_all(&plain[..], 1).unwrap()), "zstd archive is cut off"),
        (half(export("insights-console.json")), "export is cut off"),
        (half(export("webhook-eventlist.json")), "export is cut off"),
        (
            export_text("filter-log-events.json").replacen("},\n", "}\n", 1).into(),
            "input:9: the JSON export is broken",
        ),
    ];
    for (content, cause) in cases {
        let desk = Desk::new().with("input", content).with("out", "as before");
        assert_mentions(&desk.says("replay input --out out", 2), &["input", cause]);
        assert_eq!(desk.read("out"), b"as before");
    }
}

#[test]
fn an_export_in_a_windows_code_page_is_refused_with_the_line() {
    let azure =
        "AuditId,Verb,Stage,UserAgent\na,get,ResponseComplete,kubectl\nb,get,ResponseComplete,kube-x\n";
    let large = format!(
        "[\n{}\"kube-x\"]",
        format!("{},\n", event(0.0, "get", "pods", &"p".repeat(1 << 20))).repeat(17)
    );
    let exports =
        ["insights-console.csv", "filter-log-events.json", "webhook-eventlist.json"].map(export_text);
    for text in exports.into_iter().chain([azure.into(), large]) {
        let at = text.rfind("kube-").unwrap();
        let line = 1 + text[..at].matches('\n').count();
        let mut bytes = text.into_bytes();
        bytes[at] = 0xe9;
        let said = Desk::new().with("input", bytes).says("replay input", 2);
        assert_mentions(&said, &[&format!("input:{line}: the export is not UTF-8"), "save it as UTF-8"]);
    }
}

#[test]
fn utf16_without_a_byte_order_mark_is_refused_with_the_cause() {
    for name in ["plain.jsonl", "insights-console.csv", "filter-log-events.json"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = export_text(name).encode_utf16().flat_map(order).collect();
            let said = Desk::new().with("input", bytes).says("replay input", 2);
            assert_mentions(&said, &["input:1", "UTF-16 without a byte order mark"]);
        }
    }
}

#[test]
fn a_missing_file_or_an_invalid_policy_stops_everything() {
    let desk =
        Desk::new().with("log", export("plain.jsonl")).with("p.toml", "strict = true\nwindwo = \"5m\"\n");
    assert_mentions(&desk.says("replay log nothing --out out", 2), &["nothing", "No such file"]);
    assert_mentions(&desk.says("replay log --policy p.toml --out out", 2), &["p.toml:2:", "windwo"]);
    assert_mentions(&desk.says("replay log --out out --html no/page", 2), &["no/page: cannot write"]);
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[test]
fn no_output_overwrites_an_input() {
    let log = export("plain.jsonl");
    let desk = Desk::new().with("logs/a", &log).with("old", &log).with("p.toml", "");
    std::os::unix::fs::symlink("logs/a", desk.path("link")).unwrap();
    for output in ["--out logs/a", "--out link", "--html ./logs/../old", "--out p.toml", "--out x --html ./x"]
    {
        let said = desk.says(&format!("replay logs --baseline old --policy p.toml {output}"), 2);
        assert_mentions(&said, &["would be overwritten"]);
    }
    assert!(desk.read("logs/a") == log && desk.read("old") == log);
}

#[test]
fn absurd_counts_and_times_do_not_break_the_report() {
    let mut events = every(1.0, 50, |at, _| event(at, "get", "pods", "p"));
    for event in &mut events[..40] {
        event["folded"] = json!({"count": u64::MAX, "bytes": u64::MAX, "first": "0001-01-01T00:00:00Z", "last": "9999-01-01T00:00:00Z"});
    }
    let desk = Desk::new().with("log", log_of(events));
    assert_eq!(desk.replay("log --html page --baseline log").report["callers"][0]["events"], u64::MAX);
}
