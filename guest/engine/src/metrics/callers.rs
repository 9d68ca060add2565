//! The callers with the most bytes, in bounded memory.

use alloc::vec::Vec;
use core::cell::Cell;

use hashbrown::HashTable;

use super::Tally;
use crate::reading::Caller;

const TRACKED: usize = 512;

#[derive(Clone)]
struct Entry {
    caller: Caller,
    /// Since the caller was last taken into the table, so never too high.
    tally: Tally,
    /// The most bytes that the caller can have had before that.
    handicap: u64,
}

impl Entry {
    fn score(&self) -> u64 {
        self.tally.bytes.saturating_add(self.handicap)
    }
}

/// Lossy counting: a full table drops its lighter half, and newcomers start from that half's best score. So
/// a new flood gets in, however heavy the old callers are.
#[derive(Default)]
pub(super) struct Callers {
    entries: Vec<Entry>,
    /// The place of each entry, by its hash.
    places: HashTable<(u64, usize)>,
    floor: u64,
}

/// The table's own `clone` holds a panic that the check of the guests cannot tell from others.
impl Clone for Callers {
    fn clone(&self) -> Self {
        let mut copy = Self { entries: self.entries.clone(), places: HashTable::new(), floor: self.floor };
        copy.index_from(0);
        copy
    }
}

impl Callers {
    /// `place` is where the caller was found the last time.
    #[inline(always)]
    pub fn add(&mut self, caller: &Caller, place: &Cell<usize>, bytes: u64) {
        match self.entries.get_mut(place.get()).filter(|entry| entry.caller.hash == caller.hash) {
            Some(entry) => entry.tally.add(bytes),
            None => place.set(self.search_and_add(caller, bytes)),
        }
    }

    #[inline(never)]
    fn search_and_add(&mut self, caller: &Caller, bytes: u64) -> usize {
        let known = self.places.find(caller.hash, |&(hash, _)| hash == caller.hash).map(|&(_, place)| place);
        let place = known.unwrap_or_else(|| self.admit(caller));
        self.entries.get_mut(place).into_iter().for_each(|entry| entry.tally.add(bytes));
        place
    }

    fn admit(&mut self, caller: &Caller) -> usize {
        if self.entries.len() >= TRACKED {
            self.floor = self.median_score();
            self.entries.retain(|entry| entry.score() > self.floor);
            self.places.clear();
        }
        self.entries.push(Entry { caller: caller.clone(), tally: Tally::default(), handicap: self.floor });
        self.index_from(self.places.len());
        self.entries.len() - 1
    }

    fn index_from(&mut self, first: usize) {
        for (place, entry) in self.entries.iter().enumerate().skip(first) {
            self.places.insert_unique(entry.caller.hash, (entry.caller.hash, place), |&(hash, _)| hash);
        }
    }

    /// By bisection, because the standard sorts can panic.
    fn median_score(&self) -> u64 {
        let scores: Vec<u64> = self.entries.iter().map(Entry::score).collect();
        let (mut low, mut high) = (self.floor, scores.iter().copied().max().unwrap_or(0));
        while low < high {
            let middle = low.midpoint(high);
            match scores.iter().filter(|&&score| score > middle).count() {
                kept if kept > TRACKED / 2 => low = middle + 1,
                kept if kept < TRACKED / 4 => high = middle,
                _ => return middle,
            }
        }
        low
    }

    /// The heaviest callers, most bytes first.
    pub fn top(&self, limit: usize) -> Vec<(&[u8], Tally)> {
        let mut top: Vec<(&[u8], Tally)> = Vec::new();
        for entry in &self.entries {
            let mut moving = (entry.caller.name.as_slice(), entry.tally);
            let outranks = |a: &(&[u8], Tally), b: &(&[u8], Tally)| {
                a.1.bytes > b.1.bytes || a.1.bytes == b.1.bytes && a.0 < b.0
            };
            if top.len() == limit && top.last().is_some_and(|last| outranks(last, &moving)) {
                continue;
            }
            for place in &mut top {
                if outranks(&moving, place) {
                    core::mem::swap(place, &mut moving);
                }
            }
            if top.len() < limit {
                top.push(moving);
            }
        }
        top
    }
}
