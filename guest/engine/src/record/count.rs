//! A count of dropped events.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Carrier, Label, Minutes, Totals};

/// What a count takes beside its carrier.
const OVERHEAD_BYTES: usize = 224;

/// Events that were dropped and that no record stands for yet. The carrier is the first of them.
#[derive(Clone, Debug)]
pub(crate) struct Count {
    pub id: u64,
    pub tag: Arc<Vec<u8>>,
    pub label: Arc<Label>,
    pub carrier: Carrier,
    pub totals: Totals,
    pub minutes: Minutes,
    /// What the host said of the carrier, and gets back with the record.
    pub note: Vec<u8>,
    /// Its events came out all the same, so it is neither journalled nor released.
    pub is_dry_run: bool,
}

impl Count {
    pub fn memory(&self) -> usize {
        OVERHEAD_BYTES
            + self.carrier.text.memory()
            + self.carrier.bodies.id.len()
            + self.minutes.0.len()
            + self.note.len()
    }

    /// Appends the record, and returns the bytes that it is billed for.
    pub fn push_record(&self, out: &mut Vec<u8>) -> u64 {
        self.carrier.push_record(out, &self.label, self.totals, &self.minutes)
    }
}
