//! Reads a time in any of the forms that loggers write.

use super::calendar::days_since_1970;
use super::parse::{number, plausible, time_of_day, zone};
use super::{DAY, Micros, parse_epoch};
use crate::bytes::{after, byte_at, digit_count, head};

/// What stands before the time of day. `Y`, `m` and `d` are numbers, `b` names a month and `a` a weekday.
/// None leaves open which is the day and which the month.
const DATES: [&[u8]; 15] = [
    b"Y-m-dT",
    b"Y-m-d ",
    b"Y/m/dT",
    b"Y/m/d ",
    b"Y.m.d ",
    b"d.m.Y ",
    b"d/b/Y:",
    b"d-b-Y ",
    b"d b Y ",
    b"b d Y ",
    b"a, d b Y ",
    b"a Y-m-d ",
    CTIME,
    b"b d ",
    b"m-d ",
];

/// Its year follows the time of day.
const CTIME: &[u8] = b"a b d ";

const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
const WEEKDAYS: &[u8] = b"MonTueWedThuFriSatSun";

/// A time, and the length of its text. One without a year is placed in the leap year 0.
pub(crate) type Found = (Micros, usize);

/// The date and time that `text` starts with.
#[inline(never)]
pub(crate) fn written(text: &[u8]) -> Option<Found> {
    DATES.iter().find_map(|date| dated(text, date))
}

/// klog's `0102 03:04:05.678901`.
pub(crate) fn klog(text: &[u8]) -> Option<Found> {
    dated(text, b"md ")
}

/// The number of seconds or their fractions since 1970 that `text` starts with.
pub(crate) fn epoch(text: &[u8]) -> Option<Found> {
    let whole = digit_count(text);
    let decimals = if byte_at(text, whole) == b'.' { digit_count(after(text, whole + 1)) } else { 0 };
    let length = whole + decimals + usize::from(decimals > 0);
    Some((parse_epoch(head(text, length))?, length))
}

#[inline(never)]
fn dated(text: &[u8], date: &[u8]) -> Option<Found> {
    let (mut year, mut month, mut day, mut at) = (None, 0, 0, 0);
    for &part in date {
        let name =
            |names: &[u8]| names.as_chunks::<3>().0.iter().position(|name| after(text, at).starts_with(name));
        match part {
            b'Y' => (year, at) = (Some(number(text, at, 4)?), at + 4),
            b'm' => (month, at) = (number(text, at, 2)?, at + 2),
            b'b' => (month, at) = (name(MONTHS)? as i64 + 1, at + 3),
            b'a' => at += name(WEEKDAYS).map(|_| 3)?,
            b'd' => {
                // syslog pads the day with a space.
                at += usize::from(at > 0 && byte_at(text, at) == b' ');
                let length = digit_count(after(text, at)).min(2);
                (day, at) = (number(text, at, length)?, at + length);
            }
            _ => at += (byte_at(text, at) == part).then_some(1)?,
        }
    }
    let (mut clock, length) = time_of_day(after(text, at))?;
    at += length;
    // Python and Java write `,123`. What follows tells it from a cell of a CSV.
    if length == 8
        && let [b',', _, _, _] | [b',', _, _, _, b' ' | b'\t' | b']' | b'"', ..] = after(text, at)
        && let Some(milliseconds) = number(text, at + 1, 3)
    {
        (clock, at) = (clock + milliseconds * 1000, at + 4);
    }
    let attached = zone(after(text, at));
    at += attached.map_or(0, |(_, length)| length);
    if date == CTIME && byte_at(text, at) == b' ' {
        year = number(text, at + 1, 4).filter(|year| (2000..2090).contains(year));
        at += if year.is_some() { 5 } else { 0 };
    }
    let time = days_since_1970(year.unwrap_or(0), month, day)? * DAY + clock;
    // A zone that stands apart could be the start of the message, so it is left to be compared.
    let apart = || zone(after(text, at).strip_prefix(b" ")?);
    match year {
        Some(_) => Some((plausible(time - attached.or_else(apart).map_or(0, |(offset, _)| offset))?, at)),
        None => Some((time, at)),
    }
}
