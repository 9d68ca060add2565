//! Checks that a filtered log accounts for the raw one. It shares no code and no list with the engine.
//!
//! The filtered log is indexed first. Each raw line then either finds its record, or must be covered by a count.

mod changes;
mod counts;
mod entry;
mod faults;
mod fingerprint;
mod group;
mod protection;
mod records;

use anyhow::Result;
use serde::Serialize;

pub use faults::Fault;
pub use protection::Protection;

use changes::Changes;
use counts::Counts;
use entry::{Entry, Fate};
use faults::{Check, Faults};
use records::Records;

use crate::input::Log;

/// What the user says that the policy does on purpose.
pub struct Allowances {
    pub protections: Vec<Protection>,
    /// Patterns for more user names that are machines.
    pub machines: Vec<String>,
    /// Rules that are held only to what a sample is.
    pub lossy_rules: Vec<String>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub ok: bool,
    pub events_in: u64,
    pub records_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub faults: Vec<Fault>,
    pub notes: Vec<String>,
}

pub fn verify(raw: &Log, filtered: &Log, allowances: &Allowances) -> Result<Outcome> {
    let mut faults = Faults::default();
    let mut counts = Counts::default();
    let mut changes = Changes::default();
    let mut records = Records::index(filtered, &mut counts, &allowances.lossy_rules)?;
    let mut bytes_in = 0;
    raw.for_each(|line| {
        bytes_in += line.bytes.len() as u64;
        let entry = Entry::read(line);
        let fate = records.find(&entry, &mut counts);
        let exact_rule = counts.add_raw(&entry, fate);
        let Some(event) = &entry.event else { return Ok(()) };
        if fate != Fate::Whole {
            let covering = protection::covering(event, &allowances.machines);
            if let Some(protection) = covering.iter().find(|it| !allowances.protections.contains(it)) {
                let problem = format!("was folded or lost, but is protected ({protection}): {}", entry.group);
                faults.add(Check::Protected, raw.locate(line.place), problem);
            }
        }
        changes.add(event, line.place, fate, exact_rule);
        Ok(())
    })?;
    records.judge(raw, filtered, &mut faults);
    counts.judge(raw, filtered, records.is_reencoded(), &mut faults);
    let mut notes = changes.judge(raw, &mut faults);
    if records.is_reencoded() {
        notes.push("a shipper rewrote the JSON, so folded.bytes was checked only to within a tenth".into());
    }
    let faults = faults.into_list();
    Ok(Outcome {
        ok: faults.is_empty(),
        events_in: raw.lines(),
        records_out: filtered.lines(),
        bytes_in,
        bytes_out: records.bytes(),
        faults,
        notes,
    })
}
