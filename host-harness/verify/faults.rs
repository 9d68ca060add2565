//! Collects what is wrong: how often each check failed, and a few examples.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::event::printable;

const MOST_EXAMPLES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Invented,
    Bodies,
    Counts,
    Bytes,
    Times,
    First,
    Protected,
    Changes,
}

impl Check {
    fn name_and_rule(self) -> (&'static str, &'static str) {
        match self {
            Self::Invented => {
                ("invented", "every record is one raw event, unchanged but for `folded` and its bodies")
            }
            Self::Bodies => {
                ("bodies", "a record without its bodies points at an earlier record that has them")
            }
            Self::Counts => ("counts", "the counts add up for each caller, verb, object and response code"),
            Self::Bytes => ("bytes", "folded.bytes adds up likewise"),
            Self::Times => ("times", "folded.first and folded.last are the times of the events counted"),
            Self::First => ("first", "the first event of its kind arrives whole"),
            Self::Protected => {
                ("protected", "protected events arrive whole; --allow names those a policy reaches")
            }
            Self::Changes => ("changes", "changes arrive whole; --lossy-rule names a rule that ignores some"),
        }
    }
}

#[derive(Serialize)]
pub struct Fault {
    pub check: &'static str,
    pub rule: &'static str,
    pub count: u64,
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub place: String,
    pub problem: String,
}

#[derive(Default)]
pub struct Faults(BTreeMap<Check, Fault>);

impl Faults {
    pub fn add(&mut self, check: Check, place: String, problem: String) {
        let (name, rule) = check.name_and_rule();
        let fault =
            self.0.entry(check).or_insert(Fault { check: name, rule, count: 0, examples: Vec::new() });
        fault.count += 1;
        if fault.examples.len() < MOST_EXAMPLES {
            fault.examples.push(Example { place, problem: printable(&problem) });
        }
    }

    pub fn into_list(self) -> Vec<Fault> {
        self.0.into_values().collect()
    }
}
