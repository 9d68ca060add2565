//! Reads and writes times in the API server's one format, in few steps.

use alloc::vec::Vec;

use super::calendar::{date_of, first_day_of};
use super::{DAY, Micros, PLAUSIBLE, SECOND, parse};
use crate::bytes::{after, between, bytes_equal_to, put, word};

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
