//! What is remembered of each client, which is a caller at one address with one user agent: its credentials, and
//! how much it reads.

use alloc::vec::Vec;

use hashbrown::HashTable;

use super::pace::{PERIOD, Pace};
use crate::timestamp::{Micros, SECOND};

/// What a client takes, with its share of the table.
const CLIENT_BYTES: usize = 128;

/// A client may read this much more in a period than its pace allows, over all its keys.
const SURGE_MARGIN: u32 = 100;

/// A credential that was heard beside a newer one has to be silent for this long to count as replaced.
const SILENCE: Micros = 120 * SECOND;

#[derive(Clone, Copy, Default)]
pub(super) struct Client {
    hash: u64,
    credential: u64,
    former_credential: u64,
    /// When `credential` was first seen.
    introduced: Micros,
    /// When the latest request with any other credential began.
    other_heard: Micros,
    pace: Pace,
    seen_ms: u64,
    /// The batch in which its former state was last saved.
    saved_in: u64,
}

impl Client {
    /// Notes a request that has a key, in case its credential is in use beside a newer one.
    #[inline(always)]
    pub fn note_credential(&mut self, credential: u64, began: impl FnOnce() -> Option<Micros>) {
        if credential != self.credential && credential != 0 {
            self.other_heard = self.other_heard.max(began().unwrap_or(0));
        }
    }

    /// Notes a read, and returns whether the client reads much more than before.
    #[inline(always)]
    pub fn note_read(&mut self, time: Micros) -> bool {
        self.pace.note_read(time, SURGE_MARGIN)
    }

    /// Notes a request that has no key yet. Returns the credential whose key it may take over, if its own has
    /// replaced that one. The first request with a credential gets none, and so passes at all its stages.
    pub fn replaced_credential(&mut self, credential: u64, began: Micros, ended: Micros) -> Option<u64> {
        if credential == self.former_credential {
            self.other_heard = self.other_heard.max(began);
            return None;
        }
        if credential != self.credential {
            (self.former_credential, self.credential) = (self.credential, credential);
            (self.introduced, self.other_heard) = (ended, 0);
        }
        let is_silent = self.other_heard < self.introduced || began - self.other_heard >= SILENCE;
        Some(self.former_credential).filter(|&former| former != 0 && began > self.introduced && is_silent)
    }
}

#[derive(Default)]
pub(super) struct Clients {
    table: HashTable<Client>,
    max_clients: usize,
    /// The time of the first read. What clients read before it is not known, so their first periods only teach.
    first_read: Option<Micros>,
    /// The number of the open batch, or 0, and what there was before it.
    batch: u64,
    undo: Vec<(u64, Option<Client>)>,
    first_read_before_batch: Option<Micros>,
}

impl Clients {
    pub fn within(bytes: usize) -> Self {
        Self { max_clients: bytes / CLIENT_BYTES, ..Self::default() }
    }

    pub fn memory(&self) -> usize {
        self.table.len() * CLIENT_BYTES
    }

    /// Nothing if the table is full. Then its keys start again with each credential, and each notices only its
    /// own surges.
    #[inline(never)]
    pub fn get(&mut self, hash: u64, now_ms: u64) -> Option<&mut Client> {
        let is_full = self.table.len() >= self.max_clients;
        let client = match self.table.find_entry(hash, |client| client.hash == hash) {
            Ok(entry) => entry.into_mut(),
            Err(_) if is_full => return None,
            Err(absent) => {
                self.undo.extend((self.batch != 0).then_some((hash, None)));
                let client = Client { hash, saved_in: self.batch, ..Client::default() };
                absent.into_table().insert_unique(hash, client, |client| client.hash).into_mut()
            }
        };
        if client.saved_in < self.batch {
            self.undo.push((hash, Some(*client)));
            client.saved_in = self.batch;
        }
        client.seen_ms = now_ms;
        Some(client)
    }

    /// For a read: whether enough came before it to tell a surge.
    #[inline(always)]
    pub fn knows_the_past(&mut self, time: Micros) -> bool {
        (time - *self.first_read.get_or_insert(time)).abs() >= 2 * PERIOD
    }

    /// Forgets those that were last seen before `before_ms`.
    pub fn expire(&mut self, before_ms: u64) {
        self.table.retain(|client| {
            let stays = client.seen_ms >= before_ms;
            self.undo.extend((!stays && self.batch != 0).then_some((client.hash, Some(*client))));
            stays
        });
    }

    /// `batch` is greater than every one before it.
    pub fn begin(&mut self, batch: u64) {
        (self.batch, self.undo, self.first_read_before_batch) = (batch, Vec::new(), self.first_read);
    }

    pub fn rollback(&mut self) {
        while let Some((hash, former)) = self.undo.pop() {
            _ = self.table.find_entry(hash, |client| client.hash == hash).map(|entry| entry.remove());
            former.map(|client| self.table.insert_unique(hash, client, |client| client.hash));
        }
        (self.batch, self.first_read) = (0, self.first_read_before_batch);
    }
}
