//! Reads and writes times as microseconds since 1970.

use alloc::vec::Vec;

use crate::bytes::{after, between, byte_at, bytes_equal_to, digit_count, head, parse_decimal, put, word};

pub(crate) type Micros = i64;

pub(crate) const SECOND: Micros = 1_000_000;
pub(crate) const DAY: Micros = 86_400 * SECOND;

/// The years 2000 to 2089. A clock outside them is broken.
const PLAUSIBLE: core::ops::Range<Micros> = 10_957 * DAY..43_830 * DAY;

pub(crate) fn plausible(time: Micros) -> Option<Micros> {
    PLAUSIBLE.contains(&time).then_some(time)
}

pub(crate) const APISERVER_TIME_BYTES: usize = 27;

/// How the API server writes a time.
const APISERVER_SHAPE: &[u8; APISERVER_TIME_BYTES] = b"0000-00-00T00:00:00.000000Z";

/// Whether the text has that shape. Of a digit only the upper four bits are tested, which is enough to know
/// that it needs no escape.
#[inline(always)]
pub(crate) fn has_apiserver_shape(text: &[u8; APISERVER_TIME_BYTES]) -> bool {
    let fits = |at| {
        let shape = word_at(APISERVER_SHAPE, at);
        let digits = bytes_equal_to(shape, b'0') >> 7;
        word_at(text, at) & !(digits * 0x0f) == shape
    };
    fits(0) & fits(8) & fits(16) & fits(19)
}

#[inline(always)]
fn word_at(text: &[u8; APISERVER_TIME_BYTES], at: usize) -> u64 {
    after(text, at).first_chunk().map_or(0, word)
}

/// Reads event times, and remembers the last minute so that most need only their seconds read.
#[derive(Default)]
pub(crate) struct TimeReader {
    /// Its text, such as `2026-01-02T03:04`, and its start.
    minute: Option<([u64; 2], Micros)>,
}

impl TimeReader {
    /// The time that is all of `text`, if it is plausible.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8]) -> Option<Micros> {
        if let Ok(text) = text.try_into()
            && let Some(([date, minute], start)) = self.minute
            && word_at(text, 0) == date
            && word_at(text, 8) == minute
            && let Some(within) = within_minute(text)
        {
            return Some(start + within);
        }
        self.read_in_full(text)
    }

    #[inline(never)]
    fn read_in_full(&mut self, text: &[u8]) -> Option<Micros> {
        let time = parse(text)?;
        if let Ok(text) = text.try_into()
            && let Some(within) = within_minute(text)
        {
            self.minute = Some(([word_at(text, 0), word_at(text, 8)], time - within));
        }
        Some(time)
    }
}

/// What the end of an API server's time, such as `:05.678901Z`, adds to its minute.
#[inline(always)]
fn within_minute(text: &[u8; APISERVER_TIME_BYTES]) -> Option<Micros> {
    let [seconds, fraction] = [16, 19].map(|at| word_at(text, at) ^ word_at(APISERVER_SHAPE, at));
    let separators = seconds & 0xff | fraction & 0xff00_0000_0000_00ff;
    let digits = (seconds >> 8) & 0xffff | fraction << 8;
    // The tens of the seconds go up to 5, the other digits to 9.
    let too_high = (digits | digits.wrapping_add(0x7676_7676_7676_767a)) & 0x8080_8080_8080_8080;
    // Neighbouring digits are joined into pairs, fours, and then all eight.
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    (separators | too_high == 0).then_some((fours.wrapping_mul(1 + (10_000 << 32)) >> 32) as Micros)
}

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

/// klog's `0102 03:04:05.678901`. It has no year, so it is placed in the leap year 0.
pub(crate) fn parse_yearless_prefix(text: &[u8]) -> Option<(Micros, usize)> {
    let day = days_since_1970(0, number(text, 0, 2)?, number(text, 2, 2)?)?;
    let (clock, length) = time_of_day(after(text, 4).strip_prefix(b" ")?)?;
    Some((day * DAY + clock, 5 + length))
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

fn number(text: &[u8], at: usize, length: usize) -> Option<i64> {
    parse_decimal(between(text, at, at + length)).map(|value| value as i64)
}

fn time_of_day(text: &[u8]) -> Option<(Micros, usize)> {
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

fn zone(text: &[u8]) -> Option<(Micros, usize)> {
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

fn month_length(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn first_day_of(year: i64) -> i64 {
    const YEAR_0_TO_1970: i64 = 719_528;
    year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400 - YEAR_0_TO_1970
}

fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let valid = (1..=12).contains(&month) && (1..=month_length(year, month)).contains(&day);
    valid.then(|| {
        first_day_of(year) + (1..month).map(|month| month_length(year, month)).sum::<i64>() + day - 1
    })
}

/// The year, month and day.
#[inline(always)]
fn date_of(days_since_1970: i64) -> [u32; 3] {
    const DAYS_IN_400_YEARS: u32 = 146_097;
    // Counted from 1 March of the year -400, leap days end their years and months have a regular rhythm.
    let days = (days_since_1970 - first_day_of(0)) as u32 + DAYS_IN_400_YEARS - (31 + 29);
    let (century, in_century) = ((4 * days + 3) / DAYS_IN_400_YEARS, (4 * days + 3) % DAYS_IN_400_YEARS / 4);
    let (year, in_year) = ((4 * in_century + 3) / 1461, (4 * in_century + 3) % 1461 / 4);
    let (month, day) = ((5 * in_year + 2) / 153, (5 * in_year + 2) % 153 / 5);
    [century * 100 + year + u32::from(month >= 10) - 400, (month + 2) % 12 + 1, day + 1]
}

/// Appends the time as the API server writes it; one without a year as `--01-02T03:04:05.678901`.
#[inline(never)]
pub(crate) fn push(out: &mut Vec<u8>, time: Micros) {
    let time = time.clamp(first_day_of(0) * DAY, PLAUSIBLE.end);
    let [year, month, day] = date_of(time.div_euclid(DAY));
    let clock = time.rem_euclid(DAY);
    let (second, micros) = ((clock / SECOND) as u32, (clock % SECOND) as u32);
    let mut text = *APISERVER_SHAPE;
    let mut put = |at, pair: u32| put(&mut text, at, [pair / 10, pair % 10].map(|digit| b'0' + digit as u8));
    put(0, year / 100);
    put(2, year % 100);
    put(5, month);
    put(8, day);
    put(11, second / 3600);
    put(14, second / 60 % 60);
    put(17, second % 60);
    put(20, micros / 10_000);
    put(22, micros / 100 % 100);
    put(24, micros % 100);
    if year == 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if year == 0 { between(&text, 4, APISERVER_TIME_BYTES - 1) } else { &text });
}
