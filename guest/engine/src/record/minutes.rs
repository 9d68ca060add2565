//! How a count's events are spread over the minutes from its first to its last.

use alloc::vec::Vec;

use super::Totals;
use crate::bytes::push_decimal;
use crate::timestamp::{Micros, SECOND};

/// Two days. The minutes of a longer count are not kept.
const MAX_MINUTES: usize = 2 * 24 * 60;

/// The events in each minute but the last, seven bits to a byte. The last minute has the rest of the count, so
/// nearly every event leaves this as it is. Minutes that do not fit their totals are unknown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Minutes(pub Vec<u8>);

#[inline(always)]
fn minute_of(time: Micros) -> i64 {
    time.div_euclid(60 * SECOND)
}

impl Minutes {
    /// Whether an event at `time` changes the minutes of a count with these totals.
    #[inline(always)]
    pub fn are_changed_by(time: Micros, totals: &Totals) -> bool {
        minute_of(time) != minute_of(totals.last)
    }

    /// Adds an event at `time` to a count that had the totals `before`.
    #[inline(never)]
    pub fn add(&mut self, before: &Totals, time: Micros) {
        let (first, last, minute) = (minute_of(before.first), minute_of(before.last), minute_of(time));
        let is_short = last.max(minute) - first.min(minute) < MAX_MINUTES as i64;
        let Some(in_last) = self.events_in_last(before).filter(|_| is_short) else {
            return self.0 = Vec::new();
        };
        if minute > last {
            return (last..minute).for_each(|other| self.push(if other == last { in_last } else { 0 }));
        }
        let former = core::mem::take(self);
        let mut numbers = former.numbers();
        for other in first.min(minute)..last {
            let events = if other < first { None } else { numbers.next() };
            self.push(events.unwrap_or(0) + u64::from(other == minute));
        }
    }

    /// Whether there is more to say than the count does.
    pub fn are_worth_writing(&self, totals: &Totals) -> bool {
        !self.0.is_empty() && self.events_in_last(totals).is_some()
    }

    /// Appends them as `12,0,7`.
    pub fn push_text(&self, out: &mut Vec<u8>, totals: &Totals) {
        for events in self.numbers() {
            push_decimal(out, events, 1);
            out.push(b',');
        }
        push_decimal(out, self.events_in_last(totals).unwrap_or(0), 1);
    }

    fn events_in_last(&self, totals: &Totals) -> Option<u64> {
        // Where each number is one byte, as it mostly is, the bytes can be added up as they are.
        let (sum, bits) =
            self.0.iter().fold((0, 0), |(sum, bits), &byte| (sum + u64::from(byte), bits | byte));
        let (minutes, events) = match bits {
            ..0x80 => (self.0.len() as i64, sum),
            _ => self
                .numbers()
                .fold((0, 0_u64), |(minutes, sum), events| (minutes + 1, sum.saturating_add(events))),
        };
        let fits = minutes == minute_of(totals.last) - minute_of(totals.first) && events < totals.events;
        fits.then(|| totals.events - events)
    }

    fn numbers(&self) -> impl Iterator<Item = u64> {
        let mut bytes = self.0.iter();
        core::iter::from_fn(move || {
            let (mut number, mut shift) = (0, 0);
            loop {
                let byte = bytes.next()?;
                number |= u64::from(byte & 0x7f).wrapping_shl(shift);
                if byte & 0x80 == 0 {
                    return Some(number);
                }
                shift = shift.wrapping_add(7);
            }
        })
    }

    fn push(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }
}
