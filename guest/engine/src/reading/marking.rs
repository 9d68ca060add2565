//! Marks the values of an event that its repeats may differ in.

use alloc::vec::Vec;

use super::holes::{Filling, Hole, overlaps, push_hole, push_holes_of_form};
use crate::bytes::{Span, digit_count, find};
use crate::event::Event;
use crate::event::form::{Form, Present};
use crate::json::{Json, Kind, Mark, NodeId};
use crate::policy::{Rule, Step, walk, walk_event};
use crate::timestamp;

/// More strings than this of which parts are ignored are compared whole, which bounds the work on one event.
const MAX_PARTS: usize = 16;

/// What is ignored inside a string.
#[derive(Clone, Copy)]
pub(super) enum Part<'p> {
    /// It holds JSON, in which a path goes on.
    Json(&'p [Step], Option<Form>),
    Times,
    TokenVersion,
}

/// Returns the strings of which parts are ignored, but for the URI and the stale token.
pub(super) fn mark_event<'a>(
    event: &Event,
    json: Json,
    rule: Option<&'a Rule>,
    holes: &mut Vec<Hole>,
) -> Vec<(NodeId, Part<'a>)> {
    let places = &event.places;
    places.always_ignored.iter().chain(&places.latencies).for_each(|&id| json.mark(id, Mark::Ignored));
    places.uri.iter().chain(&places.stale_token).for_each(|&id| json.mark(id, Mark::PartlyIgnored));
    let mut parts = Vec::new();
    for (path, form) in rule.map_or(&[][..], |rule| &rule.ignore) {
        let mut reached = |id, rest: &'a [Step]| {
            let holds_json = |node| matches!(json.content(node).of(json.text), [b'{' | b'[', ..]);
            let is_text = || json.node(id).is_some_and(|node| node.kind == Kind::String);
            let part = match (rest, *form) {
                ([], None) => return json.mark(id, Mark::Ignored),
                ([], Some(Form::TimesWithin)) if is_text() => Part::Times,
                ([], Some(Form::PageToken)) if is_text() => Part::TokenVersion,
                ([], Some(form)) => {
                    let source = |place| (!overlaps(&places.decisive, place)).then_some(place);
                    return mask(json, id, form, &event.present, holes, &source);
                }
                _ if json.node(id).is_some_and(holds_json) => Part::Json(rest, *form),
                _ => return,
            };
            if parts.len() < MAX_PARTS {
                json.mark(id, Mark::PartlyIgnored);
                parts.push((id, part));
            }
        };
        match form {
            None => walk(&path.steps, json, &mut reached),
            Some(_) => walk_event(&path.steps, event, json, &mut reached),
        }
    }
    if let Some(binding) =
        places.binding.and_then(|id| json.node(id)).filter(|node| node.mark.get() == Mark::Compared)
    {
        binding.mark.set(Mark::Masked);
    }
    places.foreign.iter().for_each(|&id| mask_shippers_own(json, id, holes));
    parts
}

/// Masks each value at or under `id` that has the form. `source` finds its place in the input.
pub(super) fn mask(
    json: Json,
    id: NodeId,
    form: Form,
    present: &Present,
    holes: &mut Vec<Hole>,
    source: &impl Fn(Span) -> Option<Span>,
) {
    for (id, place) in json.scalars(id) {
        let text = place.of(json.text);
        if form.fits(text, present)
            && let Some(node) = json.node(id).filter(|node| node.mark.get() == Mark::Compared)
        {
            node.mark.set(Mark::Masked);
            source(place).inspect(|&place| push_holes_of_form(holes, place, form, text));
        }
    }
}

/// Masks a field beside the event's own if it says when or where the shipper read the event.
fn mask_shippers_own(json: Json, id: NodeId, holes: &mut Vec<Hole>) {
    // Filebeat writes `log.offset`.
    let id = json.member(id, b"offset").map_or(id, |(inner, _)| inner);
    let Some(node) = json.node(id).filter(|node| node.mark.get() == Mark::Compared) else { return };
    let Some((_, place)) = json.scalars(id).next().filter(|&(first, _)| first == id) else { return };
    let (name, text) = (node.key.of(json.text).to_ascii_lowercase(), place.of(json.text));
    let is_named =
        name == b"ts" || [&b"time"[..], b"date", b"offset"].iter().any(|word| find(&name, word).is_some());
    let whole = Span::new(place.start(), place.start() + digit_count(text));
    if timestamp::parse(text).is_some() {
        push_hole(holes, place, Filling::Time, text);
    } else if is_named
        && !whole.is_empty()
        && text.len() <= 32
        && (node.kind == Kind::Number || whole == place)
    {
        push_hole(holes, whole, Filling::Number, whole.of(json.text));
        let fraction = Span::new(place.end().min(whole.end() + 1), place.end());
        push_hole(holes, fraction, Filling::Digits, fraction.of(json.text));
    } else {
        return;
    }
    node.mark.set(Mark::Masked);
}
