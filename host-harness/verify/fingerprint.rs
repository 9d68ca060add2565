//! Digests that are equal for equal JSON, whatever a shipper did to its key order and escapes.

use std::collections::BTreeMap;

use blake3::Hasher;
use serde_json::Value;
use serde_json::value::RawValue;

pub type Digest = u128;

pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Digest {
    let mut hasher = Hasher::new();
    parts.into_iter().for_each(|part| add_part(&mut hasher, part.as_ref()));
    finish(&hasher)
}

fn add_part(hasher: &mut Hasher, part: &[u8]) {
    hasher.update(&part.len().to_le_bytes()).update(part);
}

fn finish(hasher: &Hasher) -> Digest {
    let mut bytes = [0; 16];
    hasher.finalize_xof().fill(&mut bytes);
    Digest::from_le_bytes(bytes)
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint {
    /// Everything but the bodies and `folded`.
    pub head: Digest,
    pub bodies: Option<Digest>,
    pub folded: Option<Digest>,
}

impl Fingerprint {
    pub fn of(text: &[u8], folded: Option<&str>) -> Self {
        let folded = folded.map(|json| digest([canonical(json)]));
        let Ok(members) = serde_json::from_slice::<BTreeMap<String, &RawValue>>(text) else {
            return Self { head: digest([text]), bodies: None, folded };
        };
        let (mut head, mut bodies) = (Hasher::new(), Hasher::new());
        for (key, value) in members {
            let hasher = match (key.as_str(), value.get()) {
                // A webhook's events lack the last two, and a log file's have them.
                ("folded", _) if folded.is_some() => continue,
                ("kind", "\"Event\"") | ("apiVersion", "\"audit.k8s.io/v1\"") => continue,
                ("requestObject" | "responseObject", _) => &mut bodies,
                _ => &mut head,
            };
            add_part(hasher, key.as_bytes());
            add_part(hasher, canonical(value.get()).as_bytes());
        }
        Self { head: finish(&head), bodies: (bodies.count() > 0).then(|| finish(&bodies)), folded }
    }
}

/// JSON that is too deep to parse stands for itself.
pub fn canonical(json: &str) -> String {
    let Ok(mut value) = serde_json::from_str::<Value>(json) else { return json.into() };
    value.sort_all_objects();
    spell_whole_numbers_alike(&mut value);
    value.to_string()
}

fn spell_whole_numbers_alike(value: &mut Value) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(spell_whole_numbers_alike),
        Value::Object(members) => members.values_mut().for_each(spell_whole_numbers_alike),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}
