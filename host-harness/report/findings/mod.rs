//! Recognises the usual floods by how they behave, whoever causes them.

mod dominance;
mod draft;
mod effect;
mod finding;
mod load;
mod locks;
mod reads;
mod refusals;
mod writes;

use std::cmp::Reverse;

pub use finding::{Finding, Kind, Severity, Trend};
pub use load::Observation;

use super::prices::Scale;

const MOST_FINDINGS: usize = 200;

#[derive(Default)]
pub struct Behaviour {
    locks: locks::Locks,
    reads: reads::Reads,
    writes: writes::Writes,
    refusals: refusals::Refusals,
    callers: dominance::Callers,
}

impl Behaviour {
    pub fn add(&mut self, seen: &Observation) {
        let is_lock = self.locks.add(seen);
        self.callers.add(seen, is_lock);
        self.refusals.add(seen);
        self.reads.add(seen, is_lock);
        self.writes.add(seen, is_lock);
    }

    /// Floods first, and the costliest first among equals.
    pub fn findings(&self, scale: &Scale) -> Vec<Finding> {
        let mut drafts = self.locks.findings(scale);
        drafts.extend(self.reads.findings(scale));
        drafts.extend(self.writes.findings(scale));
        drafts.extend(self.refusals.findings(scale));
        drafts.extend(self.callers.findings(scale));
        // That one caller dominates says less than what it does.
        drafts.sort_by_key(|draft| {
            (draft.severity, draft.kind == Kind::DominantCaller, Reverse(draft.load.amount.bytes))
        });
        drafts.into_iter().take(MOST_FINDINGS).map(|draft| draft.priced(scale)).collect()
    }
}
