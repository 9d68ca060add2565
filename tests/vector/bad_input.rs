//! Input that must not stop the sidecar: it passes unchanged, and folding goes on.

use super::rig::events::{distinct_reads, read_of, reads, with_body, with_field};
use super::rig::http::JSON;
use super::rig::sidecar::Sidecar;
use crate::support::events::file;
use crate::support::hostile::Ordeal;
use crate::support::{lines, weight};

#[track_caller]
fn assert_still_folds(sidecar: &Sidecar) {
    let pending = sidecar.metric("pending_events");
    sidecar.accepts(&reads(0..10));
    assert_eq!((sidecar.metric("pending_events") - pending, sidecar.errors("trap")), (9, 0));
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn odd_lines() -> Vec<Vec<u8>> {
    let event = |name| read_of(name, 0);
    let with_bytes = |bytes: &[u8]| {
        let event = event("@").into_bytes();
        event.split(|&byte| byte == b'@').collect::<Vec<_>>().join(bytes)
    };
    let text = [
        with_field(&event("deep"), "responseObject", &nested(200_000)),
        "{\"a\":".repeat(200_000) + "\n",
        with_body(&event("6-mb"), 6_000_000),
        with_body(&event("20-mb"), 20_000_000),
        event("\\ud800"),
        with_field(&event("duplicate"), "verb", "\"delete\""),
        event("escaped").replace("\"verb\"", "\"v\\u0065rb\""),
        event("cut")[..200].to_owned() + "[Truncated...]\n",
        "null\n[]\n[1,2]\n\n\n \n\r\n".to_owned(),
        event("types").replace("\"get\"", "7").replace("{\"code\":200}", "[]"),
        event("past").replace("2026-", "0001-"),
        event("future").replace("2026-", "9999-"),
        with_field(&event("imitation"), "note", r#""{\"auditfold\":\"tick\"} \"folded\":{\"count\":9}""#),
        "{\"auditfold\":\"tick\"}\n".to_owned(),
        event("crlf").replace('\n', "\r\n"),
    ];
    text.map(String::into_bytes).into_iter().chain([with_bytes(b"\xff\xc3"), with_bytes(b"\0")]).collect()
}

#[test]
fn hostile_lines_pass_byte_for_byte() {
    let ((sidecar, receiver), ordeal) = (Sidecar::with_receiver(), Ordeal::of_all());
    sidecar.accepts(&file(&ordeal.input));
    sidecar.flush();
    ordeal.assert_survived(&receiver.accepted());
}

#[test]
fn odd_lines_pass_byte_for_byte_and_are_counted() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let odd = odd_lines();
    odd.iter().for_each(|batch| sidecar.accepts(batch));
    assert!(receiver.accepted() == odd.concat());
    let all = odd.concat();
    assert_eq!(sidecar.metric("bytes_in_total"), lines(&all).map(|line| line.len() as u64).sum::<u64>());
    assert_still_folds(&sidecar);
}

#[test]
fn a_line_too_long_for_the_component_keeps_its_place_in_the_batch() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let long = with_body(&read_of("long", 0), 9_000_000).into_bytes();
    let batch = [distinct_reads(0..3000), long, distinct_reads(3000..6000)].concat();
    sidecar.accepts(&batch);
    assert!(receiver.accepted() == batch);
    assert_eq!(sidecar.metric("passed_events_total{reason=\"too-large\"}"), 1);
}

#[test]
fn odd_items_of_a_list_pass_as_lines() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let items = [&nested(200_000), "null", r#"{"a":"\ud800","a":1e999}"#, "\"text\""];
    let list = format!(r#"{{"kind":"EventList","items":[{}]}}"#, items.join(","));
    assert_eq!(sidecar.request("POST /", &[JSON], list.as_bytes()).0, 200);
    assert!(receiver.accepted() == (items.join("\n") + "\n").as_bytes());
    assert_still_folds(&sidecar);
}

#[test]
fn a_list_that_cannot_be_read_passes_whole() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let endless = "[".repeat(200_000);
    let bodies: [&[u8]; 4] = [
        br#"{"kind":"EventList","items":[{"a":1}],"items":[{"b":2}]}"#,
        br#"{"kind":"EventList","items":{"a":1}}"#,
        b"[{\"a\":\"\xff\"}]",
        endless.as_bytes(),
    ];
    for body in bodies {
        assert_eq!(sidecar.request("POST /", &[JSON], body).0, 200);
    }
    assert!(lines(&receiver.accepted()).eq(bodies));
    assert_still_folds(&sidecar);
}

#[test]
fn a_flood_of_distinct_keys_loses_nothing_and_a_steady_flood_folds_after_it() {
    let (sidecar, receiver) = Sidecar::with_receiver_and("max_keys = 100", &[]);
    sidecar.accepts(&reads(0..100));
    sidecar.accepts(&distinct_reads(100..5000));
    let before = lines(&receiver.accepted()).count();
    sidecar.accepts(&reads(5000..6000));
    assert!(lines(&receiver.accepted()).count() - before < 10);
    sidecar.flush();
    assert_eq!(weight(&receiver.accepted()), 6000);
}
