//! The fields in which two events or two objects differ, the most telling first, and how to show them.

use serde::Serialize;
use serde_json::Value;

use super::diff::{Change, Detail, changes, comparable};

const MAX_LINES: usize = 12;
const MAX_VALUE_CHARS: usize = 72;

#[derive(Serialize)]
pub struct Difference {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

/// Between two events, given as their lines.
pub fn differences(before: &[u8], after: &[u8]) -> Vec<Difference> {
    between(comparable(before).as_ref(), comparable(after).as_ref())
}

pub fn between(before: Option<&Value>, after: Option<&Value>) -> Vec<Difference> {
    let mut found = Vec::new();
    let keep = |Change { path, before, after, .. }: Change| {
        found.push(Difference { path: path.into(), before: before.cloned(), after: after.cloned() });
    };
    changes("", before, after, Detail::ValueByValue, keep);
    // What the API server keeps up by itself says the least, so it is the first to be left out of a long list.
    found.sort_by_cached_key(|it| {
        (it.path.contains("managedFields"), it.after.is_none().then(|| it.path.clone()))
    });
    found
}

impl Difference {
    /// `path: old -> new`.
    pub fn old_and_new(&self) -> String {
        let [before, after] = [&self.before, &self.after]
            .map(|value| value.as_ref().map_or("(absent)".into(), Value::to_string));
        // Two long values are shown from a little before the place where they part.
        let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
        let skipped = if shared > MAX_VALUE_CHARS - 16 { shared - 16 } else { 0 };
        format!("{}: {} -> {}", self.path, excerpt(&before, skipped), excerpt(&after, skipped))
    }

    /// `path = new`, for when the old value is not known.
    pub fn only_new(&self) -> String {
        match self.after.as_ref().filter(|value| !value.is_null()) {
            Some(value) => format!("{} = {}", self.path, excerpt(&value.to_string(), 0)),
            None => format!("{} is removed", self.path),
        }
    }
}

/// An indented line for each of the first few.
pub fn listed(found: &[Difference], wording: fn(&Difference) -> String) -> Vec<String> {
    let more = (found.len() > MAX_LINES).then(|| format!("and {} more", found.len() - MAX_LINES));
    found.iter().take(MAX_LINES).map(wording).chain(more).map(|line| format!("    {line}")).collect()
}

fn excerpt(text: &str, skipped: usize) -> String {
    let mut rest = text.chars().skip(skipped);
    let shown: String = rest.by_ref().take(MAX_VALUE_CHARS).collect();
    let dots = |is_cut: bool| if is_cut { "..." } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
