//! What the component does between `begin` and `commit`: fold a batch, or release counts.

use anyhow::Result;
use memchr::{memchr, memmem, memrchr};

use crate::filter::Component;

/// A larger batch is taken in parts, because the means to undo one cost several times its size. Each of
/// Vector's batches is one part.
const PART: usize = 10 << 20;

/// The component gets this much at a time, because its memory grows to fit a call and never shrinks.
const PIECE: usize = 1 << 20;

/// A longer line passes without entering the component, which sees only its head.
const LONGEST_LINE: usize = 8 << 20;

/// About how much of released counts goes into one request.
const RELEASE: usize = 4 << 20;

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

pub struct Step {
    pub records: Vec<u8>,
    /// The part's digest, if the same bytes can only come again as a retry.
    pub remember: Option<Digest>,
}

pub fn parts(lines: &[u8]) -> impl Iterator<Item = (&[u8], Digest)> {
    let hash = blake3::hash(lines);
    let (words, _) = hash.as_bytes().as_chunks();
    let batch = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
    runs(lines, PART).zip((0..).map(move |part| Digest { batch, part }))
}

pub fn fold(component: &mut Component, lines: &[u8], digest: Digest) -> Result<Step> {
    let mut records = Vec::with_capacity(lines.len() + PIECE);
    for piece in runs(lines, PIECE) {
        if piece.len() > LONGEST_LINE {
            component.handle_oversized(&piece[..Component::HEAD_BYTES], piece.len() as u64 - 1)?;
            records.extend_from_slice(piece);
        } else {
            records.extend(component.handle(piece)?);
        }
    }
    Ok(Step { records, remember: holds_an_audit_event(component, lines)?.then_some(digest) })
}

/// Gathers the records that `next` returns until it has none, or there are enough for one request.
pub fn release(mut next: impl FnMut() -> Result<Vec<u8>>) -> Result<Step> {
    let mut records = Vec::new();
    while records.len() < RELEASE {
        let more = next()?;
        if more.is_empty() {
            break;
        }
        records.extend(more);
    }
    Ok(Step { records, remember: None })
}

/// Runs of whole lines that fit in `most` bytes. A longer line is a run by itself.
fn runs(mut lines: &[u8], most: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memrchr(b'\n', &lines[..lines.len().min(most)]).or_else(|| memchr(b'\n', lines))?;
        lines.split_off(..=end)
    })
}

/// An audit event has its own ID and times, whereas two equal batches of log lines can both be real.
fn holds_an_audit_event(component: &mut Component, lines: &[u8]) -> Result<bool> {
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
