//! The fields in which two events differ, the most telling first.

use serde_json::Value;

use crate::event::diff::{Change, Detail, changes, comparable};

pub struct Difference {
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub fn differences(before: &[u8], after: &[u8]) -> Vec<Difference> {
    let mut found = Vec::new();
    let keep = |Change { path, before, after, .. }: Change| {
        found.push(Difference { path: path.into(), before: before.cloned(), after: after.cloned() });
    };
    changes("", comparable(before).as_ref(), comparable(after).as_ref(), Detail::ValueByValue, keep);
    // What the API server keeps up by itself says the least, so it is the first to be left out of a long list.
    found.sort_by_cached_key(|it| {
        (it.path.contains("managedFields"), it.after.is_none().then(|| it.path.clone()))
    });
    found
}
