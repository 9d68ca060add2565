//! The records of the filtered log, each of which must find the raw event that it is.

use std::collections::VecDeque;

use ahash::AHashMap;
use anyhow::Result;

use super::counts::{Claim, Counts};
use super::entry::{Entry, Fate};
use super::faults::{Check, Faults};
use super::fingerprint::{Digest, Fingerprint, digest};
use crate::event::{Event, Folded, Time};
use crate::input::{Log, Place};

struct Record {
    place: Place,
    time: Option<Time>,
    name: Option<Digest>,
    fingerprint: Fingerprint,
    length: usize,
    claim: Option<Box<Claim>>,
    /// The record that is said to have this one's bodies.
    bodies_in: Option<Box<(Digest, String)>>,
    is_found: bool,
}

#[derive(Default)]
pub struct Records {
    records: Vec<Record>,
    /// The records that no raw event has claimed yet, by their head.
    waiting: AHashMap<Digest, VecDeque<usize>>,
    /// For each record's name, a raw event of that name that found no record.
    namesakes: AHashMap<Digest, Option<Place>>,
    with_bodies: AHashMap<Digest, usize>,
    bytes: u64,
    is_reencoded: bool,
}

/// Bodies can only stand in for those of the same kind of request.
fn bodies_key(audit_id: &str, event: &Event) -> Digest {
    digest([audit_id, &event.user.username, &event.verb, &event.resource()])
}

impl Records {
    pub fn index(filtered: &Log, counts: &mut Counts, lossy_rules: &[String]) -> Result<Self> {
        let mut index = Self::default();
        filtered.for_each_as_stored(|line| {
            let entry = Entry::read(line);
            let (position, fingerprint) = (index.records.len(), entry.fingerprint());
            let folded = entry.folded().and_then(|json| serde_json::from_str::<Folded>(json).ok());
            let mut bodies_in = None;
            if let Some(event) = &entry.event {
                if fingerprint.bodies.is_some() {
                    index.with_bodies.entry(bodies_key(&event.audit_id, event)).or_insert(position);
                } else if let Some(id) = folded.as_ref().and_then(|folded| folded.bodies.as_ref()) {
                    bodies_in = Some(Box::new((bodies_key(id, event), id.to_string())));
                }
            }
            index.namesakes.extend(entry.name().map(|name| (name, None)));
            index.waiting.entry(fingerprint.head).or_default().push_back(position);
            index.bytes += line.bytes.len() as u64;
            index.records.push(Record {
                place: line.place,
                time: entry.time(),
                name: entry.name(),
                fingerprint,
                length: entry.size() as usize,
                claim: folded.map(|folded| Box::new(counts.announce(&entry, &folded, lossy_rules))),
                bodies_in,
                is_found: false,
            });
            Ok(())
        })?;
        Ok(index)
    }

    /// Pairs a raw event with its record, if it has one, and enters the count that the record carries.
    pub fn find(&mut self, raw: &Entry, counts: &mut Counts) -> Fate {
        let name = raw.name();
        if name.is_some_and(|name| !self.namesakes.contains_key(&name)) {
            return Fate::Hidden;
        }
        let wanted = raw.fingerprint();
        let Some(position) = self.take_waiting(wanted) else {
            self.namesakes.extend(name.map(|name| (name, Some(raw.line.place))));
            return Fate::Hidden;
        };
        let record = &mut self.records[position];
        record.is_found = true;
        if record.fingerprint == wanted {
            self.is_reencoded |= record.length as u64 != raw.size();
            // An earlier filter's record answers to that filter's input, which we do not have.
            record.bodies_in = None;
            return Fate::Whole;
        }
        if let Some(claim) = &record.claim {
            counts.enter(claim);
        }
        if record.fingerprint.bodies == wanted.bodies { Fate::Carried } else { Fate::Hidden }
    }

    fn take_waiting(&mut self, wanted: Fingerprint) -> Option<usize> {
        let waiting = self.waiting.get_mut(&wanted.head)?;
        let fits = |&position: &usize| {
            let Record { fingerprint, claim, bodies_in, .. } = &self.records[position];
            let may_carry = claim.is_some() && wanted.folded.is_none();
            *fingerprint == wanted
                || may_carry && (fingerprint.bodies == wanted.bodies || bodies_in.is_some())
        };
        waiting.remove(waiting.iter().position(fits)?)
    }

    pub fn judge(&self, raw: &Log, filtered: &Log, faults: &mut Faults) {
        for (position, record) in self.records.iter().enumerate() {
            if !record.is_found {
                let problem = match record.name.and_then(|name| self.namesakes[&name]) {
                    Some(place) => format!("differs from the raw event at {}", raw.locate(place)),
                    None => "is not in the raw log, or is here more often than there".into(),
                };
                faults.add(Check::Invented, filtered.locate(record.place), problem);
            }
            let Some((key, id)) = record.bodies_in.as_deref() else { continue };
            // An export may have turned the order round, and then only the times can tell.
            let is_earlier = |&other: &usize| {
                other < position || !filtered.is_one_stream() && self.records[other].time <= record.time
            };
            if !self.with_bodies.get(key).is_some_and(is_earlier) {
                let problem = format!("points at {id}, but no earlier record of that ID has such bodies");
                faults.add(Check::Bodies, filtered.locate(record.place), problem);
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether something between the logs changed the length of events that it did not change otherwise.
    pub fn is_reencoded(&self) -> bool {
        self.is_reencoded
    }
}
