//! Finds a byte or a short text.

use super::{ONES, after, head, starts_with, word};

/// The top bit of each byte of `word` that is `byte`.
#[inline(always)]
pub(crate) fn bytes_equal_to(word: u64, byte: u8) -> u64 {
    let zeroed = word ^ (ONES * u64::from(byte));
    !(((zeroed & (ONES * 0x7f)) + ONES * 0x7f) | zeroed) & (ONES * 0x80)
}

/// The first place of `byte` in `text`.
pub(crate) fn position(text: &[u8], byte: u8) -> Option<usize> {
    let (words, tail) = text.as_chunks::<8>();
    for (index, bytes) in words.iter().enumerate() {
        let found = bytes_equal_to(word(bytes), byte);
        if found != 0 {
            return Some(index * 8 + (found.trailing_zeros() / 8) as usize);
        }
    }
    tail.iter().position(|&other| other == byte).map(|at| words.len() * 8 + at)
}

/// The first place of `needle`, which is short, in `text`.
pub(crate) fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else { return Some(0) };
    let mut at = 0;
    loop {
        at += position(after(text, at), first)?;
        if starts_with(after(text, at), needle) {
            return Some(at);
        }
        at += 1;
    }
}

/// The parts of `text` before and after the first `separator`; all of it and nothing without one.
pub(crate) fn split_at_byte(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    position(text, separator).map_or((text, &[]), |at| (head(text, at), after(text, at + 1)))
}
