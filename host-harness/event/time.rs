//! Times, as the log gives them.

/// Microseconds since 1970.
pub type Time = i64;

pub const SECOND: Time = 1_000_000;
pub const MINUTE: Time = 60 * SECOND;

/// A time without a year, which a count writes as `--03-17T18:36:58.000000`, is placed in the leap year 0.
pub fn parse_time(text: &str) -> Option<Time> {
    let time: Result<jiff::Timestamp, _> = match text.strip_prefix("--") {
        Some(yearless) => format!("0000-{yearless}Z").parse(),
        None => text.parse(),
    };
    time.ok().map(|time| time.as_microsecond())
}

pub fn has_year(time: Time) -> bool {
    const YEAR_1: Time = -719_162 * 86_400 * SECOND;
    time >= YEAR_1
}

/// The start of the UTC minute in which the time lies.
pub fn minute_of(time: Time) -> Time {
    time - time.rem_euclid(MINUTE)
}
