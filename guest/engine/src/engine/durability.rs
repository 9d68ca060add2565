//! The part of the engine's interface that keeps counts exact across failures: batches, and the journal.

use alloc::vec::{IntoIter, Vec};

use super::Engine;
use crate::journal::{
    BatchId, JournalReader, NewerFormat, REMEMBERED_BATCHES, Recovery, StoredCount, Writer,
};
use crate::metrics::Counters;
use crate::state::{Ledger, Traces};

/// A snapshot comes in pieces of about this size, so that it need not fit in memory.
const PIECE_BYTES: usize = 256 * 1024;

/// What a rollback returns to. The keys keep their own former states.
pub(super) struct Checkpoint {
    ledger: Ledger,
    counters: Counters,
    traces: Traces,
    evicted_keys: u64,
    has_noted_batch: bool,
}

/// A whole journal file that holds the counts of one moment.
pub struct Snapshot {
    counts: IntoIter<StoredCount>,
    writer: Writer,
    has_header: bool,
}

impl Snapshot {
    /// Replaces the content of `piece` with the next piece of the file. It is empty after the last.
    pub fn next_piece(&mut self, piece: &mut Vec<u8>) {
        piece.clear();
        if !core::mem::replace(&mut self.has_header, true) {
            Writer::push_file_header(piece);
            self.writer.flush(|frame| piece.extend_from_slice(frame));
        }
        // A frame for each count, so that damage to one spares the others.
        while piece.len() < PIECE_BYTES
            && let Some((count, handover)) = self.counts.next()
        {
            self.writer.open(&count);
            handover.inspect(|&(witness, age)| self.writer.hand_over(count.id, witness, age));
            self.writer.flush(|frame| piece.extend_from_slice(frame));
        }
    }
}

impl Engine {
    /// Starts a batch, which `rollback` can undo until the next one starts. Not for `Journaling::Records`.
    pub fn begin(&mut self) {
        self.batches_begun += 1;
        self.folder.keys.begin(self.batches_begun);
        self.checkpoint = Some(Checkpoint {
            ledger: self.folder.ledger.clone(),
            counters: self.counters.clone(),
            traces: self.folder.traces.clone(),
            evicted_keys: self.folder.evicted_keys,
            has_noted_batch: false,
        });
    }

    /// Returns keys, counts and counters to where they were at `begin`. Faults stay counted.
    pub fn rollback(&mut self) {
        let Some(mut checkpoint) = self.checkpoint.take() else { return };
        self.folder.keys.rollback();
        checkpoint.counters.faults = self.counters.faults;
        self.counters = checkpoint.counters;
        self.folder.ledger = checkpoint.ledger;
        self.folder.traces = checkpoint.traces;
        self.folder.evicted_keys = checkpoint.evicted_keys;
        if checkpoint.has_noted_batch {
            self.batches.pop_back();
        }
    }

    /// Names the open batch, in the journal too, so that a retry of it can be recognised.
    pub fn note_batch(&mut self, batch: BatchId) {
        self.folder.ledger.journal.batch(batch);
        self.batches.push_back(batch);
        if self.batches.len() > REMEMBERED_BATCHES {
            self.batches.pop_front();
        }
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.has_noted_batch = true;
        }
    }

    pub fn has_batch(&self, batch: BatchId) -> bool {
        self.batches.contains(&batch)
    }

    /// Gives `write` the frame to append to the journal, if anything happened since the last one.
    #[inline(always)]
    pub fn poll_journal<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.folder.ledger.journal.flush(write)
    }

    /// With `Journaling::Records`: the records that went out at or before this time are safe.
    pub fn confirm_records(&mut self, until_ms: u64) {
        self.folder.handovers.confirm(until_ms, &mut self.folder.ledger.journal);
    }

    /// Entries that `poll_journal` has not yet given out are in the snapshot already; appending them is harmless.
    pub fn snapshot(&self) -> Snapshot {
        let folder = &self.folder;
        let in_keys = (0..folder.keys.slot_count()).filter_map(|slot| folder.keys.get(slot)?.count.as_ref());
        let pending = folder.ledger.due().chain(in_keys).filter(|count| !count.is_dry_run);
        let mut counts = Vec::new();
        pending.for_each(|count| counts.push((count.clone(), None)));
        folder
            .handovers
            .iter()
            .for_each(|(count, witness, age)| counts.push((count.clone(), Some((witness, age)))));
        let mut writer = Writer::new(true);
        self.batches.iter().for_each(|&batch| writer.batch(batch));
        Snapshot { counts: counts.into_iter(), writer, has_header: false }
    }

    /// Takes over the counts of a journal; they are due at once. Call it before the first input. Keys are
    /// never restored, so the first event of each kind passes again.
    pub fn restore(&mut self, journal: JournalReader) -> Result<Recovery, NewerFormat> {
        let contents = journal.finish()?;
        let mut recovery = Recovery { damaged_bytes: contents.damaged_bytes, ..Recovery::default() };
        for count in contents.pending {
            recovery.counts += 1;
            recovery.events = recovery.events.wrapping_add(count.totals.events);
            self.folder.ledger.adopt(&count);
            self.folder.ledger.make_due(count);
        }
        for handover in contents.in_doubt {
            self.folder.ledger.reserve_id(handover.count.id);
            self.folder.handovers.doubt(handover);
        }
        self.batches = contents.batches;
        Ok(recovery)
    }

    #[inline(never)]
    pub(super) fn recover_lost_record(&mut self, input: &[u8]) {
        if let Some(count) = self.folder.handovers.take_lost(input) {
            self.folder.ledger.journal.open(&count);
            self.folder.ledger.adopt(&count);
            self.folder.ledger.make_due(count);
        }
    }
}
