//! Takes out of a log line the fields in which its repeats may differ.

use memchr::memmem;
use serde_json::Value;

use super::log_time::quoted_length;

/// controller-runtime draws a UUID for each pass of a loop.
const RECONCILE_ID: &str = "reconcileID";

/// Stands where a value was. It cannot occur in UTF-8.
pub const GAP: u8 = 0xff;

fn is_uuid(text: &[u8]) -> bool {
    let groups = text.split(|&byte| byte == b'-');
    groups
        .map(|group| group.iter().all(u8::is_ascii_hexdigit).then_some(group.len()))
        .eq([8, 4, 4, 4, 12].map(Some))
}

pub fn remove_from_json(value: &mut Value, names: &[String]) {
    match value {
        Value::Object(members) => members.retain(|key, member| {
            remove_from_json(member, names);
            let is_id = key == RECONCILE_ID && member.as_str().is_some_and(|id| is_uuid(id.as_bytes()));
            !is_id && (!names.contains(key) || member.is_object() || member.is_array())
        }),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| remove_from_json(entry, names)),
        _ => {}
    }
}

pub fn remove_from_text(text: Vec<u8>, names: &[String]) -> Vec<u8> {
    let text = without_values(&text, RECONCILE_ID, is_uuid);
    names.iter().fold(text, |text, name| without_values(&text, name, |_| true))
}

/// For `name=value`, `name="value"`, `"name"="value"` and `"name": value`.
fn without_values(text: &[u8], name: &str, may_go: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let (mut kept, mut copied) = (Vec::with_capacity(text.len()), 0);
    for at in memmem::find_iter(text, name) {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
        if at < copied || text[..at].last().is_some_and(is_in_word) {
            continue;
        }
        let rest = &text[at + name.len()..];
        let signs = ["=", "\"=", "\": ", "\":"];
        let Some(rest) = signs.iter().find_map(|sign| rest.strip_prefix(sign.as_bytes())) else { continue };
        let (quote, length) = match rest.first() {
            Some(b'"') => (1, quoted_length(rest).map_or(0, |length| length - 2)),
            Some(b'{' | b'[') => (0, 0),
            _ => (0, rest.iter().take_while(|byte| !b" \t,;})]\"\\".contains(byte)).count()),
        };
        let start = text.len() - rest.len() + quote;
        if length > 0 && may_go(&text[start..start + length]) {
            kept.extend_from_slice(&text[copied..start]);
            kept.push(GAP);
            copied = start + length;
        }
    }
    kept.extend_from_slice(&text[copied..]);
    kept
}
