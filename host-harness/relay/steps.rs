//! The two ways to get records from a component: fold a batch, or release counts.

use anyhow::Result;
use memchr::{memchr, memrchr};

use crate::filter::Component;

/// The component gets this much at a time, because its memory grows to fit a call and never shrinks.
pub const PIECE: usize = 1 << 20;

/// A longer line passes without entering the component, which sees only its head.
const LONGEST_LINE: usize = 8 << 20;

/// About how much of released counts goes into one request.
const RELEASE: usize = 4 << 20;

/// The records for whole lines of any length, each with its line feed.
pub fn fold(component: &mut Component, lines: &[u8]) -> Result<Vec<u8>> {
    let mut records = Vec::with_capacity(lines.len() + PIECE);
    for piece in runs(lines, PIECE) {
        if piece.len() > LONGEST_LINE {
            component.handle_oversized(&piece[..Component::HEAD_BYTES], piece.len() as u64 - 1)?;
            records.extend_from_slice(piece);
        } else {
            records.extend(component.handle(piece)?);
        }
    }
    Ok(records)
}

/// Gathers the records that `next` returns until it has none, or there are enough for one request.
pub fn release(mut next: impl FnMut() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut records = Vec::new();
    while records.len() < RELEASE {
        let more = next()?;
        if more.is_empty() {
            break;
        }
        records.extend(more);
    }
    Ok(records)
}

/// Runs of whole lines that fit in `most` bytes. A longer line is a run by itself.
pub fn runs(mut lines: &[u8], most: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memrchr(b'\n', &lines[..lines.len().min(most)]).or_else(|| memchr(b'\n', lines))?;
        lines.split_off(..=end)
    })
}
