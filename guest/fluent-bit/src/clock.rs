//! The monotonic clock, read no more often than it can have moved.

use crate::wasi::monotonic_ms;

/// In nanoseconds.
const SAME_MOMENT: u64 = 10_000_000;

/// Fluent Bit's time of a record: its seconds, then its nanoseconds.
#[derive(Clone, Copy)]
pub struct Stamp(u64);

impl Stamp {
    /// No record is stamped just after this.
    pub const NEVER: Self = Self(u64::MAX - SAME_MOMENT);

    #[inline(always)]
    pub fn new(seconds: u32, nanoseconds: u32) -> Self {
        Self(u64::from(seconds) << 32 | u64::from(nanoseconds))
    }
}

pub struct Clock {
    pub now_ms: u64,
    read_for: Stamp,
}

impl Clock {
    pub fn start() -> Self {
        Self { now_ms: monotonic_ms(), read_for: Stamp::NEVER }
    }

    /// The last reading will do for a record that was stamped just after the one that it was made for. Where
    /// a parser sets the stamps it can be too early, which at worst releases a count early.
    #[inline(always)]
    pub fn is_fresh_for(&self, stamp: Stamp) -> bool {
        (1..SAME_MOMENT).contains(&stamp.0.wrapping_sub(self.read_for.0))
    }

    pub fn read_for(&mut self, stamp: Stamp) -> u64 {
        *self = Self { now_ms: monotonic_ms(), read_for: stamp };
        self.now_ms
    }
}
