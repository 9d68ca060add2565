//! The last body that came out for each object, in bounded memory.

use alloc::vec::Vec;
use core::cell::Cell;

use hashbrown::HashTable;

use super::fingerprint;
use super::writer::hex;
use crate::json::{Json, Spelling};
use crate::timestamp::Micros;

/// What a base takes beside its text, with the room that a hash table leaves free.
const OVERHEAD_BYTES: usize = 192;

pub(super) struct Base {
    pub text: Vec<u8>,
    pub spelling: Spelling,
    /// The time of its event.
    pub at: Micros,
    /// The time of the whole body from which it can be rebuilt.
    pub whole_at: Micros,
    /// A request and its response often have the same base.
    fingerprint: Cell<Option<[u8; 16]>>,
}

impl Base {
    pub fn new(text: Vec<u8>, spelling: Spelling, at: Micros, whole_at: Micros) -> Self {
        Self { text, spelling, at, whole_at, fingerprint: Cell::new(None) }
    }

    /// In hex digits. `json` is the index of its text.
    pub fn fingerprint(&self, json: Json) -> Option<Vec<u8>> {
        self.fingerprint.set(self.fingerprint.get().or_else(|| fingerprint::of(json)));
        Some(self.fingerprint.get()?.map(hex).as_flattened().to_vec())
    }

    fn memory(&self) -> usize {
        OVERHEAD_BYTES + self.text.len()
    }
}

#[derive(Default)]
struct Generation {
    table: HashTable<(u64, Base)>,
    memory: usize,
}

impl Generation {
    fn get(&self, key: u64) -> Option<&Base> {
        self.table.find(key, |(other, _)| *other == key).map(|(_, base)| base)
    }

    fn remove(&mut self, key: u64) {
        if let Ok(entry) = self.table.find_entry(key, |(other, _)| *other == key) {
            let ((_, base), _) = entry.remove();
            self.memory -= base.memory();
        }
    }
}

/// When the young half is full, the old half is forgotten in one go. An object that changes stays young.
#[derive(Default)]
pub(super) struct Bases {
    young: Generation,
    old: Generation,
    limit: usize,
}

impl Bases {
    #[inline(always)]
    pub fn memory(&self) -> usize {
        self.young.memory + self.old.memory
    }

    #[inline(always)]
    pub fn limit(&mut self, bytes: usize) {
        self.limit = bytes;
        while self.memory() > bytes {
            self.age();
        }
    }

    #[inline(never)]
    fn age(&mut self) {
        self.old = core::mem::take(&mut self.young);
    }

    pub fn get(&self, key: u64) -> Option<&Base> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    pub fn put(&mut self, key: u64, base: Base) {
        self.young.remove(key);
        self.old.remove(key);
        if base.memory() > self.limit / 2 {
            return;
        }
        if self.young.memory + base.memory() > self.limit / 2 {
            self.age();
        }
        self.young.memory += base.memory();
        self.young.table.insert_unique(key, (key, base), |&(key, _)| key);
        self.limit(self.limit);
    }
}
