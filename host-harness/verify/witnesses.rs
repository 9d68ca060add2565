//! Checks that each folded event repeats one that arrived whole.

use ahash::{AHashMap, AHashSet};

use super::digest::Digest;
use super::entry::Entry;
use super::faults::{Check, Faults};
use crate::event::Time;
use crate::input::Place;

#[derive(Default)]
pub struct Witnesses {
    kinds: AHashSet<Digest>,
    /// The first folded event of each kind that no whole one has come for, and the latest that one may come.
    /// Times go backwards in real logs, so the filter may have seen the two the other way round.
    waiting: AHashMap<Digest, (Place, Time, String)>,
}

impl Witnesses {
    pub fn has(&self, kind: Digest) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn add(&mut self, kind: Digest, time: Option<Time>) {
        if self.kinds.insert(kind)
            && self.waiting.get(&kind).is_some_and(|(_, latest, _)| time <= Some(*latest))
        {
            self.waiting.remove(&kind);
        }
    }

    pub fn require(&mut self, kind: Digest, folded: &Entry, window: Time) {
        if !self.has(kind) {
            let latest = folded.time.unwrap_or_default() + window;
            self.waiting.entry(kind).or_insert_with(|| (folded.place, latest, folded.group().to_string()));
        }
    }

    pub fn judge(self, faults: &mut Faults) {
        let mut waiting: Vec<_> = self.waiting.into_values().collect();
        waiting.sort_unstable();
        for (place, _, event) in waiting {
            faults.in_raw(Check::First, place, || {
                format!("was folded, but no such event came before it: {event}")
            });
        }
    }
}
