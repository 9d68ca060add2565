//! The table of protected events, `tests/data/protected.jsonl`, against which the engine and `verify` are tested.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::events::Event;

pub struct Row {
    /// All that the event has, the one that the engine reports first.
    pub protections: Vec<String>,
    pub event: Event,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    protections: Vec<String>,
    /// The verb, then the resource as `Event::new` takes it and a name, or else a path after `url`.
    request: String,
    query: Option<String>,
    /// By JSON pointer.
    #[serde(default)]
    set: Map<String, Value>,
}

pub fn rows() -> Vec<Row> {
    let row = |line| {
        let Written { protections, request, query, set } = serde_json::from_str(line).unwrap();
        let event = match request.split(' ').collect::<Vec<_>>()[..] {
            [verb, "url", path] => {
                Event::new(verb, "/pods", "").without("/objectRef").set("/requestURI", path)
            }
            [verb, resource, name] => Event::new(verb, resource, name),
            [verb, resource] => Event::new(verb, resource, ""),
            _ => panic!("{request}"),
        };
        let event = query.iter().fold(event, |event, query| event.query(query));
        Row {
            protections,
            event: set.into_iter().fold(event, |event, (pointer, value)| event.set(&pointer, value)),
        }
    };
    include_str!("../data/protected.jsonl").lines().map(row).collect()
}

pub fn names() -> BTreeSet<String> {
    rows().into_iter().flat_map(|row| row.protections).collect()
}
