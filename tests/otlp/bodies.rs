//! Bodies that are no plain line, and the ways to spell a request.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::messages::{Any, Record};
use super::rig::{ENCODINGS, Encoding, Log, Route, any, logs_of, pair, request};
use crate::support::property;
use crate::vector::rig::events::{read_of, reads};
use crate::vector::rig::http::JSON;
use crate::vector::rig::sidecar::Sidecar;

/// Takes `folded` out of a body that is a map, and returns its count.
fn take_count(log: &mut Log) -> Option<i64> {
    let pairs = &mut log.record.body.as_mut()?.kvlist_value.as_mut()?.values;
    let folded = pairs.remove(pairs.iter().position(|pair| pair.key == "folded")?);
    folded.value?.kvlist_value?.values[0].value.as_ref()?.int_value
}

/// Ten repeats of a read as maps, with a response code and one more field.
fn parsed_reads(name: &str, code: &Value, extra: &Value) -> Vec<Log> {
    let parsed = |number: u32| {
        let mut event: Value = serde_json::from_str(&read_of(name, number)).unwrap();
        (event["responseStatus"]["code"], event["extra"]) = (code.clone(), extra.clone());
        Log::numbered(number as usize, "").with_body(Some(any(&event)))
    };
    (0..10).map(parsed).collect()
}

#[test]
fn a_parsed_event_folds_and_comes_out_parsed_with_the_types_that_it_had() {
    let cases =
        [(json!(200), json!([1, 1.0, -0.5, null, true, {}, []])), (json!(200.0), json!([3.0, 0.25, 1e300]))];
    for (encoding, (code, extra)) in
        ENCODINGS.into_iter().flat_map(|it| cases.iter().map(move |case| (it, case)))
    {
        let (route, sent) = (Route::forwarding(encoding, &[]), parsed_reads("worker", code, extra));
        route.accepts(encoding, &sent);
        route.sidecar.flush();
        let mut received = route.received();
        assert_eq!(take_count(&mut received[1]), Some(9));
        assert_eq!(received, sent[..2]);
    }
}

#[test]
fn any_value_in_a_parsed_event_survives() {
    let leaf = prop_oneof![
        Just(Value::Null),
        prop::bool::ANY.prop_map(Value::from),
        prop::num::i64::ANY.prop_map(Value::from),
        prop::num::f64::NORMAL.prop_map(Value::from),
        (-9..9).prop_map(|whole: i32| Value::from(f64::from(whole))),
        "(?s).{0,8}".prop_map(Value::from),
    ];
    let value = leaf.prop_recursive(4, 24, 4, |inner| {
        let members = prop::collection::btree_map("(?s).{0,4}", inner.clone(), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(Value::from_iter)
        ]
    });
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    let keys = std::cell::Cell::new(0);
    property::for_all(64, (value, prop::bool::ANY, 0..2_usize), |(value, is_double, encoding)| {
        let code = if is_double { json!(200.0) } else { json!(200) };
        let sent = parsed_reads(&keys.replace(keys.get() + 1).to_string(), &code, &value);
        route.accepts(ENCODINGS[encoding], &sent[..1]);
        assert_eq!(route.received().last(), sent.first());
    });
}

#[test]
fn a_body_that_is_no_event_passes_as_it_is() {
    let bodies =
        [json!(7), json!([1, "a"]), json!(null), json!(""), json!("a\nb\n"), json!("\n"), json!({"a": 1})];
    let bodies = bodies.iter().map(|body| Some(any(body))).chain([None]);
    let sent: Vec<Log> = bodies.flat_map(|body| vec![Log::numbered(0, "").with_body(body); 2]).collect();
    for encoding in ENCODINGS {
        let route = Route::forwarding(encoding, &[]);
        route.accepts(encoding, &sent);
        assert_eq!(route.received(), sent);
    }
}

#[test]
fn a_body_with_its_line_feed_folds_and_keeps_it() {
    let with_end = |log: &Log| log.clone().with_body(Some(any(&format!("{}\n", log.line()).into())));
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    route.accepts(Encoding::Protobuf, &logs_of(&reads(0..5)).iter().map(with_end).collect::<Vec<_>>());
    route.sidecar.flush();
    let received = route.received();
    assert!(received.len() == 2 && received.iter().all(|log| log.line().ends_with("}\n")));
}

#[test]
fn as_lines_a_map_is_its_json_and_a_record_without_a_body_is_its_attributes() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let mut logs = vec![Log::numbered(0, "").with_body(Some(any(&json!({"a": [1, "b"]})))); 2];
    logs[1].record = Record { attributes: vec![pair("verb", "get")], ..Record::default() };
    assert_eq!(sidecar.request("POST /v1/logs", &[JSON], &Encoding::Json.encode(&request(&logs))).0, 200);
    assert_eq!(receiver.accepted(), b"{\"a\":[1,\"b\"]}\n{\"verb\":\"get\"}\n");
}

fn json_around(record: &str) -> String {
    format!(r#"{{"resourceLogs":[{{"scopeLogs":[{{"logRecords":[{record}]}}]}}]}}"#)
}

#[test]
fn bytes_odd_doubles_and_a_deep_map_pass_through_json_unchanged() {
    let deep = (0..120).fold("{}".to_owned(), |inner, _| {
        format!(r#"{{"kvlistValue":{{"values":[{{"key":"a","value":{inner}}}]}}}}"#)
    });
    let in_a_map = |value| format!(r#"{{"kvlistValue":{{"values":[{{"key":"a","value":{value}}}]}}}}"#);
    let bytes = r#"{"bytesValue":"/wA="}"#;
    for body in [bytes.into(), in_a_map(bytes), in_a_map(r#"{"doubleValue":"-Infinity"}"#), deep] {
        let (route, sent) =
            (Route::forwarding(Encoding::Json, &[]), json_around(&format!(r#"{{"body":{body}}}"#)));
        assert_eq!(route.post(&[JSON], sent.as_bytes()).status(), 200);
        assert_eq!(String::from_utf8(route.receiver.accepted()).unwrap(), sent);
    }
}

#[test]
fn every_spelling_that_a_collector_takes_gives_the_same_record() {
    let record = r#"{"timeUnixNano":"1000","severityNumber":10,"body":{"stringValue":"a"}}"#;
    let spellings = [
        json_around(record),
        format!("\u{feff}\r\n{}\r\n", json_around(record).replace(',', " ,\r\n")),
        json_around(
            r#"{"body":{"stringValue":"a"},"timeUnixNano":1e3,"severityNumber":"SEVERITY_NUMBER_INFO2"}"#,
        ),
        json_around(&record.replace("{\"time", r#"{"new":[{}],"attributes":null,"traceId":"","time"#)),
        json_around(record).replacen('{', r#"{"new":1,"#, 1),
        json_around(record)
            .replace("Logs", "_logs")
            .replace("Records", "_records")
            .replace("Value", "_value"),
    ];
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    for spelling in &spellings {
        assert_eq!(
            route.post(&["Content-Type: Application/JSON; charset=utf-8"], spelling.as_bytes()).status(),
            200
        );
    }
    let body = Some(Any { string_value: Some("a".into()), ..Any::default() });
    let expected = Record { time_unix_nano: 1000, severity_number: 10, body, ..Record::default() };
    assert_eq!(
        route.received().into_iter().map(|log| log.record).collect::<Vec<_>>(),
        vec![expected; spellings.len()]
    );
}

#[test]
fn protobuf_keeps_the_fields_of_a_later_version() {
    let nested = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let later = nested(15, b"later");
    let record = [later.clone(), nested(5, &nested(1, b"line"))].concat();
    let scope = [later.clone(), nested(2, &record)].concat();
    let sent = nested(1, &[later, nested(2, &scope)].concat());
    let route = Route::forwarding(Encoding::Protobuf, &[]);
    assert_eq!(route.post(&[Encoding::Protobuf.header()], &sent).status(), 200);
    assert_eq!(route.receiver.accepted(), sent);
}
