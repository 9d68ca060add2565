//! Reads a journal file piece by piece, and keeps all of it that is intact.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use xxhash_rust::xxh64::xxh64;

use super::handover::Handover;
use super::{
    BatchId, FORMAT_VERSION, FRAME_HEADER_BYTES, FRAME_MARKER, MAGIC, REMEMBERED_BATCHES, StoredCount, entry,
};
use crate::bytes::{after, position};
use crate::json::Spelling;
use crate::record::{Carrier, Count, Label, Minutes, Packed, Packer, Pointer, Splice, Totals};

/// A longer frame is taken for damage rather than waited for.
const MAX_FRAME_BYTES: u32 = 1 << 28;

/// What was taken over from a journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    pub counts: u64,
    pub events: u64,
    /// If there are any, the host should set the file aside.
    pub damaged_bytes: u64,
}

/// A later release wrote the journal, in the format with this version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewerFormat(pub u32);

impl fmt::Display for NewerFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "a later auditfold wrote it in format version {}; this one reads up to {FORMAT_VERSION}",
            self.0
        )
    }
}

impl core::error::Error for NewerFormat {}

#[derive(Default)]
pub struct JournalReader {
    unread: Vec<u8>,
    is_past_header: bool,
    newer_format: Option<NewerFormat>,
    damaged_bytes: u64,
    /// By ID. In place of an age, one that was handed over has the value of `age` at its birth.
    counts: BTreeMap<u64, StoredCount>,
    age: u64,
    batches: VecDeque<BatchId>,
    packer: Packer,
    /// Shared with the next count where they are equal, as they mostly are.
    last_tag: Arc<Vec<u8>>,
    last_label: Option<Arc<Label>>,
}

/// What a journal held.
pub(crate) struct Contents {
    pub pending: Vec<Arc<Count>>,
    pub unsettled: Vec<Handover>,
    pub batches: VecDeque<BatchId>,
    pub damaged_bytes: u64,
}

impl JournalReader {
    /// Reads the next piece of the file.
    pub fn read(&mut self, piece: &[u8]) {
        self.unread.extend_from_slice(piece);
        self.read_frames(false);
    }

    pub(crate) fn finish(mut self) -> Result<Contents, NewerFormat> {
        self.read_frames(true);
        self.newer_format.map_or(Ok(()), Err)?;
        let mut contents = Contents {
            pending: Vec::new(),
            unsettled: Vec::new(),
            batches: self.batches,
            damaged_bytes: self.damaged_bytes,
        };
        for (count, handover) in self.counts.into_values() {
            match handover {
                Some((witness, born)) => {
                    contents.unsettled.push(Handover { count, witness, age: self.age.wrapping_sub(born) })
                }
                None => contents.pending.push(count),
            }
        }
        Ok(contents)
    }

    fn read_frames(&mut self, is_end: bool) {
        let unread = core::mem::take(&mut self.unread);
        let mut rest = unread.as_slice();
        if !self.is_past_header && (is_end || rest.len() >= MAGIC.len() + 4) {
            self.is_past_header = true;
            // Without a sound header the frames are still worth a try: each has its own checksum.
            match rest
                .strip_prefix(MAGIC)
                .and_then(<[u8]>::split_first_chunk)
                .map(|(version, frames)| (u32::from_le_bytes(*version), frames))
            {
                Some((1..=FORMAT_VERSION, frames)) => rest = frames,
                Some((version @ 1..1000, _)) => self.newer_format = Some(NewerFormat(version)),
                _ => {}
            }
        }
        if self.newer_format.is_some() {
            return;
        }
        while self.is_past_header && !rest.is_empty() {
            let length = match frame(rest) {
                Frame::Incomplete if !is_end => break,
                Frame::Intact(entries) => {
                    if self.apply(Fields(entries)).is_none() {
                        self.damaged_bytes += entries.len() as u64;
                    }
                    FRAME_HEADER_BYTES + entries.len()
                }
                Frame::Incomplete | Frame::Damaged => {
                    let skipped = position(after(rest, 1), FRAME_MARKER[0]).map_or(rest.len(), |at| at + 1);
                    self.damaged_bytes += skipped as u64;
                    skipped
                }
            };
            rest = after(rest, length);
        }
        self.unread = if rest.len() == unread.len() { unread } else { rest.to_vec() };
    }

    fn apply(&mut self, mut fields: Fields) -> Option<()> {
        while let Some(kind) = fields.byte() {
            match kind {
                entry::OPEN => {
                    let count = self.read_count(&mut fields)?;
                    self.counts.insert(count.id, (Arc::new(count), None));
                }
                entry::UPDATE => {
                    let [id, events, bytes, first, last] = fields.numbers()?;
                    let totals = Totals { events, bytes, first: first as i64, last: last as i64 };
                    self.change(id, |count| count.totals = totals);
                }
                entry::MINUTES => {
                    let ([id], minutes) = (fields.numbers()?, fields.bytes()?);
                    self.change(id, |count| count.minutes = Minutes(minutes));
                }
                entry::BODIES_AT => {
                    let [id, time] = fields.numbers()?;
                    self.change(id, |count| count.carrier.bodies.time = time as i64);
                }
                entry::NOTE => {
                    let ([id], note) = (fields.numbers()?, fields.bytes()?);
                    self.change(id, |count| count.note = note);
                }
                entry::CLOSE => _ = self.counts.remove(&fields.numbers::<1>()?[0]),
                entry::HAND_OVER => {
                    let [id, witness, age] = fields.numbers()?;
                    if let Some((_, handover)) = self.counts.get_mut(&id) {
                        *handover = Some((witness, self.age.wrapping_sub(age)));
                    }
                }
                entry::AGE => self.age += 1,
                entry::BATCH => {
                    self.batches.push_back(fields.numbers::<2>()?.into());
                    if self.batches.len() > REMEMBERED_BATCHES {
                        self.batches.pop_front();
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn change(&mut self, id: u64, change: impl FnOnce(&mut Count)) {
        if let Some((count, _)) = self.counts.get_mut(&id) {
            change(Arc::make_mut(count));
        }
    }

    fn read_count(&mut self, fields: &mut Fields) -> Option<Count> {
        let [id, flags, at, size] = fields.numbers()?;
        let tag = fields.bytes()?;
        if *self.last_tag != tag {
            self.last_tag = Arc::new(tag);
        }
        let label = Label { rule: fields.bytes()?, suffix: fields.bytes()? };
        let label = self.last_label.take().filter(|last| **last == label).unwrap_or_else(|| Arc::new(label));
        self.last_label = Some(label.clone());
        let spelling = if flags & 1 == 0 { Spelling::Bare } else { Spelling::Quoted };
        let splice = Splice { at: at as u32, spelling, is_text: flags & 2 != 0 };
        let bodies = Pointer { id: fields.bytes()?, time: 0 };
        let mut carrier = Carrier { splice, size, bodies, text: Packed::Whole(fields.bytes()?) };
        // Sooner than a running engine does, so that these never take more memory than they did there.
        if self.counts.len() >= Packer::WORTH_IT_FROM / 32 {
            self.packer.pack(&mut carrier.text);
        }
        Some(Count {
            id,
            tag: self.last_tag.clone(),
            label,
            carrier,
            totals: Totals::of_one(size, 0),
            minutes: Minutes::default(),
            note: Vec::new(),
            is_dry_run: false,
        })
    }
}

enum Frame<'a> {
    Intact(&'a [u8]),
    Incomplete,
    Damaged,
}

fn frame(text: &[u8]) -> Frame<'_> {
    let Some((header, rest)) = text.split_first_chunk::<FRAME_HEADER_BYTES>() else {
        return Frame::Incomplete;
    };
    let &[FRAME_MARKER, length, complement, low, high] = header.as_chunks().0 else { return Frame::Damaged };
    let [length, complement, low, high] = [length, complement, low, high].map(u32::from_le_bytes);
    if length != !complement || length > MAX_FRAME_BYTES {
        return Frame::Damaged;
    }
    match rest.get(..length as usize) {
        None => Frame::Incomplete,
        Some(entries) if xxh64(entries, 0) == u64::from(low) | u64::from(high) << 32 => {
            Frame::Intact(entries)
        }
        Some(_) => Frame::Damaged,
    }
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    fn byte(&mut self) -> Option<u8> {
        self.take().map(|[byte]| byte)
    }

    fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = u64::from_le_bytes(self.take()?);
        }
        Some(numbers)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = u32::from_le_bytes(self.take()?);
        let (taken, rest) = self.0.split_at_checked(length as usize)?;
        self.0 = rest;
        Some(taken.to_vec())
    }
}
