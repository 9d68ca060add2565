//! Tells what a write changed, apart from the bookkeeping that changes on every write.

use serde_json::Value;

use crate::event::parse_time;

/// Calls `found` with the path of each value that differs, and its two versions. Arrays appear as `[*]`.
///
/// Versions, field ownership and one time replaced by another are not differences.
pub fn differences(old: &Value, new: &Value, found: &mut dyn FnMut(&str, &Value, &Value)) {
    walk(&mut String::new(), old, new, found);
}

fn walk(path: &mut String, old: &Value, new: &Value, found: &mut dyn FnMut(&str, &Value, &Value)) {
    if old == new || matches!(path.as_str(), "metadata.resourceVersion" | "metadata.managedFields") {
        return;
    }
    let length = path.len();
    let mut descend = |step: &str, old: &Value, new: &Value| {
        path.push_str(if length == 0 || step == "[*]" { "" } else { "." });
        path.push_str(step);
        walk(path, old, new, found);
        path.truncate(length);
    };
    match (old, new) {
        (Value::Object(before), Value::Object(after)) => {
            for key in after.keys().chain(before.keys().filter(|key| !after.contains_key(*key))) {
                descend(key, &old[key], &new[key]);
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).for_each(|(old, new)| descend("[*]", old, new));
        }
        (Value::String(before), Value::String(after)) => match (object_in(before), object_in(after)) {
            (Some(old), Some(new)) => walk(path, &old, &new, found),
            _ if parse_time(before).is_some() && parse_time(after).is_some() => {}
            _ => found(path, old, new),
        },
        _ => found(path, old, new),
    }
}

/// Leader election keeps its record as JSON inside an annotation.
fn object_in(text: &str) -> Option<Value> {
    text.starts_with('{').then(|| serde_json::from_str(text).ok()).flatten()
}
