//! Every export, saved in any way, gives the records of the plain log.

use serde_json::{Value, json};

use super::*;
use crate::support::recordings::reference;

const EXPORTS: [&str; 11] = [
    "container-stdout.log",
    "filter-log-events.json",
    "firehose-object",
    "fluent-bit-wrapped.jsonl",
    "insights-api.json",
    "insights-console.csv",
    "insights-console.json",
    "lambda-event.json",
    "plain.jsonl",
    "s3-export.gz",
    "webhook-eventlist.json",
];

#[track_caller]
fn assert_all_plain<B: AsRef<[u8]>>(cases: impl IntoIterator<Item = (&'static str, B)>) {
    let plain = replay(export("plain.jsonl"));
    assert_eq!(plain.report["events_in"], 120);
    assert!(plain.report["records_out"].as_u64().unwrap() < 120);
    for (case, log) in cases {
        replay(log).assert_same_as(&plain, case);
    }
}

fn each_line(change: impl Fn(&str) -> String) -> String {
    log_of(export_text("plain.jsonl").lines().map(change))
}

fn parsed(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

#[test]
fn every_export_gives_the_records_of_the_plain_log() {
    assert_all_plain(EXPORTS.map(|name| (name, export(name))));
}

#[test]
fn gzip_or_zstd_may_be_around_any_export() {
    assert_all_plain(EXPORTS.map(|name| (name, gzip(&export(name)))));
    assert_all_plain(EXPORTS.map(|name| (name, zstd::encode_all(&export(name)[..], 1).unwrap())));
}

#[test]
fn any_export_may_come_on_standard_input() {
    let (desk, plain) = (Desk::new(), replay(export("plain.jsonl")));
    for name in ["insights-console.csv", "s3-export.gz"] {
        let output = desk.command("replay - --out -").write_stdin(export(name)).unwrap();
        assert!(output.stdout == plain.out, "{name}");
    }
}

#[test]
#[ignore = "needs time"]
fn line_ends_encodings_and_blank_lines_change_nothing() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for name in ["plain.jsonl", "container-stdout.log", "insights-console.csv", "filter-log-events.json"] {
        let text = export_text(name);
        assert_all_plain([
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            ("blank lines", format!("\n{}", text.replace('\n', "\n \n\n")).into()),
            ("no last line feed", text.trim_end().into()),
            ("BOM", format!("\u{feff}{text}").into()),
            ("UTF-16", utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
            ("big-endian UTF-16", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
        ]);
    }
}

#[test]
fn the_layout_of_json_changes_nothing() {
    let pretty = |name| format!("{:#}", parsed(&export_text(name)));
    let lines = export_text("plain.jsonl");
    let lines: Vec<&str> = lines.lines().collect();
    assert_all_plain([
        ("pretty events", each_line(|line| format!("{:#}", parsed(line)))),
        ("pretty list", pretty("webhook-eventlist.json")),
        ("pretty Lambda event", pretty("lambda-event.json")),
        ("one-line pages", parsed(&export_text("insights-api.json")).to_string()),
        ("an array", format!("[\n{}\n]", lines.join(",\n"))),
        ("an array of messages", format!("{:#}", json!(lines))),
        ("no line feeds at all", lines.concat()),
    ]);
}

#[test]
fn pages_may_be_joined_in_any_order() {
    let json = parsed(&export_text("filter-log-events.json"));
    let mut pages: Vec<Value> =
        rows(&json, "events").chunks(50).map(|page| json!({"events": page, "nextToken": "t"})).collect();
    pages.insert(1, json!({"events": [], "searchedLogStreams": []}));
    let csv = export_text("insights-console.csv");
    let csv: Vec<&str> = csv.lines().collect();
    assert_all_plain([
        ("pretty", pages.iter().map(|page| format!("\u{feff}{page:#}\r\n")).collect()),
        ("run together", pages.iter().rev().map(Value::to_string).collect()),
        ("in an array", Value::from(pages.clone()).to_string()),
        ("CSV", log_of(csv[1..].chunks(40).rev().map(|page| format!("{}\n{}", csv[0], page.join("\n"))))),
    ]);
}

#[test]
fn a_table_may_have_a_title_other_delimiters_or_no_header() {
    let csv = export_text("insights-console.csv");
    let delimited = |delimiter| log_of(csv.lines().map(|row| row.replacen(',', delimiter, 1)));
    assert_all_plain([
        ("title", format!("Audit events, last hour\nExported by the platform team,\n\n{csv}")),
        ("semicolons", format!("sep=;\n{}", delimited(";"))),
        ("tabs", delimited("\t")),
        ("spaces after commas", delimited(", ")),
        ("capitals", csv.replacen("@timestamp,@message", "\"Time\",\"Message\"", 1)),
        ("empty rows", csv.replace('\n', "\n,\n")),
        ("no header", csv.split_once('\n').unwrap().1.into()),
    ]);
}

#[test]
fn azure_and_openshift_exports_give_the_records_of_the_plain_log() {
    let record = |line: &str| json!({"category": "kube-audit", "properties": {"log": format!("{line}\n"), "pod": "a"}});
    let records: Vec<Value> = export_text("plain.jsonl").lines().map(record).collect();
    assert_all_plain([
        ("Event Hub", json!({"records": records}).to_string()),
        ("storage account", log_of(&records)),
        ("AzureDiagnostics", each_line(|line| json!({"Category": "kube-audit", "log_s": line}).to_string())),
        ("oc adm node-logs", each_line(|line| format!("ip-10-0-1-5.ec2.internal {line}"))),
        (
            "aws logs --output text",
            each_line(|line| format!("EVENTS\t1\t2\tkube-apiserver-audit-0f\t{line}\t3")),
        ),
    ]);
}

#[test]
fn a_row_of_the_aks_audit_table_becomes_an_event() {
    let row = |line: &str| {
        let event = parsed(line);
        let mut row =
            json!({"AuditId": event["auditID"], "TableName": "PrimaryResult", "RequestObject": "None"});
        for (column, field) in [("Verb", "verb"), ("Stage", "stage"), ("StageReceivedTime", "stageTimestamp")]
        {
            row[column] = event[field].clone();
        }
        row["User"] = event["user"].to_string().into();
        row["ObjectRef"] = event["objectRef"].clone();
        row
    };
    let plain = export_text("plain.jsonl");
    let Replayed { report, out } = replay(format!("{:#}", Value::from_iter(plain.lines().map(row))));
    assert_eq!((&report["events_in"], &report["unreadable"]["lines"]), (&json!(120), &json!(0)));
    let first = |log: &str| parsed(log.lines().next().unwrap());
    let (rebuilt, original) = (first(str::from_utf8(&out).unwrap()), first(&plain));
    for field in ["auditID", "verb", "user", "objectRef", "stageTimestamp", "requestObject"] {
        assert_eq!(rebuilt[field], original[field], "{field}");
    }
}

#[test]
fn a_kinesis_record_is_unpacked() {
    let lambda = parsed(&export_text("lambda-event.json"));
    assert_all_plain([(
        "Kinesis",
        json!({"Records": [{"kinesis": {"data": lambda["awslogs"]["data"]}}]}).to_string(),
    )]);
}

#[test]
fn the_pieces_of_a_long_container_line_are_joined() {
    let pieces = |line: &str| {
        let (head, tail) = line.split_at(300);
        format!("2026-12-25T05:49:43Z stdout P {head}\n2026-12-25T05:49:43Z stdout F {tail}")
    };
    assert_all_plain([("CRI", each_line(pieces))]);

    let long = events::update(0.0, [1, 2], json!("x".repeat(20_000))).to_string() + "\n";
    let piece = |piece| json!({"log": str::from_utf8(piece).unwrap(), "stream": "stdout"});
    assert!(replay(log_of(long.as_bytes().chunks(16 * 1024).map(piece))).out == long.as_bytes());
}

#[test]
fn an_export_too_large_to_hold_is_read_entry_by_entry() {
    let log = log_of(events::every(1.0, 180, |at, _| events::update(at, [1, 1], json!("x".repeat(50_000)))));
    let entries = Value::from_iter(log.lines().map(|line| json!({"timestamp": 1, "message": line})));
    let export = json!({"nextToken": "t", "events": entries, "searchedLogStreams": [{"logStreamName": "a"}]});
    let export = export.to_string();
    assert!(export.len() > 16 << 20);
    let desk = Desk::new().with("export", &export).with("log", log);
    desk.replay("export --ladder off").assert_same_as(&desk.replay("log --ladder off"), "whole");
    assert_mentions(
        &Desk::new().with("cut", &export[..export.len() - 99_999]).says("replay cut", 2),
        &["cut off"],
    );
}

#[test]
fn other_messages_in_an_export_are_counted_and_located() {
    let mut page = parsed(&export_text("filter-log-events.json"));
    page["events"][0]["message"] = "time=\"2026-12-25T05:49:43Z\" level=info msg=\"access granted\"".into();
    let report = replay(format!("{page:#}")).report;
    assert_eq!(report["events_in"], 120);
    assert_eq!(report["unreadable"]["places"], json!(["log:6"]));
}

#[test]
#[ignore = "needs ../shared"]
fn real_openshift_and_aks_files_are_read_whole() {
    for (name, events) in [("public/openshift-audit.jsonl", 100), ("public/aks-eventhub.json", 22)] {
        let report = replay(fs::read(reference(name)).unwrap()).report;
        assert_eq!((&report["events_in"], &report["unreadable"]["lines"]), (&json!(events), &json!(0)));
    }
}

#[test]
fn an_aks_table_may_have_padded_cells_and_spaces_in_its_column_names() {
    let table = |header: &str, gap: &str| {
        let cells = ["a1", "ResponseComplete", "get", "2026-01-01T00:00:00Z"].join(gap);
        format!("{header}\n{cells},\"{{\"\"username\"\":\"\"eve\"\"}}\"\n")
    };
    let plain = replay(table("AuditId,Stage,Verb,StageReceivedTime,User", ",")).out;
    assert_eq!(parsed(str::from_utf8(&plain).unwrap())["verb"], "get");
    assert_eq!(replay(table("Audit Id, Stage, Verb, Stage Received Time, User", ", ")).out, plain);
}
