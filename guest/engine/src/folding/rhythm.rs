//! Notices when a heartbeat comes back after a silence.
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
    period: Micros,
    gaps: u8,
}

impl Rhythm {
    pub fn starting_at(time: Micros) -> Self {
        Self { last: time, period: Micros::MAX / 8, gaps: 0 }
    }

    /// Notes a beat, and returns the length of the silence that it ends, if it ends one.
    #[inline(always)]
    pub fn beat(&mut self, time: Micros) -> Option<Micros> {
        let gap = Some(time - core::mem::replace(&mut self.last, time)).filter(|&gap| gap > 0)?;
        let is_silence =
            gap > SHORTEST_SILENCE && gap > MISSED_BEATS * self.period && self.gaps >= GAPS_TO_LEARN;
        self.period = gap.min(self.period + self.period / 32 + SECOND / 20);
        self.gaps = self.gaps.saturating_add(1);
        is_silence.then_some(gap)
    }
}
