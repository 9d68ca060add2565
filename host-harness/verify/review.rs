//! The second pass over the raw log: puts each event that did not arrive whole to every check.

use super::count::Count;

use super::entry::{Entry, Fate};
use super::excuses::Excuses;
use super::faults::{Check, Faults};
use super::habits::Habits;
use super::matching::{Matching, Surplus};
use super::order::Order;
use super::pending::Pending;
use super::pointers::Pointers;

use super::records::Records;
use super::slice::Edges;
use super::standards::{Reading, Standard, Standards};
use super::witnesses::Witnesses;

use crate::event::Time;

pub struct Review<'a> {
    records: &'a Records,
    standards: &'a Standards<'a>,
    edges: &'a Edges,
    faults: Faults,
    matching: Matching<'a>,
    pointers: Pointers<'a>,
    order: Order<'a>,
    witnesses: Witnesses,
    habits: Habits,
    excuses: Excuses<'a>,
    pending: Pending,
}

pub struct Findings {
    pub faults: Faults,
    pub pending: Pending,
    pub notes: Vec<String>,
}

impl<'a> Review<'a> {
    pub fn new(
        records: &'a Records,
        standards: &'a Standards,
        edges: &'a Edges,
        matching: Matching<'a>,
        order: Order<'a>,
        faults: Faults,
    ) -> Self {
        let (pointers, excuses) = (Pointers::new(&records.counts), Excuses::new(edges));
        let (witnesses, habits, pending) = Default::default();
        Self {
            records,
            standards,
            edges,
            faults,
            matching,
            pointers,
            order,
            witnesses,
            habits,
            excuses,
            pending,
        }
    }

    pub fn finish(self, full_body_every: Time) -> Findings {
        let Self { records, standards, edges, mut faults, mut pending, .. } = self;
        let wait = |count: &Count| {
            let standard = standards.of_label[count.label as usize].as_ref();
            standard.map_or(0, |&standard| standards.timing(standard).longest_wait)
        };
        for Surplus { beside, excuse, events } in self.matching.judge(wait, &mut faults) {
            let of = "repeats within the time of another count".into();
            pending.add(excuse, events, (beside.first, beside.last), of, &records.label(beside).rule);
        }
        self.pointers.judge(edges.slice, full_body_every, &mut faults);
        self.witnesses.judge(&mut faults);
        let mut notes = self.habits.judge(&mut faults);
        notes.extend(self.order.judge(edges, &mut faults));
        notes.extend(pending.note());
        notes.extend(self.excuses.note());
        Findings { faults, pending, notes }
    }

    /// For a carrier, `carried` is its count.
    pub fn add(&mut self, entry: &Entry, fate: Fate, carried: Option<&'a Count>) {
        let readings = self.standards.readings(entry);
        let is_judged = match fate {
            Fate::Whole | Fate::Outside => false,
            Fate::Carrier => entry.time.is_none_or(|time| self.edges.slice.contains(time)),
            Fate::Dropped => true,
        };
        let has_left_bodies_out = |count: &Count| {
            count.bodies.is_none() && entry.request().is_some_and(|request| request.has_bodies())
        };
        let is_complete = fate != Fate::Dropped && !carried.is_some_and(has_left_bodies_out);
        // An event that was held, and then released with nothing left out, has arrived whole.
        let is_whole = !is_judged || is_complete && carried.is_none_or(|count| count.events == 1);
        let own = match carried {
            _ if !is_judged => None,
            Some(count) => {
                let own = readings.iter().find(|reading| Some(reading.key) == count.key());
                own.inspect(|own| self.pointers.follow(count, own.key, &mut self.faults))
            }
            None => self.place(entry, &readings),
        };
        if is_judged {
            self.check_protection(entry, own, &readings);
        }
        self.excuses.add(entry, fate, &readings);
        let folded = own.filter(|reading| !is_whole && reading.unreached.is_none());
        match folded {
            Some(reading) => self.require_witness(entry, reading, carried.is_some()),
            None if is_whole => readings.iter().for_each(|reading| self.add_witness(entry, reading)),
            None => {}
        }
        let Some(request) = entry.request() else { return };
        if is_complete {
            let keys = readings.iter().map(|reading| reading.key);
            self.pointers.offer(request, keys.filter(|&key| self.matching.latest_count(key).is_some()));
        }
        self.order.add((request, entry.place), &readings, folded, &mut self.faults);
        if self.standards.has_unknown() {
            let unknown = own.map_or(&readings[..], std::slice::from_ref).iter();
            let mut counts = unknown.filter(|it| it.standard == Standard::Unknown).map(|it| it.key);
            let count = counts.find_map(|key| self.matching.latest_count(key));
            let rule = count.map(|count| self.records.label(count).rule.as_str());
            self.habits.add(request, entry.place, !is_complete && is_judged, rule);
        }
    }

    /// Finds the counts that a dropped event can be in, and returns the reading by which it is.
    fn place<'r>(&mut self, entry: &Entry, readings: &'r [Reading]) -> Option<&'r Reading> {
        if let Some(time) = entry.time.filter(|_| entry.folded().is_none()) {
            if let Some(counted) = readings.iter().find(|it| self.matching.tally(it.key, time, entry.size()))
            {
                return Some(counted);
            }
            for reading in readings.iter().filter(|reading| reading.unreached.is_none()) {
                let under = (reading, self.standards.timing(reading.standard));
                if let Some(excuse) =
                    self.excuses.find((entry, readings), under, &self.matching, &self.witnesses)
                {
                    let rule = self.standards.rule_name(reading.standard).unwrap_or_default();
                    self.pending.add(excuse, 1, (time, time), entry.group().to_string(), rule);
                    return Some(reading);
                }
            }
        }
        let problem =
            || format!("did not arrive, and is in no count of its kind and time: {}", entry.group());
        self.faults.in_raw(Check::Counts, entry.place, problem);
        None
    }

    fn check_protection(&mut self, entry: &Entry, own: Option<&Reading>, readings: &[Reading]) {
        let protection = match (own, entry.request()) {
            (Some(reading), _) => reading.unreached,
            (None, Some(request)) if readings.iter().all(|it| it.unreached.is_some()) => {
                self.standards.protections(request).first().copied()
            }
            _ => None,
        };
        if let Some(protection) = protection {
            let problem =
                || format!("was folded or lost, but is protected ({protection}): {}", entry.group());
            self.faults.in_raw(Check::Protected, entry.place, problem);
        }
    }

    fn add_witness(&mut self, entry: &Entry, reading: &Reading) {
        if self.edges.is_open() || self.matching.latest_count(reading.key).is_some() {
            self.witnesses.add(reading.kind, entry);
        }
    }

    /// The whole event may lie before the slice. A repeat of it that comes later than one wait is a carrier.
    fn require_witness(&mut self, entry: &Entry, reading: &Reading, is_carrier: bool) {
        let timing = self.standards.timing(reading.standard);
        let is_near_start =
            entry.time.is_some_and(|time| self.edges.is_near_start(time, timing.longest_wait));
        if is_near_start || is_carrier && self.edges.slice.since.is_some() {
            self.witnesses.add(reading.kind, entry);
        }
        self.witnesses.require(reading.kind, entry, timing.longest_window);
    }
}
