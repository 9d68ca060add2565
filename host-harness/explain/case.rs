//! Gathers what explains one event: the earlier ones like it, and the record with its count.

use std::collections::VecDeque;

use anyhow::Result;

use crate::event::Event;
use crate::event::diff::comparable;
use crate::event::difference::{Difference, differences};
use crate::event::fields::identity;
use crate::filter::{Action, Component, Inspection, Trace, Verdict};
use crate::input::{Line, Log};

/// How many earlier events of the same kind are searched for the nearest.
const MAX_NEIGHBOURS: usize = 16;

/// One event with the id.
pub struct Case {
    /// Its place among the lines of the log.
    pub number: u64,
    pub seen: Sighting,
    /// Nothing if it is not a readable audit event.
    pub likeness: Option<Likeness>,
    pub inspection: Option<Inspection>,
    pub verdict: Option<Verdict>,
    neighbours: VecDeque<Sighting>,
    /// The last event with the same key that came out whole.
    pub original: Option<Sighting>,
    /// The last successful write to the same object, unless that had the same key.
    pub last_write: Option<Sighting>,
    /// The earlier event that is most like it, and how the two differ under the policy.
    pub nearest: Option<(Sighting, Vec<Difference>)>,
    /// The record with its count, and whether only the end of the log released that.
    pub carrier: Option<(Vec<u8>, bool)>,
}

#[derive(Clone)]
pub struct Sighting {
    pub place: String,
    pub line: Vec<u8>,
}

/// What two events must share to be worth comparing.
pub struct Likeness {
    verb: String,
    stage: String,
    resource: String,
    /// The object, or the path of a non-resource URL.
    subject: String,
    user: String,
}

impl Sighting {
    fn of(line: Line, log: &Log) -> Self {
        Self { place: log.locate(line.place), line: line.bytes.to_vec() }
    }
}

impl Likeness {
    fn of(event: &Event) -> Self {
        Self {
            verb: event.verb.to_string(),
            stage: event.stage.to_string(),
            resource: event.resource(),
            subject: subject(event),
            user: event.user.username.to_string(),
        }
    }
}

/// Without a subresource, because a write to a status is a write to the object.
fn subject(event: &Event) -> String {
    match &*event.object_ref.resource {
        "" => event.path().into(),
        resource => format!("{} {resource} {}", event.object_ref.api_group, event.object()),
    }
}

impl Case {
    pub fn new(
        number: u64,
        line: Line,
        event: Option<&Event>,
        log: &Log,
        component: &mut Component,
    ) -> Result<Self> {
        Ok(Self {
            number,
            seen: Sighting::of(line, log),
            likeness: event.map(Likeness::of),
            inspection: component.inspect(line.bytes)?,
            verdict: None,
            neighbours: VecDeque::new(),
            original: None,
            last_write: None,
            nearest: None,
            carrier: None,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.verdict
            .as_ref()
            .is_some_and(|verdict| verdict.action == Action::Passed || self.carrier.is_some())
    }

    /// Takes an event that came before this one.
    pub fn note(
        &mut self,
        event: &Event,
        line: Line,
        verdict: &Verdict,
        log: &Log,
        component: &mut Component,
    ) -> Result<()> {
        let Some(like) = self.likeness.as_ref().filter(|like| like.subject == subject(event)) else {
            return Ok(());
        };
        if event.has_written() {
            self.last_write = Some(Sighting::of(line, log));
        }
        if event.verb != &like.verb[..] || event.stage != &like.stage[..] || event.resource() != like.resource
        {
            return Ok(());
        }
        let compared = |seen: &Inspection| identity(comparable(seen.compared.as_bytes()).as_ref(), |_| true);
        if component.inspect(line.bytes)?.as_ref().map(compared) == self.inspection.as_ref().map(compared) {
            self.last_write = None;
            if verdict.action == Action::Passed {
                self.original = Some(Sighting::of(line, log));
            }
        }
        // Other callers' events must not crowd out this caller's.
        let is_same_user =
            |seen: &Sighting| Event::parse(&seen.line).is_some_and(|e| e.user.username == &like.user[..]);
        if event.user.username == &like.user[..] || !self.neighbours.back().is_some_and(is_same_user) {
            if self.neighbours.len() == MAX_NEIGHBOURS {
                self.neighbours.pop_front();
            }
            self.neighbours.push_back(Sighting::of(line, log));
        }
        Ok(())
    }

    pub fn look_for_carrier(&mut self, trace: &Trace, at_end: bool) {
        let Some(count) = self.verdict.as_ref().map(|verdict| verdict.count_id).filter(|&count| count != 0)
        else {
            return;
        };
        let mut records = trace.records.split(|&byte| byte == b'\n').zip(&trace.count_ids);
        if let Some((record, _)) = records.find(|(_, id)| **id == count) {
            self.carrier = Some((record.to_vec(), at_end));
        }
    }

    pub fn find_nearest(&mut self, component: &mut Component) -> Result<()> {
        let Some(inspection) = &self.inspection else { return Ok(()) };
        for neighbour in self.neighbours.drain(..) {
            let Some(other) = component.inspect(&neighbour.line)? else { continue };
            // Under different rules, different fields are left out, and would all look like differences.
            let found = match other.rule == inspection.rule {
                true => differences(other.compared.as_bytes(), inspection.compared.as_bytes()),
                false => differences(&neighbour.line, &self.seen.line),
            };
            if self.nearest.as_ref().is_none_or(|(_, fewest)| found.len() <= fewest.len()) {
                self.nearest = Some((neighbour, found));
            }
        }
        Ok(())
    }
}
