//! Finds the values that a shipper or a store adds to say when, and as which record, it read an event.

use alloc::vec::Vec;

use super::holes::{Filling, Holes, push_hole};
use crate::bytes::{Span, digit_count, find, is_plain, same};
use crate::json::{Json, JsonType, Mark, NodeId};
use crate::timestamp;

const MAX_NUMBER_BYTES: usize = 32;
const MAX_ID_BYTES: usize = 64;

/// Masks such values at any depth of `field`, which is not the API server's. `named` are the policy's own.
pub(super) fn mask_shippers_values(json: Json, field: NodeId, named: &[Vec<u8>], holes: &mut Holes) {
    for (id, place) in json.scalars(field) {
        let Some(node) = json.node(id).filter(|_| json.marks.of(id) == Mark::Compared) else { continue };
        let (name, text) = (node.key.of(json.text), place.of(json.text));
        let whole = Span::new(place.start(), place.start() + digit_count(text));
        let is_number = !whole.is_empty()
            && text.len() <= MAX_NUMBER_BYTES
            && (node.kind == JsonType::Number || whole == place);
        let is_named = named.iter().any(|other| same(other, name));
        if timestamp::parse(text).is_some() {
            push_hole(holes, place, Filling::Time, text);
        } else if is_number && (is_named || names_a_position(name) || names_a_record(name)) {
            push_hole(holes, whole, Filling::Number, whole.of(json.text));
            let fraction = Span::new(place.end().min(whole.end() + 1), place.end());
            push_hole(holes, fraction, Filling::Digits, fraction.of(json.text));
        } else if is_named || text.len() <= MAX_ID_BYTES && is_plain(text) && names_a_record(name) {
            if node.kind == JsonType::String {
                push_hole(holes, place, Filling::Text, text);
            }
        } else {
            continue;
        }
        json.marks.set(id, Mark::Masked);
    }
}

/// Such as Filebeat's `offset` and OpenShift Logging's `sequence`.
fn names_a_position(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    matches!(&*name, b"ts" | b"seq")
        || [&b"time"[..], b"date", b"offset", b"sequence"].iter().any(|word| find(&name, word).is_some())
}

/// Such as Panther's `p_row_id` and Cloud Logging's `insertId`.
fn names_a_record(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name.strip_suffix(b"id").map(|rest| rest.strip_suffix(b"_").unwrap_or(rest)).is_some_and(|rest| {
        [&b"row"[..], b"event", b"record", b"insert", b"message"].iter().any(|word| rest.ends_with(word))
    })
}
