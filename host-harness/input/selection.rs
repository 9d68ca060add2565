//! Visits some lines of a log strictly by time, which the order of a whole log only nearly is.

use anyhow::{Context, Result};

use super::sorter::{CANNOT_SPILL, Sorter};
use super::{Line, Log};
use crate::event::Time;

impl Log {
    /// Visits the lines to which `time_of` gives a time, the earliest first.
    pub fn for_each_selected(
        &self,
        mut time_of: impl FnMut(Line) -> Option<Time>,
        mut visit: impl FnMut(Line) -> Result<()>,
    ) -> Result<()> {
        let (mut sorter, mut sequence) = (Sorter::default(), 0);
        self.for_each_as_stored(|line| {
            let Some(time) = time_of(line) else { return Ok(()) };
            sequence += 1;
            sorter.push(time, sequence, line).context(CANNOT_SPILL)
        })?;
        sorter.finish().context(CANNOT_SPILL)?.for_each(&mut visit)
    }
}
