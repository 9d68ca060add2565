//! Reduces an input to what is compared, and notes the holes: the places where its repeats may differ.

use alloc::string::String;
use alloc::vec::Vec;

use super::context::{Context, MASK};
use super::copier::Copier;
use super::holes::{Filling, Holes, overlaps, push_hole, push_holes, push_holes_of_form};
use super::marking::{Part, mark_event, mask};
use super::uri::{push_uri, token_without_version};
use crate::bytes::{Span, after, between, head};
use crate::event::form::{Form, is_number, time_at_start};
use crate::json::{Json, Mark, NodeId, ROOT, Spelling, Tape, Unescaped, quoted};
use crate::policy::walk;

/// Cannot occur in UTF-8, so it separates the parts of what is compared without ambiguity.
pub(super) const SEPARATOR: u8 = 0xff;

#[derive(Default)]
pub(super) struct Comparison {
    pub compared: Vec<u8>,
    pub holes: Holes,
    /// The compared form of the request's URI.
    pub uri: Vec<u8>,
    /// Where the event names the binding that allowed it, if that is left for its key to judge.
    pub binding: Option<Span>,
    /// Where it names its credential, likewise.
    pub credential: Option<Span>,
    /// A hash of what is compared of its answer, if that is left out of its key. Otherwise 0.
    pub answer: u64,
    embedded_tape: Tape,
}

impl Comparison {
    pub fn clear(&mut self) {
        self.compared.clear();
        self.holes.found.clear();
        (self.binding, self.credential, self.answer) = (None, None, 0);
    }

    pub fn push_event(&mut self, json: Json, context: &Context) {
        let parts = mark_event(json, context, &mut self.holes);
        let is_compared = |&id: &NodeId| json.marks.of(id) == Mark::Compared;
        if let Some(answer) = context.free_answer().filter(is_compared) {
            let start = self.compared.len();
            self.push_value(json, answer, &parts, context);
            self.answer = context.seed.hash(after(&self.compared, start));
            self.compared.truncate(start);
            json.marks.set(answer, Mark::Masked);
        }
        self.push_value(json, ROOT, &parts, context);
    }

    fn push_value(&mut self, json: Json, root: NodeId, parts: &[(NodeId, Part)], context: &Context) {
        let places = &context.event.places;
        let mut copier = Copier::new(json, root);
        while let Some((id, node)) = copier.next_marked(&mut self.compared) {
            match json.marks.of(id) {
                Mark::Ignored if places.latencies.binary_search(&id).is_ok() => {
                    let place = json.content(node);
                    push_hole(&mut self.holes, place, Filling::Shape, place.of(json.text));
                }
                Mark::Ignored => push_holes(&mut self.holes, json, id, &places.decisive, Some),
                Mark::Masked => {
                    self.compared.push(MASK);
                    if Some(id) == places.binding {
                        self.binding = Some(node.value);
                    } else if Some(id) == places.credential {
                        self.credential = Some(node.value);
                    }
                }
                _ if Some(id) == places.uri => {
                    self.uri.clear();
                    push_uri(&mut self.uri, &mut self.holes, context);
                    push_separated(&mut self.compared, &self.uri);
                }
                _ if Some(id) == places.stale_token => self.push_without_seconds(&json.traced_string(node)),
                _ => {
                    let string = json.traced_string(node);
                    let is_decisive = overlaps(&places.decisive, node.value);
                    let source = |place| string.literal_source_of(place).filter(|_| !is_decisive);
                    let parts = parts.iter().filter(|(holder, _)| *holder == id).map(|&(_, part)| part);
                    if parts.clone().any(|part| matches!(part, Part::Json(..))) {
                        self.push_embedded(&string.text, parts, &source, context);
                    } else if parts.clone().any(|part| matches!(part, Part::Times)) {
                        self.push_without_times(&string.text, &source, context);
                    } else {
                        let [start, rest] =
                            token_without_version(&string.text).unwrap_or([&string.text, b""]);
                        push_separated(&mut self.compared, &[start, rest].concat());
                    }
                }
            }
        }
    }

    /// Leaves out the marked values. Those that are partly ignored are for the caller to add.
    pub fn push_json(&mut self, json: Json) {
        let mut copier = Copier::new(json, ROOT);
        while let Some((id, _)) = copier.next_marked(&mut self.compared) {
            if json.marks.of(id) == Mark::Ignored {
                push_holes(&mut self.holes, json, id, &[], Some);
            }
        }
    }

    /// What is compared of a bare event, with its partly ignored strings written as strings again.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        for (index, part) in self.compared.split(|&byte| byte == SEPARATOR).enumerate() {
            let is_string = index % 2 == 1;
            let mut text = String::new();
            for (index, piece) in part.split(|&byte| byte == MASK).enumerate() {
                text += if index == 0 {
                    ""
                } else if is_string {
                    "(ignored)"
                } else {
                    "\"(ignored)\""
                };
                text += &String::from_utf8_lossy(piece);
            }
            json += &if is_string { quoted(&text) } else { text };
        }
        json
    }

    fn push_without_seconds(&mut self, string: &Unescaped) {
        let text = &*string.text;
        let start = text.len() - text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (before, seconds) = (head(text, start), after(text, start));
        if !before.ends_with(b", seconds after warning threshold: ") || !is_number(seconds) {
            return push_separated(&mut self.compared, text);
        }
        push_separated(&mut self.compared, &[before, &[MASK]].concat());
        if let Some(place) = string.literal_source_of(Span::new(start, text.len())) {
            push_hole(&mut self.holes, place, Filling::Number, seconds);
        }
    }

    fn push_without_times(&mut self, text: &[u8], source: &impl Fn(Span) -> Option<Span>, context: &Context) {
        self.compared.push(SEPARATOR);
        let (mut copied_to, mut at) = (0, 0);
        while at < text.len() {
            let found = time_at_start(after(text, at));
            let Some((_, length)) =
                found.filter(|&(time, _)| context.event.present.is_near(time, Form::Time))
            else {
                at += 1;
                continue;
            };
            self.compared.extend_from_slice(between(text, copied_to, at));
            self.compared.push(MASK);
            let place = Span::new(at, at + length);
            source(place)
                .inspect(|&source| push_holes_of_form(&mut self.holes, source, Form::Time, place.of(text)));
            (copied_to, at) = (place.end(), place.end());
        }
        self.compared.extend_from_slice(after(text, copied_to));
        self.compared.push(SEPARATOR);
    }

    fn push_embedded<'p>(
        &mut self,
        text: &[u8],
        parts: impl Iterator<Item = Part<'p>>,
        source: &impl Fn(Span) -> Option<Span>,
        context: &Context,
    ) {
        let tape = &mut self.embedded_tape;
        if tape.scan(text, 0, Spelling::Bare, context.seed).is_none_or(|scanned| scanned.end != text.len()) {
            return push_separated(&mut self.compared, text);
        }
        let json = tape.over(text);
        for part in parts {
            let Part::Json(steps, form) = part else { continue };
            walk(steps, json, |id, rest| match (rest, form) {
                ([], None) => json.marks.set(id, Mark::Ignored),
                ([], Some(form)) => mask(json, id, form, &context.event.present, &mut self.holes, source),
                _ => {}
            });
        }
        self.compared.push(SEPARATOR);
        let mut copier = Copier::new(json, ROOT);
        while let Some((id, _)) = copier.next_marked(&mut self.compared) {
            match json.marks.of(id) {
                Mark::Masked => self.compared.push(MASK),
                _ => push_holes(&mut self.holes, json, id, &[], source),
            }
        }
        self.compared.push(SEPARATOR);
    }
}

pub(super) fn push_separated(compared: &mut Vec<u8>, text: &[u8]) {
    compared.push(SEPARATOR);
    compared.extend_from_slice(text);
    compared.push(SEPARATOR);
}
