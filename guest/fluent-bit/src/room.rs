//! Whether Fluent Bit has the room to store a record. It tells a module nothing when it has not.

use crate::troubles::{Trouble, Troubles};
use crate::wasi::Folder;

pub const PROBE: &str = "probe.tmp";

/// How much a probe asks for, beyond the records that Fluent Bit has not stored yet.
const PROBE_BYTES: u64 = 1 << 20;

/// What must be left of that for the next record.
const MARGIN_BYTES: u64 = PROBE_BYTES / 2;

/// How long a probe holds for events. Each chunk of ticks has its own.
const FRESH_MS: u64 = 1000;

pub struct Room {
    /// The folder on the disk of Fluent Bit's buffers, and the name of the probe there.
    place: Option<(Folder, &'static str)>,
    known_bytes: u64,
    known_until_ms: u64,
}

impl Room {
    pub fn new(place: Option<(Folder, &'static str)>) -> Self {
        Self { place, known_bytes: 0, known_until_ms: 0 }
    }

    pub fn forget_probe(&mut self) {
        self.known_until_ms = 0;
    }

    /// Whether one more record fits after `unstored_bytes` of others.
    pub fn is_left(&mut self, unstored_bytes: u64, now_ms: u64, troubles: &mut Troubles) -> bool {
        let Some((folder, probe)) = self.place else { return true };
        let is_full = troubles.has(Trouble::BuffersFull);
        if now_ms < self.known_until_ms && (is_full || unstored_bytes + MARGIN_BYTES <= self.known_bytes) {
            return !is_full;
        }
        (self.known_bytes, self.known_until_ms) = (unstored_bytes + PROBE_BYTES, now_ms + FRESH_MS);
        // Any other error says nothing about the disk: Fluent Bit may write where the module may not.
        let is_full = folder.probe(probe, self.known_bytes).is_err_and(|errno| errno.is_full_disk());
        if is_full {
            let message = "the disk of Fluent Bit's buffers is all but full, and it loses what it cannot store; \
                           pending counts wait, and nothing is dropped until there is room";
            troubles.begin(Trouble::BuffersFull, &[message]);
        } else {
            troubles.end(Trouble::BuffersFull, "the disk of Fluent Bit's buffers has room again");
        }
        !is_full
    }
}
