//! The fields in which two events differ.

use ahash::HashMap;
use serde_json::Value;

use crate::fields::{fields, hash};

pub struct Difference {
    /// As a rule's `ignore` takes it.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub fn differences(before: &[u8], after: &[u8]) -> Vec<Difference> {
    let mut earlier: HashMap<String, Value> =
        fields(before).into_iter().map(|field| (field.path, field.value)).collect();
    let mut found = Vec::new();
    for field in fields(after) {
        let before = earlier.remove(&field.path);
        if before.as_ref() != Some(&field.value) {
            found.push(Difference { path: field.path, before, after: Some(field.value) });
        }
    }
    let mut gone: Vec<_> = earlier.into_iter().collect();
    gone.sort_by(|a, b| a.0.cmp(&b.0));
    found.extend(gone.into_iter().map(|(path, value)| Difference { path, before: Some(value), after: None }));
    // What the API server keeps up by itself says the least, so it is the first to be left out of a long list.
    found.sort_by_key(|difference| difference.path.contains("managedFields"));
    found
}

/// Equal for two events that have no differences.
pub fn identity(event: &[u8]) -> u64 {
    fields(event).iter().map(|field| hash((&field.path, &field.value))).fold(0, u64::wrapping_add)
}
