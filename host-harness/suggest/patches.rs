//! What a stream's patches usually set, and the matchers that hold a rule to that.
//!
//! A patch that sets more than its heartbeat puts those values back each time. If someone changed one through
//! another API server, that is a real change, and the event does not show it.

use std::collections::{BTreeMap, BTreeSet};

use super::noise::Noise;
use super::wildcards::Patterns;
use crate::event::fields::Field;
use crate::event::path::{joined, own_path, steps};

const MAX_PATHS: usize = 4096;
const VERSION: &str = "requestObject.metadata.resourceVersion";

#[derive(Default)]
pub struct Patches {
    count: u64,
    /// In how many of them each path was set, and the last of those. All of a status is one path.
    paths: BTreeMap<String, (u64, u64)>,
}

pub enum Guard {
    /// For `has`: with these the filter follows the chain of versions, and so notices any write in between.
    Versions(Vec<String>),
    /// For `patch_sets`.
    SetsOnly(Vec<String>),
    /// There is none, because the patches also set this path.
    Lacking(String),
}

impl Patches {
    pub fn observe(&mut self, fields: &[Field]) {
        self.count += 1;
        for field in fields.iter().filter(|field| field.path.starts_with("requestObject")) {
            let path = own_path(&field.path, &field.target);
            let path = match steps(&path)[..] {
                // The `op` and the `path` of a JSON patch's operation.
                [_, index, ..] if index.starts_with('[') => continue,
                [body, "status", ..] => joined(&[body, "status"]),
                _ => path,
            };
            if self.paths.len() < MAX_PATHS || self.paths.contains_key(&path) {
                let (count, last) = self.paths.entry(path).or_default();
                (*count, *last) = (*count + u64::from(*last != self.count), self.count);
            }
        }
    }

    pub fn guard(&self, noise: &[Noise], is_answer_logged: bool) -> Guard {
        let usual =
            || self.paths.iter().filter(|(_, (count, _))| count * 4 >= self.count).map(|(path, _)| path);
        if is_answer_logged && usual().any(|path| path == VERSION) {
            return Guard::Versions(vec![VERSION.into(), VERSION.replace("request", "response")]);
        }
        let mut ignored = Patterns::default();
        noise.iter().for_each(|noise| _ = ignored.insert(&noise.own_path()));
        let mut allowed = BTreeSet::new();
        for path in usual() {
            let steps = &steps(path)[1..];
            let sets_nothing = matches!(
                steps,
                ["status" | "apiVersion" | "kind"]
                    | ["metadata", "name" | "namespace" | "uid" | "resourceVersion" | "creationTimestamp"]
            );
            if !sets_nothing && ignored.covering(path).is_empty() {
                return Guard::Lacking(path.clone());
            }
            // `patch_sets` does not look into an annotation's text.
            let is_annotation = matches!(steps, ["metadata", "annotations", _, ..]);
            allowed.insert(joined(if is_annotation { &steps[..3] } else { steps }));
        }
        Guard::SetsOnly(if allowed.is_empty() {
            vec!["status".into()]
        } else {
            allowed.into_iter().collect()
        })
    }
}
