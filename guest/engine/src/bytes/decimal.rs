//! Reads and writes decimal numbers.

use alloc::vec::Vec;

use super::{ONES, after, word};

/// The value of one to eighteen decimal digits.
pub(crate) fn parse_decimal(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    digits
        .iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u64::from(digit - b'0')))
}

pub(crate) fn digit_count(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Appends `value` with at least `width` digits. `core::fmt` is avoided because it can panic.
pub(crate) fn push_decimal(out: &mut Vec<u8>, mut value: u64, width: usize) {
    let mut digits = [b'0'; 20];
    let mut used = 0;
    for digit in digits.iter_mut().rev() {
        if value == 0 && used >= width {
            break;
        }
        *digit += (value % 10) as u8;
        value /= 10;
        used += 1;
    }
    out.extend_from_slice(after(&digits, digits.len() - used));
}

/// The top bit of each byte of `word` that is not a digit.
#[inline(always)]
pub(crate) fn non_digits(word: u64) -> u64 {
    let offset = word ^ (ONES * 0x30);
    (((offset & (ONES * 0x7f)) + ONES * 0x76) | offset) & (ONES * 0x80)
}

/// Whether two texts of one length differ only where both have a digit.
#[inline(always)]
pub(crate) fn same_but_for_digits(a: &[u8], b: &[u8]) -> bool {
    let fits = |a: &[u8; 8], b: &[u8; 8]| {
        let (a, b) = (word(a), word(b));
        a == b || (a ^ b) & (((non_digits(a) | non_digits(b)) >> 7) * 0xff) == 0
    };
    match (a.last_chunk(), b.last_chunk()) {
        (Some(last_a), Some(last_b)) => {
            fits(last_a, last_b) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| fits(a, b))
        }
        _ => a.iter().zip(b).all(|(a, b)| a == b || a.is_ascii_digit() && b.is_ascii_digit()),
    }
}
