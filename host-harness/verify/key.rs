//! An event's key under a rule: a digest of all in it that the rule may not ignore.
//!
//! Key order, escapes and the spelling of a whole number do not count, since shippers change them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value};

use super::digest::{Digest, digest};
use super::policy::{Ignored, Step};
use super::request::{CREDENTIAL, Request};
use super::shipper_fields::without_noise;
use crate::event::form::{Form, around_present_times, is_digits, is_number, is_time};
use crate::event::{AUDIT_FIELDS, Time, repeated_keys};

const MAX_AUDIT_ID: usize = 64;
const REASON: &str = "authorization.k8s.io/reason";

/// The parts of an event's key. Which of them must be equal in a repeat depends on the rule.
pub struct Parts {
    /// Everything but the credential and the answer.
    pub request: Digest,
    pub credential: Option<Digest>,
    pub answer: Option<Digest>,
}

/// `shipper_fields` are the names in the policy's `ignore_log_fields`.
pub fn of_event(request: &Request, ignored: &Ignored, shipper_fields: &[String]) -> Parts {
    let (json, now) = (request.json(), request.time);
    let Some(members) = json.as_object() else {
        return Parts { request: of_value(json), credential: None, answer: None };
    };
    let compared = |value: &Value, ignored: Ignored| reduced(value, &ignored, now, true);
    let rest = of_members(members, |name, value| {
        let ignored = ignored.at_member(name);
        match (name, value) {
            _ if is_ignored_whole(&ignored) || is_type(name, value) => None,
            ("responseObject", _) | ("requestURI", Value::String(_)) => None,
            ("auditID", Value::String(id)) if id.len() <= MAX_AUDIT_ID && id.is_ascii() => None,
            ("stageTimestamp" | "requestReceivedTimestamp", _) if is_time(value) => None,
            ("annotations", Value::Object(annotations)) => Some(of_annotations(annotations, &ignored, now)),
            ("user", _) => compared(&without_credential(value), ignored),
            _ if is_own_field(name) => compared(value, ignored),
            _ => compared(&without_noise(name, value, shipper_fields)?, ignored),
        }
    });
    let in_extra = ignored.at_member("user").at_member("extra").at_member(CREDENTIAL);
    Parts {
        request: rest.wrapping_add(of_uri(request, ignored)),
        credential: json["user"]["extra"].get(CREDENTIAL).and_then(|id| compared(id, in_extra)),
        answer: members
            .get("responseObject")
            .and_then(|it| compared(it, ignored.at_member("responseObject"))),
    }
}

fn without_credential(user: &Value) -> Value {
    let mut user = user.clone();
    user.get_mut("extra").and_then(Value::as_object_mut).map(|extra| extra.remove(CREDENTIAL));
    user
}

/// Whether a reader may take this top-level field for one of the event's own. Go's ignores the case of letters.
pub fn is_own_field(name: &str) -> bool {
    name.contains(repeated_keys::MARK) || AUDIT_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(name))
}

/// The events of a log file say their type, and those of a webhook do not.
pub fn is_type(name: &str, value: &Value) -> bool {
    name == "kind" && value == "Event" || name == "apiVersion" && value == "audit.k8s.io/v1"
}

/// The binding that allowed the request. It is not in the key, but each new one must be seen.
pub fn binding<'r>(request: &'r Request, ignored: &Ignored) -> Option<&'r str> {
    let is_ignored = is_ignored_whole(&ignored.at_member("annotations").at_member(REASON));
    request.json()["annotations"][REASON].as_str().filter(|reason| names_a_binding(reason) && !is_ignored)
}

fn names_a_binding(reason: &str) -> bool {
    reason.starts_with("RBAC: allowed by ")
}

pub fn of_value(value: &Value) -> Digest {
    reduced(value, &Ignored::new([]), None, false).unwrap_or_default()
}

/// Leaves out the members for which `of_member` gives nothing.
pub fn of_members(
    members: &Map<String, Value>,
    of_member: impl Fn(&str, &Value) -> Option<Digest>,
) -> Digest {
    let digests = members.iter().filter_map(|(name, value)| Some(digest((name, of_member(name, value)?))));
    digest(('{', digests.fold(0, Digest::wrapping_add)))
}

fn is_ignored_whole(ignored: &Ignored) -> bool {
    ignored.arrived().any(|form| form == Form::Anything)
}

/// The digest of a value without what is ignored in it. Nothing if the rule ignores even whether it is there.
fn reduced(value: &Value, ignored: &Ignored, now: Option<Time>, into_strings: bool) -> Option<Digest> {
    if is_ignored_whole(ignored) {
        return None;
    }
    if ignored.arrived().any(|form| form.fits(value, now)) {
        return Some(digest('?'));
    }
    if into_strings && let Some((json, ignored)) = ignored.inside_string(value) {
        return Some(digest(('\'', reduced(&json, &ignored, now, false))));
    }
    let of_child = |child: &Value, ignored: Ignored| reduced(child, &ignored, now, into_strings);
    Some(match value {
        Value::Object(members) => of_members(members, |name, child| of_child(child, ignored.at_member(name))),
        Value::Array(elements) => (0..)
            .zip(elements)
            .filter_map(|(index, child)| of_child(child, ignored.at_element(index, child)))
            .fold(digest('['), |before, element| digest((',', before, element))),
        Value::String(text) if ignored.arrived().any(|form| form == Form::TimesWithin) => {
            digest(('~', around_present_times(text, now)))
        }
        Value::String(text) if ignored.arrived().any(|form| form == Form::PageToken) => {
            digest(('>', of_continue_token(text).ok_or(text)))
        }
        Value::String(text) => digest(('"', text)),
        Value::Number(number) => match number.as_f64().filter(|it| it.abs() < 9e15) {
            Some(exact) => digest(('0', exact.to_bits())),
            None => digest(('9', number)),
        },
        _ => digest(('!', value.as_bool())),
    })
}

fn of_annotations(annotations: &Map<String, Value>, ignored: &Ignored, now: Option<Time>) -> Digest {
    of_members(annotations, |name, value| {
        let rest = reduced(value, &ignored.at_member(name), now, true)?;
        let text = value.as_str().unwrap_or_default();
        match name {
            REASON if names_a_binding(text) => Some(digest('?')),
            "authentication.k8s.io/stale-token" => {
                match text.rsplit_once("seconds after warning threshold: ") {
                    Some((subject, seconds)) if is_digits(seconds) => Some(digest(('?', subject))),
                    _ => Some(rest),
                }
            }
            _ if name.starts_with("apiserver.latency.k8s.io/") && Form::Duration.fits(value, now) => None,
            _ => Some(rest),
        }
    })
}

pub fn of_uri(request: &Request, ignored: &Ignored) -> Digest {
    if is_ignored_whole(&ignored.at_member("requestURI")) {
        return 0;
    }
    let mut path: Vec<&str> = request.path().split('/').collect();
    if ignored.at_member("objectRef").at_member("name").arrived().next().is_some()
        && let Some(name) = path.iter_mut().rfind(|segment| request.object_ref.name == **segment)
    {
        *name = "";
    }
    let ignored = ignored.at_member("parameters");
    let of_parameter = |(name, value): (&str, &str)| {
        let ignored = ignored.at_member(name);
        let rest = match name {
            _ if is_ignored_whole(&ignored) || name.is_empty() && value.is_empty() => return None,
            "timeout" | "timeoutSeconds" if Form::Duration.fits_text(value, None) => return None,
            _ if ignored.arrived().any(|form| form.fits_text(value, request.time)) => Some(0),
            "resourceVersion" if request.is_read() && is_number(value) => Some(0),
            "continue" if request.is_read() => of_continue_token(value),
            _ => None,
        };
        Some(digest((name, rest.ok_or(value))))
    };
    digest((path, request.parameters().filter_map(of_parameter).collect::<Vec<_>>()))
}

/// A list's `continue` token without its version, which leaves the place at which the list goes on.
fn of_continue_token(token: &str) -> Option<Digest> {
    let json: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
    let version = [Step::Key("rv".into())];
    reduced(&json, &Ignored::new([(&version[..], Form::Number)]), None, false)
}
