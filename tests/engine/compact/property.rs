//! `expand` undoes `compact`, and so does any library for JSON Patch.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::engine::strategies::{self, json};
use crate::support::property::for_all;

/// A way to a container, a place in it, what is done there, and with which key and value.
type Edit = (Vec<Index>, Index, u8, &'static str, Value);

fn edit() -> impl Strategy<Value = Edit> {
    let key = select(&["a", "b", "", "0", "-", "a/b", "~1", "k:{\"type\":\"Ready\"}", "a&b", "\n", "é"]);
    (vec(any::<Index>(), 0..4), any::<Index>(), 0..4_u8, key, json())
}

fn apply(value: &mut Value, (way, place, action, key, new): &Edit) {
    let mut members: Vec<(String, Value)> = match value {
        Value::Object(members) => std::mem::take(members).into_iter().collect(),
        Value::Array(entries) => entries.drain(..).map(|entry| (String::new(), entry)).collect(),
        _ => return *value = new.clone(),
    };
    let at = place.index(members.len().max(1));
    match (way.split_first(), action) {
        _ if members.is_empty() => members.push((key.to_string(), new.clone())),
        (Some((step, rest)), _) => {
            let at = step.index(members.len());
            apply(&mut members[at].1, &(rest.into(), *place, *action, key, new.clone()));
        }
        (None, 0) => members.insert(at, (key.to_string(), new.clone())),
        (None, 1) => _ = members.remove(at),
        (None, 2) => members[at].1 = new.clone(),
        (None, _) => members.rotate_left(at),
    }
    *value = match value {
        Value::Object(_) => members.into_iter().collect(),
        _ => members.into_iter().map(|(_, entry)| entry).collect(),
    };
}

/// The writes of one object, each with an edit by the client and one by the server.
fn history() -> impl Strategy<Value = Vec<String>> {
    vec([edit(), edit()], 2..12).prop_map(|edits| {
        // Long enough that a difference is worth it at every level.
        let entry = |name: &str| json!({"name": name, "notes": [name.repeat(200), name.repeat(150)]});
        let mut spec =
            json!({"list": [entry("a"), entry("b"), entry("c")], "x/y": entry("d"), "z": entry("e")});
        let write = |(step, [client, server]): (usize, &[Edit; 2])| {
            apply(&mut spec, client);
            let event = change("example.com/widgets", step).set("/requestObject/spec", spec.clone());
            apply(&mut spec, server);
            event.set("/responseObject/spec", spec.clone())
        };
        log(edits.iter().enumerate().map(write), 1.0)
    })
}

#[test]
fn expand_gives_the_very_bytes_back_and_a_library_the_same_json() {
    let differences = std::cell::Cell::new(0);
    for_all(100, history(), |input| {
        let (compact, mut last) = (compacted("", &input), Value::Null);
        for (index, line) in input.iter().enumerate() {
            let (record, event) = (compact.record(index), serde_json::from_str::<Value>(line).unwrap());
            for body in ["requestObject", "responseObject"] {
                let Some(difference) = record.get(format!("{body}Diff")) else { continue };
                let mut base =
                    if difference["base"] == "request" { &event["requestObject"] } else { &last }.clone();
                let patch: json_patch::Patch = serde_json::from_value(difference["patch"].clone()).unwrap();
                json_patch::patch(&mut base, &patch).unwrap();
                assert_eq!(base, event[body]);
                differences.set(differences.get() + 1);
            }
            last = event["responseObject"].clone();
        }
    });
    assert!(differences.get() > 500, "only {} differences", differences.get());
}

#[test]
#[ignore = "needs time"]
fn however_a_body_is_spelled_or_damaged_it_comes_back_as_it_was() {
    let spacing = select(&[
        ("\":", "\":"),
        ("\":", "\": "),
        (",", " ,"),
        ("[", "[ "),
        ("/y", "\\/y"),
        ("ee", "e\\u0065"),
    ]);
    let spoiled = (history(), vec((spacing, strategies::damage(), any::<bool>()), 12));
    for_all(100, spoiled, |(history, flaws)| {
        let spoil = |(line, ((from, to), damage, is_damaged)): (
            &String,
            &((&str, &str), strategies::Damage, bool),
        )| {
            let (start, end) = (line.find("\"spec\"").unwrap(), line.find("\"responseObject\"").unwrap());
            let body = line[start..end].replacen(from, to, 9);
            let body = if *is_damaged { damage.done_to(body) } else { body.into() };
            [&line.as_bytes()[..start], &body, &line.as_bytes()[end..]].concat()
        };
        let input = file(&history.iter().zip(&flaws).map(spoil).collect::<Vec<_>>());
        assert!(expanded(&through_component(COMPACT, &input)) == through_component("", &input));
        assert!(expanded(&through_module(COMPACT, &input)) == through_module("", &input));
    });
}

#[test]
fn it_changes_no_decision_in_any_stream() {
    let padded = strategies::event().prop_map(|event| match event.0.get("requestObject") {
        Some(_) => {
            event.set("/requestObject/pad", "p".repeat(200)).set("/responseObject/pad", "p".repeat(200))
        }
        None => event,
    });
    for_all(25, (strategies::settings(), strategies::stream(padded, 150)), |(settings, input)| {
        assert!(
            expanded(&through_component(&format!("{COMPACT}{settings}"), &file(&input)))
                == through_component(&settings, &file(&input))
        );
    });
}
