//! The short digest by which a record names its policy. It tells policies apart, but proves nothing against a
//! forger.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::hash::{Hash, Hasher};

use hashbrown::HashTable;
use xxhash_rust::xxh64::xxh64;

use super::Policy;

impl Policy {
    /// What `folded.policy` says in this policy's records. It is of the settings and rules in force, built-in
    /// ones included, so comments, layout and spelling do not change it.
    pub fn digest(&self) -> String {
        format!("{:08x}", self.digest as u32)
    }

    /// Works out the digest, and has every rule write it into its records.
    pub(super) fn sign(&mut self) {
        let mut seen = HashTable::new();
        let parts = self.machines.iter().map(hash_of).chain(self.rules.iter().map(hash_of));
        // A second copy of a rule never applies. The effective policy has such copies.
        let mut is_new = |&part: &u64| {
            let is_new = seen.find(part, |&other| other == part).is_none();
            seen.insert_unique(part, part, |&other| other);
            is_new
        };
        self.digest = parts
            .filter(&mut is_new)
            .fold(xxh64(self.settings().as_bytes(), 0), |all, part| hash_of(&(all, part)));
        let member = format!(",\"policy\":\"{}\"", self.digest());
        for label in self.rules.iter_mut().filter_map(|rule| Arc::get_mut(&mut rule.label)) {
            label.suffix = [member.as_bytes(), &label.suffix].concat();
        }
    }
}

fn hash_of(value: &impl Hash) -> u64 {
    let mut bytes = Bytes(Vec::with_capacity(256));
    value.hash(&mut bytes);
    bytes.finish()
}

/// Gives the same hash where a length has 32 bits as where it has 64.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u32(number as u32);
    }

    fn write_isize(&mut self, number: isize) {
        self.write_u32(number as u32);
    }

    fn finish(&self) -> u64 {
        xxh64(&self.0, 0)
    }
}
