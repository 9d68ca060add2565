//! Hands the records that come out to the compactor.

use alloc::vec::Vec;

use super::Engine;
use crate::bytes::after;
use crate::compact::{Outgoing, may_have_bodies};
use crate::record::{Action, Output, Verdict};

impl Engine {
    /// Puts the compact form of what came of `input` into `out` from `start` on, if it has one.
    #[inline(never)]
    pub(super) fn compact(&mut self, verdict: &mut Verdict, input: &[u8], out: &mut Vec<u8>, start: usize) {
        // Bases get only what the keys and counts leave, so that no decision depends on them.
        self.compactor.limit_memory(self.folding.spare_memory().min(self.policy.max_memory / 4));
        let (record, reason) = match verdict.action {
            Action::Passed(reason) => (input, reason),
            Action::Carried(reason) => (after(out, start), reason),
            Action::Dropped => return,
        };
        if !may_have_bodies(record, reason) {
            return;
        }
        let outgoing = self.reader.index(record).map(|json| Outgoing { json, tag: &self.tag.name, reason });
        let Some((record, saved)) =
            outgoing.and_then(|it| self.compactor.compact(&it, &self.policy, self.seed))
        else {
            return;
        };
        let tally = verdict.rule.and_then(|rule| self.policy.rules.get(rule)).map(|rule| rule.tally);
        self.counters.count_compaction(saved, tally, self.policy.dry_run);
        if !self.policy.dry_run {
            out.truncate(start);
            out.extend_from_slice(&record);
            verdict.output = Output::Record;
        }
    }
}
