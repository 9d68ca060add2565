//! Lines gathered for one call into the filter.

use super::line::{Line, Place};

#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Where each line ends, before its line feed.
    ends: Vec<(usize, Place)>,
}

impl Batch {
    const FULL_BYTES: usize = 1 << 20;
    const FULL_LINES: usize = 4096;

    /// The lines, each with its line feed.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut start = 0;
        self.ends.iter().map(move |&(end, place)| {
            let bytes = &self.bytes[start..end];
            start = end + 1;
            Line { bytes, place }
        })
    }

    pub(super) fn push(&mut self, line: Line) {
        self.bytes.extend_from_slice(line.bytes);
        self.ends.push((self.bytes.len(), line.place));
        self.bytes.push(b'\n');
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.len() >= Self::FULL_BYTES || self.ends.len() >= Self::FULL_LINES
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}
