//! What is remembered of one kind of event.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::Count;
use super::cycle::CycleState;
use super::rhythm::Rhythm;
use crate::digest::Digest;
use crate::timestamp::Micros;

/// A key survives this many rounds of eviction after its repeats stop.
const MAX_HEAT: u8 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub digest: Digest,
    /// The event time of its last record.
    pub window_start: Micros,
    /// The time of its last event, if that was far from the window. A second one near it moves the window.
    pub stray: Option<Micros>,
    /// The `auditID` of its last record with bodies, and that record's time.
    pub bodies: Vec<u8>,
    pub bodies_at: Micros,
    pub count: Option<Arc<Count>>,
    /// Whether a stack trace followed its last line.
    pub has_trace: bool,
    pub rhythm: Rhythm,
    pub(super) cycle: CycleState,
    /// The object whose last successful write had this key.
    pub(super) last_write_of: Option<u64>,
    pub(super) seen_ms: u64,
    pub(super) release_after_ms: u64,
    /// When its entry in the timers fires, if it has one.
    pub(super) timer_ms: Option<u64>,
    pub(super) heat: u8,
    /// The batch in which its former state was last saved.
    pub(super) saved_in: u64,
}

impl Key {
    pub fn new(digest: Digest, time: Micros, now_ms: u64, release_after_ms: u64) -> Self {
        Self {
            digest,
            window_start: time,
            stray: None,
            bodies: Vec::new(),
            bodies_at: time,
            count: None,
            has_trace: false,
            rhythm: Rhythm::starting_at(time),
            cycle: CycleState::default(),
            last_write_of: None,
            seen_ms: now_ms,
            release_after_ms,
            timer_ms: None,
            heat: 0,
            saved_in: 0,
        }
    }

    #[inline(always)]
    pub fn note_repeat(&mut self, now_ms: u64) {
        self.seen_ms = now_ms;
        self.heat = MAX_HEAT.min(self.heat + 1);
    }

    #[inline(always)]
    pub fn wrote_last(&self, object: u64) -> bool {
        self.last_write_of == Some(object)
    }

    pub(super) fn idle_at_ms(&self) -> u64 {
        self.seen_ms.saturating_add(self.release_after_ms)
    }
}
