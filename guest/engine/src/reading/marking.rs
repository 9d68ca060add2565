//! Marks the values of an event that its repeats may differ in.

use alloc::vec::Vec;

use super::context::Context;
use super::holes::{Holes, overlaps, push_holes_of_form};
use super::shipper_fields::mask_shippers_values;
use crate::bytes::Span;
use crate::event::form::{Form, Present};
use crate::json::{Json, JsonType, Mark, NodeId};
use crate::policy::{Step, walk, walk_event};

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
    json: Json,
    context: &Context<'a>,
    holes: &mut Holes,
) -> Vec<(NodeId, Part<'a>)> {
    let Context { event, rule, policy, .. } = *context;
    let places = &event.places;
    places.always_ignored.iter().chain(&places.latencies).for_each(|&id| json.marks.set(id, Mark::Ignored));
    places.uri.iter().chain(&places.stale_token).for_each(|&id| json.marks.set(id, Mark::PartlyIgnored));
    let mut parts = Vec::new();
    for (path, form) in rule.map_or(&[][..], |rule| &rule.ignore) {
        let mut reached = |id, rest: &'a [Step]| {
            let holds_json = |node| matches!(json.content(node).of(json.text), [b'{' | b'[', ..]);
            let is_text = || json.node(id).is_some_and(|node| node.kind == JsonType::String);
            let part = match (rest, *form) {
                ([], None) => return json.marks.set(id, Mark::Ignored),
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
                json.marks.set(id, Mark::PartlyIgnored);
                parts.push((id, part));
            }
        };
        match form {
            None => walk(&path.steps, json, &mut reached),
            Some(_) => walk_event(path, event, json, &mut reached),
        }
    }
    // These two are judged by `folding`, unless the rule ignores some of them.
    for id in places.binding.into_iter().chain(places.credential) {
        if json.node(id).is_some_and(|node| json.marks.first_among(id..node.next).is_none()) {
            json.marks.set(id, Mark::Masked);
        }
    }
    places.foreign.iter().for_each(|&id| mask_shippers_values(json, id, &policy.ignore_log_fields, holes));
    parts
}

/// Masks each value at or under `id` that has the form. `source` finds its place in the input.
pub(super) fn mask(
    json: Json,
    id: NodeId,
    form: Form,
    present: &Present,
    holes: &mut Holes,
    source: &impl Fn(Span) -> Option<Span>,
) {
    for (id, place) in json.scalars(id) {
        let text = place.of(json.text);
        if form.fits(text, present) && json.marks.of(id) == Mark::Compared {
            json.marks.set(id, Mark::Masked);
            source(place).inspect(|&place| push_holes_of_form(holes, place, form, text));
        }
    }
}
