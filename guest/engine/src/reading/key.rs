//! Finds an event's rule, its key, and the places in it that a record with a count changes.

use alloc::vec::Vec;

use super::comparison::{Comparison, push_separated};
use super::context::Context;
use super::copier::with_comma;
use super::frame::Frame;
use super::hashes::Hashes;
use super::{Class, Evidence, Foldable, Time};
use crate::bytes::{Span, is, push_decimal};
use crate::digest::{Digest, Seed};
use crate::event::{Event, ObjectRef, Protections};
use crate::json::{Json, Node, ROOT};
use crate::policy::{ExactField, Policy, RuleAction, Writes};
use crate::record::{Layout, Reason};

/// Finds the rule of a well-formed event and, if the event may fold, its key.
pub(super) fn classify<'a>(
    event: &Event<'a>,
    json: Json<'a>,
    frame: Frame,
    tag: &[u8],
    policy: &Policy,
    hashes: &mut Hashes,
    comparison: &mut Comparison,
) -> (Option<usize>, Class) {
    let (seed, protections) = (hashes.seed, Protections::of(event, &policy.machines));
    let found = policy.rules.iter().enumerate().find(|(_, rule)| rule.applies_to(event, json, protections));
    let context = Context { event, protections, rule: found.map(|(_, rule)| rule), policy, seed };
    let Some((index, rule)) = found.filter(|(_, rule)| rule.action != RuleAction::Keep) else {
        // The event needs no key, but its holes give it a template, which makes a flood that must pass cheap too.
        // A write with an answer never matches a template, since that answer is new each time.
        if comparison.holes.are_wanted() && (!event.may_have_written || event.places.response.is_none()) {
            comparison.push_event(json, &context);
        }
        let unprotected = if found.is_some() { Reason::Kept } else { Reason::NoRule };
        let reason = protections.first().map_or(unprotected, Reason::Protected);
        return (found.map(|(index, _)| index), Class::Passes(reason));
    };
    // Its key would hold both versions, and no later write can move the object between the same two.
    if rule.writes == Writes::Unchanged
        && event.may_have_written
        && event.keeps_the_version(json) == Some(false)
    {
        return (Some(index), Class::Passes(Reason::First));
    }
    let mut layout = Layout { audit_id: event.places.audit_id, ..layout(json, frame) };
    let outside_event = comparison.compared.len();
    comparison.push_event(json, &context);
    let mut evidence = Evidence { received: event.places.received_time, ..Evidence::default() };
    if let RuleAction::Sample { exact, .. } = &rule.action {
        comparison.compared.truncate(outside_event);
        exact.iter().for_each(|&field| push_exact(comparison, event, field));
    } else {
        // A detection such as "the image is not in the allowed list" fires on a create that lacks its request.
        if !is(&event.verb, b"create") || event.is_delegated_review {
            layout.bodies = body_cuts(event, json);
        }
        let mut hash_at = |place: Option<Span>| place.map_or(0, |place| hashes.of(place.of(json.text)));
        (evidence.binding, evidence.credential) =
            (hash_at(comparison.binding), hash_at(comparison.credential));
        evidence.answer = comparison.answer;
        evidence.is_paced = rule.max_window.is_some() && (event.is_read || event.is_delegated_review);
        if evidence.is_paced || evidence.credential != 0 {
            evidence.client = hashes.of_all(&[tag, &event.user, &event.source_ip, &event.user_agent]);
        }
    }
    if event.may_have_written && rule.writes != Writes::Any {
        let place = |version: Option<&Node>| version.map_or(Span::default(), |node| json.content(node));
        (evidence.sent, evidence.returned) =
            (place(event.sent_version(json)), place(event.returned_version(json)));
    }
    let mut digest = digest(&mut comparison.compared, tag, index, seed);
    digest.0 ^= evidence.credential;
    (
        Some(index),
        Class::Foldable(Foldable { digest, time: Time::At(event.places.stage_time), layout, evidence }),
    )
}

fn push_exact(comparison: &mut Comparison, event: &Event, field: ExactField) {
    let no_object = ObjectRef::default();
    let object = event.object.as_ref().unwrap_or(&no_object);
    let parts: [&[u8]; 3] = match field {
        ExactField::Caller => [&event.user, event.impersonated.as_deref().unwrap_or_default(), b""],
        ExactField::Verb => [&event.verb, b"", b""],
        ExactField::Resource => [&object.group, &object.resource, &object.subresource],
        ExactField::Code => return push_decimal(&mut comparison.compared, event.code.unwrap_or(0).into(), 5),
        ExactField::Namespace => [&object.namespace, b"", b""],
        ExactField::Name => [&object.name, b"", b""],
        ExactField::UserAgent => [&event.user_agent, b"", b""],
        ExactField::SourceIp => [&event.source_ip, b"", b""],
        ExactField::Stage => [&event.stage, b"", b""],
        ExactField::Uri => [if event.places.uri.is_some() { &comparison.uri } else { b"" }, b"", b""],
    };
    parts.iter().for_each(|part| push_separated(&mut comparison.compared, part));
}

pub(super) fn digest(compared: &mut Vec<u8>, tag: &[u8], rule: usize, seed: Seed) -> Digest {
    compared.extend_from_slice(tag);
    compared.extend_from_slice(&(tag.len() as u32).to_le_bytes());
    compared.extend_from_slice(&(rule as u32).to_le_bytes());
    seed.digest(compared)
}

pub(super) fn layout(json: Json, frame: Frame) -> Layout {
    let splice_at = json.node(ROOT).map_or(0, |root| root.value.start + 1);
    Layout { spelling: frame.spelling, line: frame.line, splice_at, ..Layout::default() }
}

fn body_cuts(event: &Event, json: Json) -> [Span; 2] {
    let (request, response) = (event.places.request, event.places.response);
    let ordered = if request.is_none() || response.is_some() && response < request {
        [response, request]
    } else {
        [request, response]
    };
    let mut from = 0;
    ordered.map(|body| {
        let cut =
            body.and_then(|id| json.node(id)).map_or(Span::default(), |node| with_comma(json, node, from));
        from = cut.end();
        cut
    })
}
