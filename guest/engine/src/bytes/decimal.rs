//! Reads and writes decimal numbers.

use alloc::vec::Vec;

use super::after;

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
