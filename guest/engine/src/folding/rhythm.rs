//! Learns how often a key repeats, and notices when a heartbeat comes back after a silence.
//!
//! A lock can be taken through another API server, whose log this filter never sees. Where bodies are not
//! logged, the renewal that takes it back differs from the others only by the silence before it: client-go
//! waits out the lease, which lasts five or more of its renewals.

use crate::timestamp::{Micros, SECOND};

const MISSED_BEATS: Micros = 4;

/// Under client-go's default lease of 15 seconds.
const SHORTEST_SILENCE: Micros = 10 * SECOND;

/// Fewer gaps than this make no rhythm.
const GAPS_TO_LEARN: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rhythm {
    last: Micros,
    /// The shortest recent gap. It creeps up, so that one quick retry is forgotten.
    shortest: Micros,
    /// The longest recent gap. It creeps down.
    longest: Micros,
    gaps: u8,
}

impl Rhythm {
    pub fn starting_at(time: Micros) -> Self {
        Self { last: time, shortest: Micros::MAX / 8, longest: 0, gaps: 0 }
    }

    /// Notes a repeat, and returns the gap before it.
    #[inline(always)]
    pub fn beat(&mut self, time: Micros) -> Micros {
        let gap = time - core::mem::replace(&mut self.last, time);
        self.longest = gap.max(self.longest - (self.longest >> 4));
        gap
    }

    pub fn longest_gap(&self) -> Micros {
        self.longest
    }

    /// Learns from a heartbeat's gap, and returns whether it was a silence.
    #[inline(always)]
    pub fn was_silence(&mut self, gap: Micros) -> bool {
        if gap <= 0 {
            return false;
        }
        let is_silence =
            gap > SHORTEST_SILENCE && gap > MISSED_BEATS * self.shortest && self.gaps >= GAPS_TO_LEARN;
        self.shortest = gap.min(self.shortest + (self.shortest >> 5) + SECOND / 20);
        self.gaps = self.gaps.saturating_add(1);
        is_silence
    }
}
