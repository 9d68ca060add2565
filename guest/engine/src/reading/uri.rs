//! Reduces a request's URI to what is compared.

use alloc::vec::Vec;

use super::context::{Context, MASK};
use super::holes::{Filling, Holes, push_hole, push_holes_of_form};
use crate::bytes::{after, find, head, is};
use crate::event::form::{Form, is_duration, is_number};
use crate::event::query::{self, Parameter};

/// What the comparison does with a parameter.
enum Treatment {
    Compare,
    /// It may be absent, or hold what the filling allows.
    LeaveOut(Option<Filling>),
    Mask(Form),
}

pub(super) fn push_uri(compared: &mut Vec<u8>, holes: &mut Holes, context: &Context) {
    let (event, uri) = (context.event, &context.event.uri);
    let name = event.object.as_ref().filter(|_| context.rule.is_some_and(|rule| rule.ignores_name));
    for segment in path_without(event.path(), name.map_or(&[][..], |object| &object.name)) {
        compared.extend_from_slice(segment);
    }
    let mut separator = b'?';
    for parameter in event.parameters() {
        let mut push = |parts: &[&[u8]]| {
            compared.push(core::mem::replace(&mut separator, b'&'));
            parts.iter().for_each(|part| compared.extend_from_slice(part));
        };
        let open_place = || {
            uri.literal_source_of(parameter.value_place())
                .filter(|_| !context.policy.matches_on_parameter(parameter.name))
        };
        let Parameter { name, value, place } = parameter;
        match treatment(parameter, context) {
            Treatment::LeaveOut(filling) => {
                filling
                    .zip(open_place())
                    .inspect(|&(filling, place)| push_hole(holes, place, filling, value));
            }
            Treatment::Mask(form) => {
                push(&[name, b"=", &[MASK]]);
                open_place().inspect(|&place| push_holes_of_form(holes, place, form, value));
            }
            Treatment::Compare => {
                match token_without_version(value).filter(|_| name == b"continue" && event.is_read) {
                    Some([version, rest]) => push(&[name, b"=", version, rest]),
                    None => push(&[place.of(&uri.text)]),
                }
            }
        }
    }
}

/// What stands for the version in a list's `continue` token, and the rest of the token.
pub(super) fn token_without_version(token: &[u8]) -> Option<[&[u8]; 2]> {
    let (version, beside) = query::version_in_token(token)?;
    Some([head(&[MASK, b',', b'"', b's'], 1 + beside.len()), after(token, version.end())])
}

fn treatment(Parameter { name, value, .. }: Parameter, context: &Context) -> Treatment {
    let event = context.event;
    let mut ignored = context.rule.iter().flat_map(|rule| &rule.ignored_parameters);
    let by_rule = ignored.find(|(pattern, form)| {
        pattern.matches(name) && form.is_none_or(|form| form.fits(value, &event.present))
    });
    let is_later_version = is(name, b"resourceVersion") && event.is_read && is_number(value);
    match (name, by_rule.map(|&(_, form)| form)) {
        (_, Some(None)) if is_later_version => Treatment::LeaveOut(Some(Filling::Number)),
        // These can decide which rule applies, so a template keeps their values.
        (b"resourceVersion" | b"sendInitialEvents" | b"dryRun", Some(None)) => Treatment::LeaveOut(None),
        (_, Some(None)) => Treatment::LeaveOut(Some(Filling::Word)),
        (b"timeout" | b"timeoutSeconds", _) if is_duration(value) => {
            Treatment::LeaveOut(Some(Filling::Shape))
        }
        _ if is_later_version => Treatment::Mask(Form::Number),
        (b"resourceVersion", _) | (_, None) => Treatment::Compare,
        (_, Some(Some(form))) => Treatment::Mask(form),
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
