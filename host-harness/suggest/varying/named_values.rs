//! The fields of a line that `ignore_log_fields` can name, with their values.

use serde_json::{Map, Value};

use crate::event::{AUDIT_FIELDS, Event, LogLine, TIME_KEYS, split_prefix};

/// Without these a line says nothing, so they are never offered.
const MEANING: [&str; 5] = ["msg", "message", "log", "err", "error"];

pub fn named_values(line: &[u8]) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let message = LogLine::parse(line).message;
    let (prefix, json) = split_prefix(&message);
    match serde_json::from_slice::<Map<String, Value>>(json) {
        Ok(mut members) => {
            let is_event = Event::parse(&message).is_some();
            members.retain(|key, _| !(is_event && (AUDIT_FIELDS.contains(&&**key) || key == "folded")));
            members.iter().for_each(|(name, value)| in_json(name, value, &mut found));
            in_text(&String::from_utf8_lossy(prefix), &mut found);
        }
        Err(_) => in_text(&String::from_utf8_lossy(&message), &mut found),
    }
    found.retain(|(name, _)| is_plain(name) && !MEANING.contains(&&**name) && !TIME_KEYS.contains(&&**name));
    found
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

fn is_plain(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.trim_start_matches('@').chars().all(is_in_name)
}

// The parser's limit on nesting bounds this recursion.
fn in_json(name: &str, value: &Value, found: &mut Vec<(String, String)>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(name, value)| in_json(name, value, found)),
        Value::Array(entries) => entries.iter().for_each(|entry| in_json("", entry, found)),
        _ => found.push((name.into(), value.to_string())),
    }
}

/// For `name=value`, `name="value"`, `"name"="value"` and `"name": value`.
fn in_text(mut text: &str, found: &mut Vec<(String, String)>) {
    while let Some(sign) = text.find(['=', ':']) {
        let (before, after) = (&text[..sign], &text[sign + 1..]);
        let is_field = text[sign..].starts_with('=') || before.ends_with('"');
        let after = if text[sign..].starts_with(':') { after.trim_start_matches(' ') } else { after };
        let length = match after.strip_prefix('"') {
            _ if !is_field || after.starts_with(['{', '[']) => 0,
            Some(quoted) => quoted.find('"').map_or(after.len(), |end| end + 2),
            None => after.find([' ', '\t', ',', ';', '}', ')', ']']).unwrap_or(after.len()),
        };
        if length > 0 {
            let name = before.trim_end_matches('"').rsplit(|it| !is_in_name(it)).next().unwrap_or_default();
            found.push((name.into(), after[..length].into()));
        }
        text = &after[length..];
    }
}
