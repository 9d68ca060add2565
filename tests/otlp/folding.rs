//! What folds together, and what survives it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::rig::{ENCODINGS, Encoding, Log, Route, lines_of, logs_of, pair, request};
use crate::support::events::{self, Event};
use crate::support::programs::Signal;
use crate::support::recordings::Recording;
use crate::support::weight;
use crate::vector::rig::events::{distinct_reads, gzip, read_of, reads};
use crate::vector::rig::http::{GZIP, JSON, TEXT};
use crate::vector::rig::receiver::Limit;
use crate::vector::rig::sidecar::Sidecar;

fn weights(logs: &[Log]) -> Vec<u64> {
    logs.iter().map(|log| weight(log.line().as_bytes())).collect()
}

/// Asserts that each record has the resource, scope, attributes and times that its own event came with.
#[track_caller]
fn assert_wrapped_as_sent(received: &[Log], sent: &[Log]) {
    let name = |log: &Log| {
        let event: Value = serde_json::from_str(log.line()).unwrap();
        json!([event["auditID"], event["stage"], event["stageTimestamp"], log.resource.resource]).to_string()
    };
    let sent: HashMap<String, &Log> = sent.iter().map(|log| (name(log), log)).collect();
    for log in received {
        assert_eq!(log.clone().with_body(None), sent[&name(log)].clone().with_body(None));
    }
}

#[test]
#[ignore = "needs time"]
fn steady_is_accounted_for_in_both_encodings_though_the_sidecar_is_killed_with_counts_pending() {
    let recording = Recording::steady();
    let sent = logs_of(&recording.read());
    for encoding in ENCODINGS {
        let mut route = Route::forwarding(encoding, &[]);
        sent.chunks(512).for_each(|batch| route.accepts(encoding, batch));
        assert!(route.sidecar.metric("pending_events") > 1000);
        route.sidecar.restart(Signal::KILL);
        route.sidecar.wait_until_nothing_is_pending();
        let received = route.received();
        recording.assert_accounted_for(&lines_of(&received), 5.0);
        assert_wrapped_as_sent(&received, &sent);
    }
}

#[test]
fn either_encoding_becomes_the_other_plain_or_gzip_and_a_retry_counts_once() {
    let sent = logs_of(&reads(0..10));
    for (from, to) in ENCODINGS.into_iter().zip(ENCODINGS.into_iter().rev()) {
        let route = Route::forwarding(to, &[]);
        assert_eq!(route.post(&[from.header(), GZIP], &gzip(&from.encode(&request(&sent)))).status(), 200);
        route.accepts(from, &sent);
        route.sidecar.flush();
        let received = route.received();
        assert_eq!((&received[0], weights(&received)), (&sent[0], vec![1, 9]));
        assert_wrapped_as_sent(&received, &sent);
    }
}

#[test]
fn records_fold_together_only_with_the_same_resource_scope_attributes_and_severity() {
    let changes: [fn(Log) -> Log; 6] = [
        |log| log,
        |log| log.of_cluster("test"),
        |mut log| {
            log.scope.schema_url.clear();
            log
        },
        |mut log| {
            log.record.attributes.push(pair("tenant", "b"));
            log
        },
        |mut log| {
            log.record.severity_number = 17;
            log
        },
        |mut log| {
            log.record.event_name.clear();
            log
        },
    ];
    let sent: Vec<Log> = logs_of(&reads(0..30))
        .into_iter()
        .zip(changes.iter().cycle())
        .map(|(log, change)| change(log))
        .collect();
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &sent);
    route.sidecar.flush();
    let received = route.received();
    assert_eq!(weights(&received), [[1; 6], [4; 6]].concat());
    assert_wrapped_as_sent(&received, &sent);
}

#[test]
fn a_write_with_other_attributes_still_interrupts_the_renewals_of_a_lease() {
    let holder =
        |version| if version == 3 { "system:serviceaccount:other:thief" } else { events::CONTROLLER };
    let lines = events::log((0..5).map(|version| Event::lease_renewal(version + 1).by(holder(version))), 2.0);
    let mut sent = logs_of(&events::file(&lines));
    sent.iter_mut().enumerate().for_each(|(at, log)| log.record.attributes.push(pair("user", holder(at))));
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &sent);
    let received = route.received();
    assert!(received.contains(&sent[3]) && received.contains(&sent[4]) && !received.contains(&sent[2]));
}

#[test]
fn a_write_that_is_held_back_comes_out_with_its_own_wrapping() {
    let update = Event::new("update", "example.com/things", "thing").set("/objectRef/resourceVersion", "7");
    let sent = logs_of(&events::file(&events::repeated(&update, 6)));
    let mut route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &sent);
    route.sidecar.restart(Signal::KILL);
    route.sidecar.wait_until_nothing_is_pending();
    let received = route.received();
    assert!(received.len() < 6 && weights(&received).iter().sum::<u64>() == 6);
    assert!(received.iter().any(|log| log.record.time_unix_nano == sent[5].record.time_unix_nano));
    assert_wrapped_as_sent(&received, &sent);
}

#[test]
fn a_record_whose_wrapping_is_too_large_for_a_count_passes() {
    let sent: Vec<Log> =
        logs_of(&reads(0..5)).into_iter().map(|log| log.of_cluster(&"x".repeat(20_000))).collect();
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &sent);
    assert!(route.received() == sent && route.sidecar.metric("events_in_total") == 5);
}

#[test]
fn lines_at_the_path_of_otlp_are_lines_and_counts_keep_their_wrapping_among_them() {
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    let sent = logs_of(&reads(0..10));
    route.accepts(Encoding::Protobuf, &sent);
    let list = format!(r#"{{"kind":"EventList","items":[{}]}}"#, read_of("worker", 13).trim_end());
    let array = format!("[{}]", read_of("worker", 14).trim_end());
    for (header, body) in
        [(TEXT, reads(10..11)), (JSON, reads(11..13)), (JSON, list.into()), (JSON, array.into())]
    {
        assert_eq!(route.post(&[header], &body).status(), 200);
    }
    route.sidecar.flush();
    let (wrapped, bare): (Vec<Log>, _) =
        route.received().into_iter().partition(|log| log.resource.resource.is_some());
    assert_eq!((weights(&wrapped), weights(&bare)), (vec![1, 9], vec![1, 4]));
    assert_wrapped_as_sent(&wrapped, &sent);
    assert!(bare.iter().all(|log| log.record.observed_time_unix_nano > 0));
}

#[test]
fn json_at_the_path_of_otlp_that_is_no_request_passes_as_it_does_elsewhere() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let cut = &read_of("worker", 0)[..200];
    let bodies = ["{}\n{\"a\":1}\n", "a log line\n", "{\"a\":{\"resourceLogs\":[]}}\n", "[1]\n", cut];
    bodies
        .iter()
        .for_each(|body| assert_eq!(sidecar.request("POST /v1/logs", &[JSON], body.as_bytes()).0, 200));
    assert_eq!(String::from_utf8(receiver.accepted()).unwrap(), bodies.concat() + "\n");
}

#[test]
fn the_order_of_attributes_keeps_no_records_apart() {
    let mut sent = logs_of(&reads(0..10));
    for (at, log) in sent.iter_mut().enumerate() {
        log.record.attributes.push(pair("tenant", "a"));
        log.record.attributes.rotate_left(at % 3);
    }
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &sent);
    assert_eq!(route.received(), sent[..1]);
}

#[test]
fn by_default_the_bodies_go_on_as_lines() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let body = Encoding::Json.encode(&request(&logs_of(&reads(0..10))));
    assert_eq!(sidecar.request("POST /v1/logs", &[JSON], &body), (200, "{}".into()));
    assert_eq!(receiver.accepted(), reads(0..1));
    sidecar.flush();
    assert_eq!(weight(&receiver.accepted()), 10);
}

#[test]
fn a_split_request_cuts_no_body_of_several_lines() {
    let lines = logs_of(&distinct_reads(0..200));
    let sent: Vec<Log> = lines
        .iter()
        .enumerate()
        .map(|(at, log)| Log::numbered(at, &log.line().replace(',', ",\n")))
        .collect();
    for encoding in ENCODINGS {
        let route = Route::forwarding(encoding, &[]);
        route.receiver.limit(Some(Limit::AfterReading(9000)));
        route.accepts(encoding, &sent);
        assert!(route.received() == sent && route.receiver.accepted_requests().len() > 10);
    }
}
