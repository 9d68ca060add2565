//! A count of dropped events.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Carrier, Label, Totals};

/// What a count takes beside its carrier.
const OVERHEAD_BYTES: usize = 256;

/// Events that were dropped and that no record stands for yet. The carrier is the first of them.
#[derive(Clone, Debug)]
pub(crate) struct Count {
    pub id: u64,
    pub tag: Arc<Vec<u8>>,
    pub label: Arc<Label>,
    pub carrier: Carrier,
    pub totals: Totals,
    /// Its events came out all the same, so it is neither journalled nor released.
    pub is_dry_run: bool,
}

impl Count {
    pub fn memory(&self) -> usize {
        OVERHEAD_BYTES + self.carrier.text.memory() + self.carrier.bodies.len()
    }
}
