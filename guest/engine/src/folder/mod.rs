//! Decides, from an input's reading and what came before it, whether the input is a repeat.

mod log_lines;
mod repeats;
mod room;

use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::engine::Journaling;
use crate::journal::Handovers;
use crate::policy::{Policy, Rule};
use crate::reading::{Class, Reading};
use crate::state::{Count, Keys, Ledger, Packer, Slot, Tag, Traces};
use crate::timestamp::TimeReader;
use crate::verdict::{Action, Reason};

/// One input, and all that is known of it.
pub(crate) struct Input<'a> {
    pub policy: &'a Policy,
    pub tag: &'a Tag,
    pub text: &'a [u8],
    pub reading: &'a Reading,
    pub rule: Option<&'a Rule>,
}

impl<'a> Input<'a> {
    #[inline(always)]
    pub fn new(policy: &'a Policy, tag: &'a Tag, text: &'a [u8], reading: &'a Reading) -> Self {
        Self { policy, tag, text, reading, rule: reading.rule.and_then(|rule| policy.rules.get(rule)) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Decision {
    pub action: Action,
    pub count_id: u64,
    /// The size of the record that was written, if the action is to carry.
    pub record_size: u64,
}

impl Decision {
    fn pass(reason: Reason) -> Self {
        Self { action: Action::Passed(reason), count_id: 0, record_size: 0 }
    }
}

#[derive(Default)]
pub(crate) struct Folder {
    pub keys: Keys,
    pub ledger: Ledger,
    pub handovers: Handovers,
    pub traces: Traces,
    pub journaling: Journaling,
    /// While this is set, everything passes for this reason.
    pub paused: Option<Reason>,
    pub now_ms: u64,
    /// The memory that keys and counts may take.
    pub budget: usize,
    pub evicted_keys: u64,
    packer: Packer,
    times: TimeReader,
}

impl Folder {
    #[inline(always)]
    pub fn decide(&mut self, input: &Input, out: &mut Vec<u8>) -> Decision {
        if let (Class::Foldable(event), Some(rule)) = (&input.reading.class, input.rule) {
            if !self.traces.is_empty() {
                self.end_trace(input.tag);
            }
            return self.fold(input, event, rule, out);
        }
        self.decide_on_other(input, out)
    }

    #[inline(never)]
    fn decide_on_other(&mut self, input: &Input, out: &mut Vec<u8>) -> Decision {
        let reason = match (&input.reading.class, input.rule) {
            (Class::LogLine(line), Some(rule)) => return self.fold_log_line(input, line, rule, out),
            (Class::Continuation(layout), _) => return self.continue_trace(input, layout, out),
            (&Class::Passes(reason), _) => reason,
            _ => Reason::NoRule,
        };
        self.end_trace(input.tag);
        self.pass(input, reason)
    }

    #[inline(never)]
    fn pass(&mut self, input: &Input, reason: Reason) -> Decision {
        if let Some(object) = input.reading.written {
            self.keys.note_write(object, None);
        }
        Decision::pass(self.paused.filter(|&paused| paused == Reason::NoPolicy).unwrap_or(reason))
    }

    /// Ends a count whose record goes out in the place of the input `witness`, if any. Returns its ID.
    pub fn close(&mut self, count: Arc<Count>, witness: Option<&[u8]>) -> u64 {
        let id = count.id;
        self.ledger.settle(&count);
        match witness.filter(|_| self.journaling == Journaling::Records) {
            _ if count.is_dry_run => {}
            Some(witness) => self.handovers.add(count, witness, self.now_ms, &mut self.ledger.journal),
            None => self.ledger.journal.close(id),
        }
        id
    }

    /// Makes the count of the key in `slot` due, if it has one.
    pub fn release(&mut self, slot: Slot) {
        if self.keys.get(slot).is_some_and(|key| key.count.is_some())
            && let Some(count) = self.keys.get_mut(slot).and_then(|key| key.count.take())
        {
            self.ledger.make_due(count);
        }
    }
}
