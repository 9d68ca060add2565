//! Byte operations that cannot panic, and that step a word at a time because the interpreter pays for each step.

mod compare;
mod decimal;
mod plain;
mod search;

pub(crate) use compare::{common_length, is, is_one_of, same, same_long, starts_with};
pub(crate) use decimal::{digit_count, non_digits, parse_decimal, push_decimal, same_but_for_digits};
pub(crate) use plain::{first_special, is_plain, past_plain, special_bytes};
pub(crate) use search::{bytes_equal_to, find, position, split_at_byte};

/// A word with 1 in each byte.
const ONES: u64 = 0x0101_0101_0101_0101;

/// A range of an input. Inputs that are read are far shorter than 4 GB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline(always)]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.end == self.start
    }

    #[inline(always)]
    pub fn of(self, text: &[u8]) -> &[u8] {
        between(text, self.start(), self.end())
    }
}

/// `text[start..end]`, or nothing if that is out of range.
#[inline(always)]
pub(crate) fn between(text: &[u8], start: usize, end: usize) -> &[u8] {
    text.get(start..end).unwrap_or_else(nothing)
}

#[inline(always)]
pub(crate) fn after(text: &[u8], start: usize) -> &[u8] {
    text.get(start..).unwrap_or_else(nothing)
}

/// Marked as rare, so that the usual case is one branch instead of two selections.
#[inline(always)]
fn nothing<'a>() -> &'a [u8] {
    core::hint::cold_path();
    &[]
}

/// At most the first `length` bytes.
#[inline(always)]
pub(crate) fn head(text: &[u8], length: usize) -> &[u8] {
    text.get(..length).unwrap_or(text)
}

/// The byte at `at`, or 0 past the end.
#[inline(always)]
pub(crate) fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub(crate) fn word(bytes: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*bytes)
}

/// Writes `value` at `at`, if it fits there.
#[inline(always)]
pub(crate) fn put<const N: usize>(text: &mut [u8], at: usize, value: [u8; N]) {
    if let Some(place) = text.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
        *place = value;
    }
}
