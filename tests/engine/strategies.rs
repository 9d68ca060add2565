//! What the property tests draw from: streams of events, JSON values, and damage to text.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::support::events::Event;

/// Requests of so few kinds that a short stream has repeats, changes and protected events.
pub fn event() -> impl Strategy<Value = Event> {
    let version = || 8..12_usize;
    let watch = |version: usize| {
        Event::new("watch", "/pods", "")
            .query(&format!("resourceVersion={}&timeoutSeconds={version}", version - 8))
    };
    let no_op_write = |(spec, version)| {
        Event::write("update", "example.com/widgets", json!({"spec": spec}), [version, version])
    };
    let request = prop_oneof![
        (select(&["/pods", "/secrets"]), select(&["a", "b"]))
            .prop_map(|(resource, name)| Event::new("get", resource, name)),
        version().prop_map(Event::lease_renewal),
        version().prop_map(watch),
        (0..2_u8, version()).prop_map(no_op_write),
        version().prop_map(|version| Event::new("update", "/pods", "a")
            .set("/objectRef/resourceVersion", version.to_string())),
        Just(Event::new("delete", "/pods", "a")),
    ];
    let user = select(&["system:node:a", "system:node:a", "system:node:b", "someone"]);
    let code = select(&[200_u16, 200, 200, 404, 403]);
    (request, user, code).prop_map(|(request, user, code)| request.by(user).code(code))
}

/// The lines of a log of up to `most` of these events. Time mostly moves on by a second or two, often steps
/// back a little, and for one event in fifty is years off.
pub fn stream(events: impl Strategy<Value = Event>, most: usize) -> impl Strategy<Value = Vec<String>> {
    let error = prop_oneof![49 => Just(0.0), 1 => -5e7..5e7];
    vec((events, -1.0..3.0_f64, error), 1..=most).prop_map(|steps| {
        let mut now = 0.0;
        let line = |(number, (event, pause, error)): (usize, (Event, f64, f64))| {
            now += pause;
            event.line(number, now + error)
        };
        steps.into_iter().enumerate().map(line).collect()
    })
}

/// A policy with no rules of its own, whose windows end and whose keys run out within a short stream.
pub fn settings() -> impl Strategy<Value = String> {
    (1..200_u32, 0..400_u32, 1..80_u32).prop_map(|(window, full_body_every, max_keys)| {
        format!("window = \"{window}s\"\nfull_body_every = \"{full_body_every}s\"\nmax_keys = {max_keys}\n")
    })
}

pub fn json() -> impl Strategy<Value = Value> {
    let text = || {
        vec(select(&['a', 'b', '"', '\\', '/', '\n', '\u{1}', '\u{7f}', 'é', '😀']), 0..12)
            .prop_map(String::from_iter)
    };
    let scalar = prop_oneof![
        1 => any::<Option<bool>>().prop_map(Value::from),
        1 => any::<i32>().prop_map(Value::from),
        1 => (0.0..1.0_f64, -30..30).prop_map(|(digits, power)| json!(digits * 10f64.powi(power))),
        2 => text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 64, 3, move |inner| {
        let wide = vec(any::<u8>().prop_map(|key| (format!("k{key}"), json!(1))), 0..60);
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((text(), inner), 0..5).prop_map(Value::from_iter),
            wide.prop_map(Value::from_iter),
        ]
    })
}

/// Bytes that mean something to one of the parsers, with `|` between them.
const FRAGMENTS: &[u8] = b"\"|\\|{|}|[|]|,|:| |\t|0|1|9|-|.|e|&|a|\0|\xff|\xc3\xa9|\\u0026|\\u0061|\\ud800|\
                           \\ud83d\\ude00|\\\\|\\\"|null|\"verb\":\"get\",|\\/";

/// One or two edits, each a place, how many bytes go, and what comes in their stead.
#[derive(Clone, Debug)]
pub struct Damage(Vec<(Index, usize, &'static [u8])>);

impl Damage {
    pub fn done_to(&self, text: impl AsRef<[u8]>) -> Vec<u8> {
        let mut text = text.as_ref().to_vec();
        for (place, removed, fragment) in &self.0 {
            let at = place.index(text.len() + 1);
            text.splice(at..text.len().min(at + removed), fragment.iter().copied());
        }
        text
    }
}

pub fn damage() -> impl Strategy<Value = Damage> {
    let fragment = select(FRAGMENTS.split(|&byte| byte == b'|').collect::<Vec<_>>());
    // Half of the edits keep the length, which is the change that a template could miss.
    let removed = prop_oneof![1 => Just(Some(0)), 2 => Just(None), 1 => (0..9_usize).prop_map(Some)];
    let edit = (any::<Index>(), removed, fragment)
        .prop_map(|(place, removed, fragment)| (place, removed.unwrap_or(fragment.len()), fragment));
    vec(edit, 1..=2).prop_map(Damage)
}
