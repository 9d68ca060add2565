//! How much of a log something is, and how much of that its store does not charge for.

use super::bounded::Weighed;
use crate::amount::Amount;

#[derive(Clone, Copy, Default)]
pub struct Weight {
    pub events: u64,
    pub bytes: u64,
    /// Of `bytes`. Google takes some of GKE's entries for nothing.
    pub free_bytes: u64,
}

impl Weight {
    pub fn new(Amount { events, bytes }: Amount, is_free: bool) -> Self {
        Self { events, bytes, free_bytes: if is_free { bytes } else { 0 } }
    }

    /// A count in a log can be any number, so sums saturate.
    pub fn add(&mut self, other: Self) {
        self.events = self.events.saturating_add(other.events);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.free_bytes = self.free_bytes.saturating_add(other.free_bytes);
    }

    pub fn amount(self) -> Amount {
        Amount { events: self.events, bytes: self.bytes }
    }

    pub fn billed_bytes(self) -> u64 {
        self.bytes.saturating_sub(self.free_bytes)
    }
}

impl Weighed for Weight {
    fn weight(&self) -> u64 {
        self.bytes
    }
}
