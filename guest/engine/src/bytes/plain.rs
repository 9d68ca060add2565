//! Tells plain bytes, which stand for themselves in a JSON string however many times it is quoted again.

use super::{ONES, after, word};

/// The lowest set bit marks the first byte that is not plain; higher bits mean nothing.
#[inline(always)]
pub(crate) fn special_bytes(word: u64) -> u64 {
    // Flipping bit 1 puts the quote next to the control characters, so that one subtraction finds both.
    let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * 0x5c)).wrapping_sub(ONES);
    (quote_or_control | backslash) & (ONES * 0x80)
}

#[inline(always)]
fn is_plain_byte(byte: u8) -> bool {
    (0x20..0x80).contains(&byte) && byte != b'"' && byte != b'\\'
}

/// The place of the block's first byte that is not plain.
#[inline(always)]
pub(crate) fn first_special(block: &[u8; 32]) -> Option<usize> {
    for (index, bytes) in block.as_chunks::<8>().0.iter().enumerate() {
        let special = special_bytes(word(bytes));
        if special != 0 {
            return Some(8 * index + (special.trailing_zeros() / 8) as usize);
        }
    }
    None
}

/// `text` from its first byte that is not plain.
#[inline(always)]
pub(crate) fn past_plain(mut text: &[u8]) -> &[u8] {
    while let Some((block, rest)) = text.split_first_chunk() {
        if let Some(at) = first_special(block) {
            return after(text, at);
        }
        text = rest;
    }
    past_plain_tail(text)
}

#[inline(never)]
fn past_plain_tail(tail: &[u8]) -> &[u8] {
    after(tail, tail.iter().take_while(|&&byte| is_plain_byte(byte)).count())
}

#[inline(always)]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    match text.last_chunk::<8>() {
        Some(last) => {
            let words = text.as_chunks::<8>().0.iter();
            words.fold(special_bytes(word(last)), |special, bytes| special | special_bytes(word(bytes))) == 0
        }
        None => text.iter().all(|&byte| is_plain_byte(byte)),
    }
}
