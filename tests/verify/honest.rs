//! Honest logs pass in the shapes in which people have them.

use std::fs;

use serde_json::{Value, json};

use super::loops::{ALL, bare_renewal, no_op, read, renewal};
use super::pair::{NONE, Pair, at, by_time, every, parsed, run, text, verify};
use crate::support::auditfold;
use crate::support::events::{Event, time};
use crate::support::recordings::{Recording, repository};

fn all_loops() -> Vec<Value> {
    by_time(ALL.into_iter().flat_map(|step| every(20.0, 40, step)).collect())
}

fn unzipped(path: &str) -> String {
    String::from_utf8(zstd::decode_all(fs::File::open(repository(path)).unwrap()).unwrap()).unwrap()
}

#[test]
fn every_built_in_loop_verifies_with_no_note() {
    let pair = Pair::filtered(all_loops(), "");
    assert!(pair.records.len() < 5 * ALL.len(), "{}", pair.records.len());
    assert_eq!(pair.verify("").accepted().0["notes"], json!([]));
}

#[test]
fn real_controllers_verify_at_every_level() {
    for recording in [Recording::live_full(), Recording::live_eks(), Recording::live_metadata()] {
        let (raw, filtered) = (recording.read(), tempfile::NamedTempFile::new().unwrap());
        fs::write(&filtered, auditfold().arg("run").write_stdin(raw).unwrap().stdout).unwrap();
        auditfold().arg("verify").arg(&recording.path).arg(filtered.path()).assert().success();
    }
}

#[test]
fn what_the_first_release_folded_verifies() {
    let raw = String::from_utf8(Recording::steady().read()).unwrap();
    let filtered = unzipped("tests/data/verify/steady-folded-by-0.1.0.jsonl.zst");
    verify(&[("raw", &raw), ("filtered", &filtered)], "").accepted().mentions("release 0.1.0");
}

#[test]
fn the_first_release_ignored_a_time_however_old() {
    let aging = |n, seconds| {
        renewal(n, seconds).set("/responseObject/metadata/managedFields", json!([{"time": time(0.0)}]))
    };
    Pair::folded_blindly(every(30.0, 10, aging), "lease-renewal").verify("").accepted();
    let gone = |_, _| Event::new("deletecollection", "/pods", "").code(404);
    Pair::folded_blindly(every(1.0, 3, gone), "refused-write").verify("").accepted();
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

/// Each server's log and its records.
fn two_servers(raw: Vec<Value>, is_on_first: impl Fn(usize) -> bool) -> [Pair; 2] {
    [true, false].map(|first| {
        let own = raw.iter().enumerate().filter(|(n, _)| is_on_first(*n) == first);
        Pair::filtered(own.map(|(_, event)| event.clone()).collect(), "")
    })
}

fn in_folders([a, b]: &[Pair; 2]) -> super::pair::Verdict {
    let files =
        [("raw/a", &a.raw), ("raw/b", &b.raw), ("filtered/a", &a.records), ("filtered/b", &b.records)];
    let files = files.map(|(name, lines)| (name, text(lines)));
    verify(&files.each_ref().map(|(name, text)| (*name, text.as_str())), "")
}

#[test]
fn several_servers_verify_as_folders_or_merged() {
    let servers = two_servers(all_loops(), |n| n % 7 < 3);
    in_folders(&servers).accepted();
    let records = servers.iter().flat_map(|server| server.records.clone()).collect();
    let merged = Pair { raw: all_loops(), records, policy: String::new() };
    merged.verify("").accepted();
    let count = merged.counts()[0];
    assert_ne!(merged.after(|records| drop(records.remove(count))), NONE);
}

#[test]
fn a_write_that_only_another_servers_filter_saw_is_pointed_out() {
    let mut raw = every(2.0, 9, bare_renewal);
    raw.extend([at(0.5, Event::read()), at(7.0, bare_renewal(3, 0.0).by("dana")), at(15.0, Event::read())]);
    let servers = two_servers(raw, |n| n < 9);
    in_folders(&servers).accepted().mentions("may have undone the write at raw/b:2");
}

#[test]
fn one_filter_may_read_the_servers_logs_one_after_the_other() {
    let raw = two_servers(all_loops(), |n| n / 100 % 2 == 1).map(|server| text(&server.raw)).concat();
    verify(&[("raw", &raw), ("filtered", &run(&raw, ""))], "").accepted();
}
