//! A number of events or records, and their bytes.

use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Amount {
    pub events: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn of_line(line: &[u8]) -> Self {
        Self { events: 1, bytes: line.len() as u64 }
    }

    /// A count in a log can be any number, so sums saturate.
    pub fn add(&mut self, other: Self) {
        self.events = self.events.saturating_add(other.events);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}
