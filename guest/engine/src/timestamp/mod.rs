//! Times, as microseconds since 1970.

mod apiserver;
mod calendar;
pub(crate) mod logged;
mod parse;

pub(crate) use apiserver::{APISERVER_TIME_BYTES, TimeReader, has_apiserver_shape, push};
pub(crate) use parse::{parse, parse_epoch, parse_prefix};

pub(crate) type Micros = i64;

pub(crate) const SECOND: Micros = 1_000_000;
pub(crate) const DAY: Micros = 86_400 * SECOND;

/// The years 2000 to 2089. A clock outside them is broken.
const PLAUSIBLE: core::ops::Range<Micros> = 10_957 * DAY..43_830 * DAY;
