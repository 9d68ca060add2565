//! Lists the records that a query selects, with their bodies put back.

use anyhow::Result;

use super::bodies::{Bodies, pointer};
use super::caveats::Caveats;
use super::selection::Selection;
use crate::event::Event;
use crate::input::Log;

/// Gives `take` each record that stands for a selected event, in the order of the log.
pub fn records(
    log: &Log,
    selection: &Selection,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Caveats> {
    let period = selection.period()?;
    let is_wanted = |event: &Event| selection.takes(event) && period.meets(event);
    let mut caveats = Caveats::default();
    // Gathering takes two more readings, of which a raw log needs none.
    let mut gathered = None;
    log.for_each(|line| {
        let Some(event) = caveats.read(line).filter(is_wanted) else { return Ok(()) };
        if pointer(&event).is_none() {
            return take(line.bytes);
        }
        let bodies = match &gathered {
            Some(bodies) => bodies,
            None => gathered.insert(Bodies::gather(log, is_wanted)?),
        };
        let whole = bodies.put_back(line.bytes, &event)?;
        caveats.missing_bodies += u64::from(whole.is_none());
        take(whole.as_deref().unwrap_or(line.bytes))
    })?;
    caveats.unless_all_unreadable(log)
}
