//! Reduces an input to what is compared, and notes the holes: the places where its repeats may differ.

use alloc::string::String;
use alloc::vec::Vec;

use super::copier::Copier;
use super::holes::{Filling, Hole, overlaps, push_hole, push_holes};
use crate::bytes::{after, find, head};
use crate::digest::Seed;
use crate::event::Event;
use crate::event::query::{self, Parameter};
use crate::glob::any_matches;
use crate::json::{Json, Mark, NodeId, Spelling, Tape, Unescaped, quoted};
use crate::policy::{Policy, Rule, Step, walk};

/// More strings than this that hold JSON are compared whole, which bounds the work on one event.
const MAX_EMBEDDED: usize = 16;

/// Cannot occur in UTF-8, so it separates the parts of what is compared without ambiguity.
pub(super) const SEPARATOR: u8 = 0xff;

/// A string that may hold JSON, and the steps of an ignored path that go on inside it.
type Embedded<'p> = (NodeId, &'p [Step]);

#[derive(Default)]
pub(super) struct Comparison {
    pub compared: Vec<u8>,
    pub holes: Vec<Hole>,
    /// The compared form of the request's URI.
    pub uri: Vec<u8>,
    embedded_tape: Tape,
}

/// What decides how an event's partly ignored strings are compared.
pub(super) struct Context<'a> {
    pub event: &'a Event<'a>,
    pub rule: Option<&'a Rule>,
    pub policy: &'a Policy,
    pub seed: Seed,
}

impl Comparison {
    pub fn clear(&mut self) {
        self.compared.clear();
        self.holes.clear();
    }

    pub fn push_event(&mut self, json: Json, context: &Context) {
        let decisive = &context.event.places.decisive;
        let embedded = mark_ignored(json, context);
        let mut copier = Copier::new(json);
        while let Some((id, node)) = copier.next_marked(&mut self.compared) {
            if node.mark.get() == Mark::Ignored {
                push_holes(&mut self.holes, json, id, decisive, Some);
            } else if Some(id) == context.event.places.uri {
                self.push_uri(&json.traced_string(node), context);
            } else {
                let paths = embedded.iter().filter(|(holder, _)| *holder == id).map(|&(_, steps)| steps);
                self.push_embedded(&json.traced_string(node), paths, overlaps(decisive, node), context.seed);
            }
        }
    }

    /// Leaves out the marked values. Those that are partly ignored are for the caller to add.
    pub fn push_json(&mut self, json: Json) {
        let mut copier = Copier::new(json);
        while let Some((id, node)) = copier.next_marked(&mut self.compared) {
            if node.mark.get() == Mark::Ignored {
                push_holes(&mut self.holes, json, id, &[], Some);
            }
        }
    }

    /// What is compared of a bare event, with its partly ignored strings written as strings again.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        for (index, part) in self.compared.split(|&byte| byte == SEPARATOR).enumerate() {
            let part = String::from_utf8_lossy(part);
            json += &if index % 2 == 0 { part } else { quoted(&part).into() };
        }
        json
    }

    fn push_uri(&mut self, uri: &Unescaped, context: &Context) {
        let event = context.event;
        self.uri.clear();
        let name = event.object.as_ref().filter(|_| context.rule.is_some_and(|rule| rule.ignores_name));
        for segment in path_without(event.path(), name.map_or(&[][..], |object| &object.name)) {
            self.uri.extend_from_slice(segment);
        }
        let mut separator = b'?';
        for parameter in event.parameters() {
            let (compared, filling) = compared_part(parameter, context);
            if !compared.is_empty() {
                self.uri.push(core::mem::replace(&mut separator, b'&'));
                self.uri.extend_from_slice(compared);
            }
            if let Some(filling) = filling.filter(|_| !context.policy.matches_on_parameter(parameter.name))
                && let Some(place) = uri.literal_source_of(parameter.value_place())
            {
                push_hole(&mut self.holes, place, filling, parameter.value);
            }
        }
        push_separated(&mut self.compared, &self.uri);
    }

    fn push_embedded<'p>(
        &mut self,
        string: &Unescaped,
        paths: impl Iterator<Item = &'p [Step]>,
        is_decisive: bool,
        seed: Seed,
    ) {
        let (text, tape) = (&*string.text, &mut self.embedded_tape);
        if tape.scan(text, 0, Spelling::Bare, seed).is_none_or(|scanned| scanned.end != text.len()) {
            return push_separated(&mut self.compared, text);
        }
        let json = tape.over(text);
        for steps in paths {
            walk(steps, json, |id, rest| {
                json.mark(id, if rest.is_empty() { Mark::Ignored } else { Mark::Compared })
            });
        }
        self.compared.push(SEPARATOR);
        let mut copier = Copier::new(json);
        while let Some((id, _)) = copier.next_marked(&mut self.compared) {
            push_holes(&mut self.holes, json, id, &[], |place| {
                string.literal_source_of(place).filter(|_| !is_decisive)
            });
        }
        self.compared.push(SEPARATOR);
    }
}

/// Marks what is ignored of an event. Returns the strings that ignored paths go on into.
fn mark_ignored<'a>(json: Json, context: &Context<'a>) -> Vec<Embedded<'a>> {
    let places = &context.event.places;
    places.always_ignored.iter().for_each(|&id| json.mark(id, Mark::Ignored));
    places.uri.iter().for_each(|&id| json.mark(id, Mark::PartlyIgnored));
    let mut embedded = Vec::new();
    for path in context.rule.map_or(&[][..], |rule| &rule.ignore) {
        walk(&path.steps, json, |id, rest| {
            let holds_json = |node| matches!(json.content(node).of(json.text), [b'{' | b'[', ..]);
            if rest.is_empty() {
                json.mark(id, Mark::Ignored);
            } else if embedded.len() < MAX_EMBEDDED && json.node(id).is_some_and(holds_json) {
                json.mark(id, Mark::PartlyIgnored);
                embedded.push((id, rest));
            }
        });
    }
    embedded
}

pub(super) fn push_separated(compared: &mut Vec<u8>, text: &[u8]) {
    compared.push(SEPARATOR);
    compared.extend_from_slice(text);
    compared.push(SEPARATOR);
}

/// What of a parameter is compared, and what may fill its value in a repeat.
fn compared_part<'a>(parameter: Parameter<'a>, context: &Context<'a>) -> (&'a [u8], Option<Filling>) {
    let is_ignored =
        || context.rule.is_some_and(|rule| any_matches(&rule.ignored_parameters, parameter.name));
    match parameter.name {
        b"timeout" | b"timeoutSeconds" => (b"", Some(Filling::Word)),
        b"resourceVersion" if context.event.is_read && query::is_later_version(parameter.value) => {
            // Every later version is compared as the first one.
            (if is_ignored() { b"" } else { b"resourceVersion=1" }, Some(Filling::Number))
        }
        b"resourceVersion" | b"sendInitialEvents" | b"dryRun" if is_ignored() => (b"", None),
        _ if is_ignored() => (b"", Some(Filling::Word)),
        _ => (parameter.place.of(&context.event.uri), None),
    }
}

/// The parts of `path` around the last segment that is `name`.
fn path_without<'a>(path: &'a [u8], name: &[u8]) -> [&'a [u8]; 2] {
    let (mut found, mut from) = (None, 0);
    while let Some(at) = find(after(path, from), name).filter(|_| !name.is_empty()).map(|at| from + at) {
        from = at + name.len();
        if head(path, at).ends_with(b"/") && matches!(after(path, from), [] | [b'/', ..]) {
            found = Some([head(path, at), after(path, from)]);
        }
    }
    found.unwrap_or([path, &[]])
}
