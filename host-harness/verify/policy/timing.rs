//! How long a filter may hold an event before its count comes out.

use anyhow::Result;

use super::table::Table;
use crate::event::{MINUTE, Time};

/// For a shipper's ticks, buffers and retries.
const DELIVERY: Time = MINUTE;

#[derive(Clone, Copy)]
pub struct Timing {
    pub window: Time,
    /// Also how far an event may lie before the whole one that it repeats.
    pub longest_window: Time,
    pub longest_wait: Time,
}

impl Timing {
    /// Of a rule, or without one of the policy as a whole.
    pub fn read(rule: Option<Table>, settings: Table) -> Result<Self> {
        let longest = |key| -> Result<Option<Time>> {
            Ok(rule.map_or(Ok(None), |rule| rule.duration(key))?.or(settings.duration(key)?))
        };
        let window = longest("window")?.unwrap_or(5 * MINUTE);
        let grown = match rule.is_some_and(|rule| rule.is_on("grows")) {
            true => longest("max_window")?.unwrap_or(60 * MINUTE) + window,
            false => window,
        };
        Ok(Self {
            window,
            longest_window: grown,
            longest_wait: grown + longest("release_after")?.unwrap_or(grown) + DELIVERY,
        })
    }
}
