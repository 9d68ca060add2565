//! Writes the present counts as a journal of their own.

use alloc::collections::VecDeque;
use alloc::vec::{IntoIter, Vec};

use super::{BatchId, StoredCount, Writer};

/// A snapshot comes in pieces of about this size, so that it need not fit in memory.
const PIECE_BYTES: usize = 256 * 1024;

/// A whole journal file that holds the counts of one moment.
pub struct Snapshot {
    counts: IntoIter<StoredCount>,
    writer: Writer,
    has_header: bool,
}

impl Snapshot {
    pub(crate) fn new(counts: Vec<StoredCount>, batches: &VecDeque<BatchId>) -> Self {
        let mut writer = Writer::new(true);
        batches.iter().for_each(|&batch| writer.batch(batch));
        Self { counts: counts.into_iter(), writer, has_header: false }
    }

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
