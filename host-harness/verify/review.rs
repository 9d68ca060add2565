//! The second pass over the raw log: puts each event that did not arrive whole to every check.

use ahash::AHashSet;

use super::count::Count;
use super::digest::Digest;
use super::entry::{Entry, Fate};
use super::faults::{Check, Faults};
use super::habits::Habits;
use super::matching::{Matching, Surplus};
use super::order::Order;
use super::pending::Pending;
use super::pointers::Pointers;
use super::policy::Writes;
use super::records::Records;
use super::slice::{Edges, Excuse};
use super::standards::{Reading, Standard, Standards};
use super::witnesses::Witnesses;
use crate::amount::Amount;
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
    pending: Pending,
    /// So far. Only for a slice with a start.
    keys_with_records: AHashSet<Digest>,
    /// Whether a dropped repeat would be pending if the filter were still running.
    may_be_running: bool,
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
        let (pointers, may_be_running) = (Pointers::new(&records.counts), false);
        let (witnesses, habits, pending, keys_with_records) = Default::default();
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
            pending,
            keys_with_records,
            may_be_running,
        }
    }

    /// `is_size` tells whether a claim of bytes fits the events.
    pub fn finish(self, is_size: impl Fn(u64, Amount) -> bool, full_body_every: Time) -> Findings {
        let Self { records, standards, edges, mut faults, mut pending, .. } = self;
        let wait = |count: &Count| {
            let standard = standards.of_label[count.label as usize].as_ref();
            standard.map_or(0, |&standard| standards.timing(standard).longest_wait)
        };
        for Surplus { beside, excuse, events } in self.matching.judge(edges, wait, is_size, &mut faults) {
            let of = "repeats within the time of another count".into();
            pending.add(excuse, events, (beside.first, beside.last), of, &records.label(beside).rule);
        }
        self.pointers.judge(edges.slice, full_body_every, &mut faults);
        self.witnesses.judge(&mut faults);
        let mut notes = self.habits.judge(&mut faults);
        notes.extend(self.order.judge(edges, &mut faults));
        notes.extend(pending.note());
        if self.may_be_running && edges.slice.until.is_none() {
            notes.push("if the filter is still running, give --running: it holds the latest counts".into());
        }
        Findings { faults, pending, notes }
    }

    /// For a carrier, `carried` is its count and that count's key.
    pub fn add(&mut self, entry: &Entry, fate: Fate, carried: Option<(&'a Count, Option<Digest>)>) {
        let readings = self.standards.readings(entry);
        let is_judged = match fate {
            Fate::Whole | Fate::Outside => false,
            Fate::Carrier => entry.time.is_none_or(|time| self.edges.slice.contains(time)),
            Fate::Dropped => true,
        };
        let has_left_bodies_out = |count: &Count| {
            count.fingerprint.bodies.is_none() && entry.request().is_some_and(|request| request.has_bodies())
        };
        let is_complete =
            fate != Fate::Dropped && !carried.is_some_and(|(count, _)| has_left_bodies_out(count));
        // An event that was held, and then released with nothing left out, has arrived whole.
        let is_whole = !is_judged || is_complete && carried.is_none_or(|(count, _)| count.events == 1);
        let own = match carried {
            _ if !is_judged => None,
            Some((count, key)) => self.carry(count, readings.iter().find(|reading| Some(reading.key) == key)),
            None => self.place(entry, &readings),
        };
        if is_judged {
            self.check_protection(entry, own, &readings);
        }
        self.note_record(entry, fate, &readings);
        let folded = own.filter(|reading| !is_whole && reading.unreached.is_none());
        match folded {
            Some(reading) => self.require_witness(entry, reading, carried.is_some()),
            None if is_whole => readings.iter().for_each(|reading| self.add_witness(entry, reading)),
            None => {}
        }
        let Some(request) = entry.request() else { return };
        if is_complete {
            self.pointers.offer(request, &readings);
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

    /// After a record of its key, a repeat cannot be in a count from before the logs start.
    fn note_record(&mut self, entry: &Entry, fate: Fate, readings: &[Reading]) {
        // A binding that is new to a key comes out whole in the middle of a count, and a watch meets them slowly.
        let may_be_within_count = entry.request().is_some_and(|request| request.verb == "watch")
            && entry.time.is_some_and(|time| self.edges.slice.contains(time));
        if self.edges.slice.since.is_some()
            && (fate == Fate::Carrier || fate == Fate::Whole && !may_be_within_count)
        {
            self.keys_with_records.extend(readings.iter().map(|reading| reading.key));
        }
    }

    fn carry<'r>(&mut self, count: &'a Count, own: Option<&'r Reading>) -> Option<&'r Reading> {
        own.inspect(|own| {
            self.pointers.follow(
                count,
                own.key,
                self.standards.timing(own.standard).longest_window,
                &mut self.faults,
            );
        })
    }

    /// Finds the counts that a dropped event can be in, and returns the reading by which it is.
    fn place<'r>(&mut self, entry: &Entry, readings: &'r [Reading]) -> Option<&'r Reading> {
        if let Some(time) = entry.time.filter(|_| entry.folded().is_none()) {
            if let Some(counted) = readings.iter().find(|it| self.matching.tally(it.key, time, entry.size()))
            {
                return Some(counted);
            }
            let mut allowed = readings.iter().filter(|reading| reading.unreached.is_none());
            self.may_be_running |= allowed.clone().any(|it| self.is_after_last_count(it, time));
            if let Some((reading, excuse)) =
                allowed.find_map(|it| Some((it, self.excuse(entry, it, readings)?)))
            {
                let rule = self.standards.rule_name(reading.standard).unwrap_or_default();
                self.pending.add(excuse, 1, (time, time), entry.group().to_string(), rule);
                return Some(reading);
            }
        }
        let problem =
            || format!("did not arrive, and is in no count of its kind and time: {}", entry.group());
        self.faults.in_raw(Check::Counts, entry.place, problem);
        None
    }

    /// For an event that no count spans. `reading` is one of its `readings`.
    fn excuse(&self, entry: &Entry, reading: &Reading, readings: &[Reading]) -> Option<Excuse> {
        let (time, timing) = (entry.time?, self.standards.timing(reading.standard));
        let (wait, are_several) = (timing.longest_wait, self.matching.has_several_filters);
        let (is_repeat, is_last) =
            (self.witnesses.has(reading.kind), self.is_after_last_count(reading, time));
        let is_first = are_several || !readings.iter().any(|it| self.keys_with_records.contains(&it.key));
        // What it repeats may lie before the raw log starts. A write that may be a change gets little such doubt.
        let doubt =
            match entry.request().filter(|it| it.may_have_written()).map(|it| it.has_kept_its_version()) {
                None | Some(Some(true)) => wait,
                Some(Some(false)) if reading.writes == Writes::Unchanged => 0,
                Some(_) => 2 * timing.window,
            };
        if self.edges.is_near_end(time, wait) && (is_last || are_several && is_repeat) {
            Some(Excuse::Pending)
        } else if self.edges.is_near_start(time, wait)
            && is_first
            && (is_repeat || time < self.edges.raw_start + doubt)
        {
            Some(Excuse::Earlier)
        } else {
            (is_last && self.edges.ends_within(wait)).then_some(Excuse::Overdue)
        }
    }

    fn is_after_last_count(&self, reading: &Reading, time: Time) -> bool {
        self.witnesses.has(reading.kind)
            && self.matching.latest_count(reading.key).is_none_or(|it| it.last < time)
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
            self.witnesses.add(reading.kind, entry.time);
        }
    }

    /// The whole event may lie before the slice. A repeat of it that comes later than one wait is a carrier.
    fn require_witness(&mut self, entry: &Entry, reading: &Reading, is_carrier: bool) {
        let timing = self.standards.timing(reading.standard);
        let is_near_start =
            entry.time.is_some_and(|time| self.edges.is_near_start(time, timing.longest_wait));
        if is_near_start || is_carrier && self.edges.slice.since.is_some() {
            self.witnesses.add(reading.kind, entry.time);
        }
        self.witnesses.require(reading.kind, entry, timing.longest_window);
    }
}
