//! What is remembered of one kind of event.

use alloc::sync::Arc;

use super::cycle::CycleState;
use super::window::Window;
use crate::digest::Digest;
use crate::record::Count;

/// A key survives this many rounds of eviction after its repeats stop.
const MAX_HEAT: u8 = 3;

#[derive(Clone, Debug)]
pub(super) struct Key {
    pub digest: Digest,
    pub window: Window,
    pub count: Option<Arc<Count>>,
    /// Whether a stack trace followed its last line.
    pub has_trace: bool,
    pub cycle: CycleState,
    /// The object whose last successful write had this key.
    pub last_write_of: Option<u64>,
    pub seen_ms: u64,
    pub release_after_ms: u64,
    /// When its entry in the timers fires, if it has one.
    pub timer_ms: Option<u64>,
    pub heat: u8,
    /// The batch in which its former state was last saved.
    pub saved_in: u64,
}

impl Key {
    pub fn new(digest: Digest, window: Window, now_ms: u64, release_after_ms: u64) -> Self {
        Self {
            digest,
            window,
            count: None,
            has_trace: false,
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

    pub fn idle_at_ms(&self) -> u64 {
        self.seen_ms.saturating_add(self.release_after_ms)
    }
}
