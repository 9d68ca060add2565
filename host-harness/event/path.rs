//! Paths into an event, spelled as a policy takes them: `requestObject.status.conditions[0].reason`.
//!
//! A path is kept as its text. A step is `key`, `"odd key"`, `[index]`, or the wildcard `*` or `[*]`.

use super::text::{is_unprintable, printable};

/// Opens a step that a policy refuses. In a policy's key a star is always a wildcard, and a character that
/// cannot be shown has no escape, so any other spelling of such a key would select other values.
const UNNAMEABLE: &str = "[unnameable ";

pub fn push_key(path: &mut String, key: &str) {
    if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
        return push_step(path, key);
    }
    let quoted = format!("\"{}\"", key.replace('\\', "\\\\").replace('"', "\\\""));
    match key.contains('*') || key.contains(is_unprintable) {
        true => push_step(path, &format!("{UNNAMEABLE}{}]", printable(&quoted).replace('*', "\\u{2a}"))),
        false => push_step(path, &quoted),
    }
}

pub fn push_index(path: &mut String, index: usize) {
    push_step(path, &format!("[{index}]"));
}

fn push_step(path: &mut String, step: &str) {
    if !path.is_empty() && !step.starts_with('[') {
        path.push('.');
    }
    path.push_str(step);
}

/// The path of a value in a JSON patch, as if the body had it in the place where the patch puts it. `target` is
/// the operation's pointer. A policy spells its keys as the pointer does, with `~1` for a slash.
pub fn own_path(path: &str, target: &str) -> String {
    let (["requestObject", _, "value", rest @ ..], Some(pointer)) =
        (&steps(path)[..], target.strip_prefix('/'))
    else {
        return path.into();
    };
    let mut own = String::from("requestObject");
    pointer.split('/').for_each(|key| push_key(&mut own, key));
    rest.iter().for_each(|step| push_step(&mut own, step));
    own
}

/// Whether a policy takes the path.
pub fn is_nameable(path: &str) -> bool {
    !steps(path).iter().any(|step| step.starts_with(UNNAMEABLE))
}

/// Keys keep their quotes, and indexes their brackets.
pub fn steps(path: &str) -> Vec<&str> {
    let (mut steps, mut start, mut is_quoted) = (Vec::new(), 0, false);
    let mut bytes = path.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b'.' | b'[' if !is_quoted && at > 0 => {
                steps.push(&path[start..at]);
                start = at + usize::from(byte == b'.');
            }
            _ => {}
        }
    }
    steps.push(&path[start..]);
    steps
}

pub fn joined(steps: &[&str]) -> String {
    let mut path = String::new();
    steps.iter().for_each(|step| push_step(&mut path, step));
    path
}

/// Whether ignoring `pattern` ignores `path`.
pub fn covers(pattern: &str, path: &str) -> bool {
    let (pattern, path) = (steps(pattern), steps(path));
    pattern.len() <= path.len()
        && pattern.iter().zip(path).all(|(&wanted, step)| wanted == step || wanted == wildcard_for(step))
}

pub fn wildcard_for(step: &str) -> &'static str {
    if is_index(step) { "[*]" } else { "*" }
}

/// The path with `[*]` for each index.
pub fn in_every_element(path: &str) -> String {
    joined(&steps(path).into_iter().map(|step| if is_index(step) { "[*]" } else { step }).collect::<Vec<_>>())
}

fn is_index(step: &str) -> bool {
    step.starts_with('[') && !step.starts_with(UNNAMEABLE)
}
