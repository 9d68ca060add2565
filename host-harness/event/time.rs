//! Times, as the log gives them.

/// Microseconds since 1970.
pub type Time = i64;

pub const SECOND: Time = 1_000_000;

pub fn parse_time(text: &str) -> Option<Time> {
    text.parse::<jiff::Timestamp>().ok().map(|time| time.as_microsecond())
}
