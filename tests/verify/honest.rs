//! Honest logs pass in the shapes in which people have them.

use std::fs;

use serde_json::{Value, json};

use super::loops::{ALL, all_loops, no_op, read};
use super::pair::{NONE, Pair, every, parsed, run, text, unzipped, verify};
use crate::support::auditfold;
use crate::support::events::{Event, time};
use crate::support::recordings::Recording;

#[test]
fn every_built_in_loop_verifies_with_no_note() {
    let pair = Pair::filtered(all_loops(), "");
    assert!(pair.records.len() < 5 * ALL.len(), "{}", pair.records.len());
    assert_eq!(pair.verify("").accepted().0["notes"], json!([]));
}

#[test]
#[ignore = "needs time"]
fn real_controllers_verify_at_every_level() {
    for recording in [Recording::live_full(), Recording::live_eks(), Recording::live_metadata()] {
        let (raw, filtered) = (recording.read(), tempfile::NamedTempFile::new().unwrap());
        fs::write(&filtered, auditfold().arg("run").write_stdin(raw).unwrap().stdout).unwrap();
        auditfold().arg("verify").arg(&recording.path).arg(filtered.path()).assert().success();
    }
}

#[test]
fn a_shipper_may_add_fields_before_or_after_the_filter() {
    let enriched = |events: &[Value]| -> Vec<Value> {
        let add =
            |event: &Value| Event(event.clone()).set("/host", "x".repeat(200)).set("/kubernetes/pod", "p").0;
        events.iter().map(add).collect()
    };
    let pair = Pair::filtered(all_loops(), "");
    let after = Pair { records: enriched(&pair.records), ..pair.clone() };
    after.verify("").accepted().mentions("host, kubernetes");
    let before = Pair { raw: pair.raw.clone(), ..Pair::filtered(enriched(&pair.raw), "") };
    before.verify("").accepted();
}

#[test]
fn each_copy_of_the_log_may_have_its_own_shippers_times() {
    let stamped = |events: &[Value], delay: f64| -> Vec<Value> {
        let add = |(n, event): (usize, &Value)| Event(event.clone()).set("/date", time(n as f64 + delay)).0;
        events.iter().enumerate().map(add).collect()
    };
    let pair = Pair::filtered(stamped(&every(1.0, 9, read), 0.5), "");
    assert_eq!(pair.records.len(), 2);
    Pair { raw: stamped(&pair.raw, 0.7), ..pair }.verify("").accepted();
}

#[test]
fn a_shipper_may_wrap_records_reorder_keys_and_change_escapes() {
    let raw = text(&every(30.0, 25, no_op)).replace('&', "\\u0026");
    let rewritten = |mut record: Value| {
        record.sort_all_objects();
        json!({"date": 1.5, "log": record.to_string()})
    };
    let records: Vec<Value> = parsed(run(&raw, "").as_bytes()).into_iter().rev().map(rewritten).collect();
    verify(&[("raw", &raw), ("filtered", &text(&records))], "").accepted().mentions("a shipper rewrote");
}

#[test]
fn wrapped_events_and_lines_that_end_in_spaces_verify_after_run() {
    let exports = ["fluent-bit-wrapped.jsonl", "container-stdout.log"];
    let exports = exports.map(|name| unzipped(&format!("tests/data/formats/{name}.zst")));
    for raw in exports.into_iter().chain([text(&every(1.0, 9, read)).replace('\n', "  \n")]) {
        verify(&[("raw", &raw), ("filtered", &run(&raw, ""))], "").accepted();
    }
}

#[test]
fn a_compact_log_verifies() {
    let spec = |n: usize| json!({"replicas": n, "template": "x".repeat(2000)});
    let pair =
        Pair::filtered(every(1.0, 9, |n, _| super::loops::update(spec(n), [n + 1, n + 2])), "compact = true");
    assert!(text(&pair.records).len() * 2 < text(&pair.raw).len());
    pair.verify("--policy policy").accepted();
    assert_ne!(pair.after(|records| drop(records.remove(0))), NONE);
}

#[test]
fn a_filter_may_be_restarted() {
    let raw = all_loops();
    let records = raw.chunks(97).flat_map(|part| Pair::filtered(part.to_vec(), "").records).collect();
    Pair { raw, records, policy: String::new() }.verify("").accepted();
}
