//! Encodes journal entries, and seals them into frames.

use alloc::vec::Vec;

use xxhash_rust::xxh64::xxh64;

use super::{BatchId, FORMAT_VERSION, FRAME_HEADER_BYTES, FRAME_MARKER, MAGIC, entry};
use crate::bytes::{after, put};
use crate::json::Spelling;
use crate::record::{Count, Totals};

const UPDATE_BYTES: usize = 1 + 5 * 8;

/// Collects the entries of the next frame. The default is switched off, and collects nothing.
#[derive(Clone, Default)]
pub(crate) struct Writer {
    /// Room for the header, and the entries.
    frame: Vec<u8>,
}

impl Writer {
    pub fn new(is_on: bool) -> Self {
        Self { frame: if is_on { [0; FRAME_HEADER_BYTES].to_vec() } else { Vec::new() } }
    }

    pub fn push_file_header(out: &mut Vec<u8>) {
        out.extend_from_slice(MAGIC);
        out.extend_from_slice(&FORMAT_VERSION.to_le_bytes());
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        !self.frame.is_empty()
    }

    #[inline(always)]
    pub fn entry_bytes(&self) -> usize {
        self.frame.len().saturating_sub(FRAME_HEADER_BYTES)
    }

    #[inline(always)]
    fn push<const N: usize>(&mut self, kind: u8, numbers: [u64; N]) {
        if self.is_on() {
            self.frame.push(kind);
            self.frame.extend_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
        }
    }

    pub fn open(&mut self, count: &Count) {
        if !self.is_on() {
            return;
        }
        let (carrier, splice) = (&count.carrier, count.carrier.splice);
        let flags = u64::from(splice.spelling == Spelling::Quoted) | u64::from(splice.is_text) << 1;
        self.push(entry::OPEN, [count.id, flags, splice.at.into(), carrier.size]);
        let text = carrier.text.unpack();
        let fields: [&[u8]; 5] =
            [&count.tag, &count.label.rule, &count.label.suffix, &carrier.bodies.id, &text];
        fields.iter().for_each(|field| self.push_bytes(field));
        if carrier.bodies.time != 0 {
            self.push(entry::BODIES_AT, [count.id, carrier.bodies.time as u64]);
        }
        if !count.note.is_empty() {
            self.push(entry::NOTE, [count.id]);
            self.push_bytes(&count.note);
        }
        if !count.minutes.0.is_empty() {
            self.minutes(count);
        }
        self.update(count);
    }

    pub fn minutes(&mut self, count: &Count) {
        self.push(entry::MINUTES, [count.id]);
        self.push_bytes(&count.minutes.0);
    }

    fn push_bytes(&mut self, bytes: &[u8]) {
        if self.is_on() {
            self.frame.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            self.frame.extend_from_slice(bytes);
        }
    }

    /// The totals are absolute, so a later entry makes up for a lost one.
    #[inline(always)]
    pub fn update(&mut self, count: &Count) {
        if !self.is_on() {
            return;
        }
        let Totals { events, bytes, first, last } = count.totals;
        let mut update = [entry::UPDATE; UPDATE_BYTES];
        put(&mut update, 1, count.id.to_le_bytes());
        put(&mut update, 9, events.to_le_bytes());
        put(&mut update, 17, bytes.to_le_bytes());
        put(&mut update, 25, first.to_le_bytes());
        put(&mut update, 33, last.to_le_bytes());
        self.frame.extend_from_slice(&update);
    }

    pub fn close(&mut self, id: u64) {
        self.push(entry::CLOSE, [id]);
    }

    pub fn hand_over(&mut self, id: u64, witness: u64, age: u64) {
        self.push(entry::HAND_OVER, [id, witness, age]);
    }

    pub fn age(&mut self) {
        self.push(entry::AGE, []);
    }

    pub fn batch(&mut self, batch: BatchId) {
        self.push(entry::BATCH, [batch.0, batch.1]);
    }

    /// Gives `write` the frame of the entries so far, if there are any, and starts the next.
    #[inline(always)]
    pub fn flush<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let length = Some(self.entry_bytes() as u32).filter(|&length| length > 0)?;
        let entries = after(&self.frame, FRAME_HEADER_BYTES);
        let checksum = entries.try_into().map_or_else(|_| xxh64(entries, 0), checksum_of_update);
        let numbers =
            [u32::from_le_bytes(FRAME_MARKER), length, !length, checksum as u32, (checksum >> 32) as u32];
        let header = self.frame.first_chunk_mut::<FRAME_HEADER_BYTES>()?.as_chunks_mut().0;
        header.iter_mut().zip(numbers).for_each(|(place, number)| *place = number.to_le_bytes());
        let written = write(&self.frame);
        self.frame.truncate(FRAME_HEADER_BYTES);
        Some(written)
    }
}

/// Nearly every frame is one update. With the length known, the same hash compiles to half the steps.
#[inline(never)]
fn checksum_of_update(entry: &[u8; UPDATE_BYTES]) -> u64 {
    xxhash_rust::const_xxh64::xxh64(entry, 0)
}
