//! Says where the checks were weaker than they can be, and what else a reader should know.

use std::collections::BTreeSet;

use super::count::{Label, State};
use super::records::Records;
use super::standards::{Allowances, Standard, Standards};
use crate::event::printable;

const MOST_NAMES: usize = 10;

/// The labels of the counts that this filter made, each with its standard.
pub fn labels_in_use<'r>(records: &'r Records, standards: &Standards) -> Vec<(&'r Label, Standard)> {
    let found = records.counts.iter().filter(|count| matches!(count.state, State::Found { .. }));
    let numbers: BTreeSet<usize> = found.map(|count| count.label as usize).collect();
    let with_standard =
        |number: usize| Some((&records.labels[number], standards.of_label[number].clone().ok()?));
    numbers.into_iter().filter_map(with_standard).collect()
}

pub fn rules_held_to(labels: &[(&Label, Standard)], wanted: Standard) -> Vec<String> {
    distinct(labels.iter().filter(|(_, standard)| *standard == wanted).map(|(label, _)| &label.rule))
}

pub fn policies(labels: &[(&Label, Standard)]) -> Vec<String> {
    distinct(labels.iter().filter_map(|(label, _)| label.policy.as_ref()))
}

fn distinct<'n>(names: impl Iterator<Item = &'n String>) -> Vec<String> {
    names.collect::<BTreeSet<_>>().into_iter().map(|name| printable(name)).collect()
}

pub fn on_records(records: &Records, labels: &[(&Label, Standard)], allowances: &Allowances) -> Vec<String> {
    let mut others = policies(labels);
    others.retain(|policy| !allowances.is_given && Some(policy) != allowances.digest.as_ref());
    let mut notes: Vec<String> = [
        (
            rules_held_to(labels, Standard::Unknown),
            "weaker checks: without --policy, the counts of these rules were checked only by caller, verb, object \
             and response code",
        ),
        (
            rules_held_to(labels, Standard::Lossy),
            "weaker checks: by --lossy-rule, the counts of these rules were checked only by caller, verb, resource \
             and response code, or by a sample's exact fields",
        ),
        (others, "these policies are not this release's default, so give --policy to check them"),
        (distinct(records.added_fields.iter()), "only the filtered log has these fields, which were not checked"),
    ]
    .into_iter()
    .filter(|(names, _)| !names.is_empty())
    .map(|(names, note)| {
        let more = if names.len() > MOST_NAMES { ", ..." } else { "" };
        format!("{note}: {}{more}", names[..names.len().min(MOST_NAMES)].join(", "))
    })
    .collect();
    if labels.iter().any(|(label, _)| label.policy.is_none()) {
        notes.push("counts without folded.policy were held to the rules of release 0.1.0".into());
    }
    if records.growth().is_some() {
        notes.push("a shipper rewrote the JSON, so folded.bytes was checked only to within a tenth".into());
    }
    notes
}
