//! Reads a time in RFC 3339 or as a number, and the parts that other forms share with those.

use super::calendar::days_since_1970;
use super::{DAY, Micros, PLAUSIBLE, SECOND};
use crate::bytes::{after, between, byte_at, digit_count, head, parse_decimal};

#[inline(never)]
pub(crate) fn parse(text: &[u8]) -> Option<Micros> {
    parse_prefix(text).filter(|&(_, length)| length == text.len()).map(|(time, _)| time)
}

/// The plausible time that `text` starts with, and its length: RFC 3339, or with slashes, a space or no zone
/// as loggers write it.
pub(crate) fn parse_prefix(text: &[u8]) -> Option<(Micros, usize)> {
    let separator = byte_at(text, 4);
    if !matches!(separator, b'-' | b'/')
        || byte_at(text, 7) != separator
        || !matches!(byte_at(text, 10), b'T' | b' ')
    {
        return None;
    }
    let day = days_since_1970(number(text, 0, 4)?, number(text, 5, 2)?, number(text, 8, 2)?)?;
    let (clock, clock_length) = time_of_day(after(text, 11))?;
    let (offset, zone_length) = zone(after(text, 11 + clock_length)).unwrap_or((0, 0));
    Some((plausible(day * DAY + clock - offset)?, 11 + clock_length + zone_length))
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size.
pub(crate) fn parse_epoch(text: &[u8]) -> Option<Micros> {
    let whole = digit_count(text);
    let (fraction, fraction_length) = fraction(after(text, whole));
    if whole + fraction_length != text.len() {
        return None;
    }
    let value = parse_decimal(head(text, whole.min(16)))? as Micros;
    plausible(match whole {
        10 => value * SECOND + fraction,
        13 => value * 1000 + fraction / 1000,
        16 | 19 => value,
        _ => return None,
    })
}

pub(super) fn number(text: &[u8], at: usize, length: usize) -> Option<i64> {
    parse_decimal(between(text, at, at + length)).map(|value| value as i64)
}

pub(super) fn time_of_day(text: &[u8]) -> Option<(Micros, usize)> {
    let (hour, minute, second) = (number(text, 0, 2)?, number(text, 3, 2)?, number(text, 6, 2)?);
    let valid =
        byte_at(text, 2) == b':' && byte_at(text, 5) == b':' && hour < 24 && minute < 60 && second < 60;
    let (micros, length) = fraction(after(text, 8));
    valid.then_some(((hour * 3600 + minute * 60 + second) * SECOND + micros, 8 + length))
}

fn fraction(text: &[u8]) -> (Micros, usize) {
    let digits = text.strip_prefix(b".").map_or(&[][..], |rest| head(rest, digit_count(rest)));
    let digit = |place| digits.get(place).map_or(0, |digit: &u8| Micros::from(digit - b'0'));
    (
        (0..6).fold(0, |micros, place| micros * 10 + digit(place)),
        digits.len() + usize::from(!digits.is_empty()),
    )
}

pub(super) fn zone(text: &[u8]) -> Option<(Micros, usize)> {
    let sign = match text.first()? {
        b'Z' => return Some((0, 1)),
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let minutes_at = if byte_at(text, 3) == b':' { 4 } else { 3 };
    let (hours, minutes) = (number(text, 1, 2)?, number(text, minutes_at, 2)?);
    (hours < 24 && minutes < 60).then_some((sign * (hours * 60 + minutes) * 60 * SECOND, minutes_at + 2))
}

pub(super) fn plausible(time: Micros) -> Option<Micros> {
    PLAUSIBLE.contains(&time).then_some(time)
}
