//! Cuts a batch into parts, and names each so that its retry is known.

use anyhow::Result;
use memchr::memmem;

use super::steps::{PIECE, runs};
use crate::filter::Component;

/// A larger batch is taken in parts, because the means to undo one cost several times its size. Each of
/// Vector's batches is one part.
const PART: usize = 10 << 20;

/// How many lines are tried in the search for an audit event.
const LINES_INSPECTED: usize = 8;

/// Names one part of a batch.
#[derive(Clone, Copy)]
pub struct Digest {
    /// 128 bits of a cryptographic hash. It has no key, because it must outlive the process.
    batch: (u64, u64),
    part: u64,
}

impl Digest {
    /// Whether `other` is this part or an earlier one of the same batch.
    pub fn includes(self, other: Self) -> bool {
        self.batch == other.batch && other.part <= self.part
    }
}

impl From<Digest> for (u64, u64) {
    fn from(Digest { batch, part }: Digest) -> Self {
        (batch.0, batch.1 ^ part)
    }
}

pub fn of(lines: &[u8]) -> impl Iterator<Item = (&[u8], Digest)> {
    let hash = blake3::hash(lines);
    let (words, _) = hash.as_bytes().as_chunks();
    let batch = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
    runs(lines, PART).zip((0..).map(move |part| Digest { batch, part }))
}

/// Whether the same bytes can only come again as a retry. An audit event has its own ID and times, whereas
/// two equal batches of log lines can both be real.
pub fn holds_an_audit_event(component: &mut Component, lines: &[u8]) -> Result<bool> {
    let mut start = 0;
    let every_line =
        memchr::memchr_iter(b'\n', lines).map(|end| &lines[std::mem::replace(&mut start, end + 1)..end]);
    let field = memmem::Finder::new("auditID");
    let likely = every_line.filter(|line| line.len() <= PIECE && field.find(line).is_some());
    for line in likely.take(LINES_INSPECTED) {
        if component.inspect(line)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
