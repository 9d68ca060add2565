//! Requests that are not taken, and the status that tells an exporter whether to try again.

use std::io::Write;
use std::net::Shutdown;

use proptest::prelude::*;
use prost::encoding::encode_varint;

use super::messages::Status;
use super::rig::{ENCODINGS, Encoding, Route, logs_of, request};
use crate::support::property;
use crate::vector::rig::events::{gzip, read_of, reads};
use crate::vector::rig::http::{self, GZIP};
use crate::vector::rig::receiver::Behaviour;

#[track_caller]
fn assert_refused(route: &Route, encoding: Encoding, headers: &[&str], body: &[u8], expected: (u16, &str)) {
    let answer = route.post(&[headers, &[encoding.header()]].concat(), body);
    let Status { message } = encoding.decode(&answer);
    assert!(answer.status() == expected.0 && message.contains(expected.1), "{}: {message}", answer.status());
    assert!(!message.contains("confidential") && !route.sidecar.process.said().contains("confidential"));
    assert_eq!(route.receiver.accepted(), b"");
}

/// `inner` as the value of the first field, inside that of the second, and so on.
fn nested(inner: &[u8], numbers: impl IntoIterator<Item = u8>) -> Vec<u8> {
    numbers.into_iter().fold(inner.to_vec(), |inner, number| {
        let mut field = vec![number << 3 | 2];
        encode_varint(inner.len() as u64, &mut field);
        [field, inner].concat()
    })
}

#[test]
fn a_broken_request_gets_400_with_a_status_that_names_the_place_and_quotes_nothing() {
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    let logs = logs_of(read_of("confidential", 0).as_bytes());
    let [protobuf, json] = ENCODINGS.map(|encoding| encoding.encode(&request(&logs)));
    let broken = [
        (protobuf[..protobuf.len() - 1].to_vec(), "at byte 0: a field is cut short"),
        ([&protobuf[..], b"\x08\x01"].concat(), "resourceLogs has the wrong type"),
        (nested(b"short", [9, 2, 2, 1]), "at byte 6: traceId must have 16 bytes"),
        (nested(b"", [5, 1].repeat(2000).into_iter().chain([5, 5, 2, 2, 1])), "nested over 400 deep"),
    ];
    for (body, cause) in broken {
        assert_refused(&route, Encoding::Protobuf, &[], &body, (400, cause));
    }
    let start = r#"{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"#;
    let deep = r#"{"arrayValue":{"values":["#.repeat(2000) + &"]}}".repeat(2000);
    let broken = [
        (String::from_utf8_lossy(&json[..json.len() - 1]).into_owned(), "at line 1 column"),
        ("{\n\"resourceLogs\": \"confidential\"}\n".into(), "expected an array in resourceLogs at line 2"),
        (format!(r#"{start}"timeUnixNano":"confidential"}}]}}]}}]}}"#), "timeUnixNano has a value that"),
        (format!(r#"{start}"traceId":"abc"}}]}}]}}]}}"#), "traceId has a value that"),
        (format!(r#"{start}"body":{deep}}}]}}]}}]}}"#), "nested over 400 deep"),
        ("{confidential".into(), "at line 1 column 2"),
    ];
    for (body, cause) in broken {
        assert_refused(&route, Encoding::Json, &[], body.as_bytes(), (400, cause));
    }
    assert_refused(&route, Encoding::Protobuf, &[GZIP], &gzip(&protobuf)[..40], (400, "gzip"));
}

#[test]
fn too_many_bytes_or_records_get_413_in_little_memory() {
    let route = Route::forwarding(Encoding::Protobuf, &["--max-body-mib=1"]);
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(50);
    for encoding in ENCODINGS {
        assert_refused(&route, encoding, &[], &vec![b' '; 2 << 20], (413, "over 1048576 bytes"));
        assert_refused(&route, encoding, &[GZIP], &bomb, (413, "over 1048576 bytes"));
    }
    let empty_records = nested(&b"\x12\x00".repeat(500_000), [2, 1]);
    assert_refused(&route, Encoding::Protobuf, &[], &empty_records, (413, "over 4096 records"));
    let controls = nested(&[1; 200_000], [1, 2, 1, 6, 5, 2, 2, 1]);
    assert_refused(&route, Encoding::Protobuf, &[], &controls, (413, "over 1048576 bytes"));
    assert!(route.sidecar.process.peak_memory().is_none_or(|peak| peak < 100_000_000));
}

#[test]
fn whatever_can_be_mended_gets_503_which_an_exporter_retries() {
    let (route, logs) = (Route::forwarding(Encoding::Protobuf, &[]), logs_of(&reads(0..10)));
    for encoding in ENCODINGS {
        let body = encoding.encode(&request(&logs));
        for status in [400, 500] {
            route.receiver.set(Behaviour::Refuse(status));
            assert_refused(&route, encoding, &[], &body, (503, "did not accept"));
        }
        assert_refused(&route, encoding, &["Content-Encoding: zstd"], &body, (503, "Content-Encoding"));
    }
    let headers = [Encoding::Protobuf.header(), "Content-Length: 100"];
    let mut stalled = http::begin(route.sidecar.port, "POST /v1/logs", &headers).unwrap();
    stalled.write_all(b"\x0a").unwrap();
    assert_eq!(http::Message::read(&stalled).unwrap().status(), 503);
    let _ = stalled.shutdown(Shutdown::Both);

    route.receiver.set(Behaviour::Accept);
    route.accepts(Encoding::Protobuf, &logs);
    assert_eq!((route.received(), route.sidecar.metric("pending_events")), (logs[..1].to_vec(), 9));
}

#[test]
fn an_empty_request_is_taken_and_forwards_nothing() {
    let route = Route::forwarding(Encoding::Json, &[]);
    ENCODINGS.into_iter().for_each(|encoding| route.accepts(encoding, &[]));
    assert_eq!(route.post(&[http::JSON], b"{}").status(), 200);
    assert_eq!(route.receiver.requests(), 0);
}

#[test]
fn a_damaged_request_is_refused_or_goes_on_as_valid_json() {
    let route = Route::forwarding(Encoding::Json, &[]);
    let bodies = ENCODINGS.map(|encoding| encoding.encode(&request(&logs_of(b"one\ntwo\n"))));
    let damage = prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4);
    property::for_all(300, (0..2_usize, damage), |(which, damage)| {
        let mut body = bodies[which].clone();
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut body) = byte);
        assert!([200, 400].contains(&route.post(&[ENCODINGS[which].header()], &body).status()));
    });
    let forwarded = route.receiver.accepted_requests();
    assert!(forwarded.len() > 30);
    forwarded.iter().for_each(|it| assert!(serde_json::from_slice::<serde_json::Value>(&it.body).is_ok()));
}
