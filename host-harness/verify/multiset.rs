//! Digests that can each be taken out once, in eight bytes apiece.

use super::digest::Digest;

/// The lowest bit of an entry. Taking the first of equal entries clears it, and so keeps the list sorted.
const PRESENT: Digest = 1;

pub struct Multiset {
    entries: Vec<Digest>,
    left: usize,
}

impl Multiset {
    pub fn of(mut entries: Vec<Digest>) -> Self {
        entries.iter_mut().for_each(|entry| *entry |= PRESENT);
        entries.sort_unstable();
        Self { left: entries.len(), entries }
    }

    pub fn take(&mut self, digest: Digest) -> bool {
        let at = self.entries.partition_point(|&entry| entry < digest | PRESENT);
        let Some(entry) = self.entries.get_mut(at).filter(|entry| **entry == digest | PRESENT) else {
            return false;
        };
        *entry &= !PRESENT;
        self.left -= 1;
        true
    }

    pub fn is_empty(&self) -> bool {
        self.left == 0
    }
}
