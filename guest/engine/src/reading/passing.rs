//! What is noted of every input, whatever becomes of it: who sent it, and which object it may have written.

use super::hashes::Hashes;
use super::{ANY_OBJECT, Caller, Reading, WriteStage};
use crate::bytes::{after, find, head, split_at_byte, starts_with};
use crate::event::Event;
use crate::record::Reason;

/// Names in metrics are cut to this length.
const MAX_CALLER_BYTES: usize = 256;

/// The API server writes `auditID` within this many bytes of an event's start.
const BYTES_BEFORE_ID: usize = 128;

/// For an event that was read to its end.
pub(super) fn of_event(
    event: &Event,
    tag: &[u8],
    reason: Reason,
    size: usize,
    hashes: &mut Hashes,
) -> Reading {
    let object =
        (event.may_have_written || event.is_receipt && !event.is_read).then(|| object_of(event, tag, hashes));
    let write_stage = (!event.is_read && !event.is_delegated_review).then(|| WriteStage {
        audit_id: event.places.audit_id,
        received: event.places.received_time,
        announced: object.filter(|_| event.is_receipt),
    });
    let written = object.filter(|_| event.may_have_written);
    Reading { caller: caller_of(event, hashes), written, write_stage, ..Reading::passing(reason, size) }
}

/// For a `text` that is damaged, cut short or no event. `event` is what could be read of it.
pub(super) fn of_fragment(
    event: &Event,
    text: &[u8],
    tag: &[u8],
    reason: Reason,
    size: usize,
    hashes: &mut Hashes,
) -> Reading {
    let past_id = |text| find(text, b"auditID").map(|at| after(text, at + 1));
    let written = match past_id(text) {
        // A server that died in the middle of a line goes on with the next event in the same line.
        Some(rest) if past_id(rest).is_some() => Some(ANY_OBJECT),
        _ if event.is_read => None,
        _ if event.places.has_whole_object => Some(object_of(event, tag, hashes)),
        Some(_) => Some(ANY_OBJECT),
        None => {
            let may_start_an_event =
                text.len() < BYTES_BEFORE_ID && starts_with(text, b"{") && !text.ends_with(b"}");
            (may_start_an_event || !event.verb.is_empty()).then_some(ANY_OBJECT)
        }
    };
    Reading { caller: caller_of(event, hashes), written, ..Reading::passing(reason, size) }
}

fn caller_of(event: &Event, hashes: &mut Hashes) -> Option<Caller> {
    let mut name = head(&event.user, MAX_CALLER_BYTES);
    if name.len() < event.user.len() {
        name = name.utf8_chunks().next().map_or(&[], |chunk| chunk.valid().as_bytes());
    }
    (!name.is_empty()).then(|| Caller { hash: hashes.of(name), name: name.to_vec() })
}

fn object_of(event: &Event, tag: &[u8], hashes: &mut Hashes) -> u64 {
    // What follows a NUL in a tag keeps keys apart, but is the same stream of writes.
    let (tag, _) = split_at_byte(tag, 0);
    match &event.object {
        Some(object) => {
            hashes.of_all(&[tag, &object.group, &object.resource, &object.namespace, &object.name])
        }
        None => hashes.of_all(&[tag, event.path()]),
    }
}
