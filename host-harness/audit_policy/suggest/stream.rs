//! What a log shows of one kind of request, and which remedies it allows.

use std::collections::BTreeSet;

use ahash::AHashMap;

use super::kind::{Kind, Objects};
use super::remedy::Remedy;
use crate::audit_policy::example::Example;
use crate::audit_policy::judge::{Judgement, is_review};
use crate::audit_policy::language::{Level, Setting, Stage};
use crate::audit_policy::request::Request;
use crate::audit_policy::rewrite::stage;
use crate::envelope::Members;
use crate::event::fields::hash;
use crate::event::novelty::Novelty;
use crate::event::{Event, SECOND, Time};

/// A rule gives up no more events of one kind than a comment can name.
const MOST_NAMED: usize = 10;
const LEAST_REQUESTS_OF_A_FLOOD: u64 = 30;
/// Callers that were there from the start have all shown up by then.
const SETTLING_TIME: Time = 60 * SECOND;
const MOST_HABITS: usize = 512;

/// Bytes as the API server writes them, and those of them that folding lets out.
#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub written: u64,
    pub folded: u64,
}

impl Bytes {
    pub fn add(&mut self, length: usize, judgement: &Judgement) {
        self.written += length as u64;
        self.folded += if judgement.is_dropped { 0 } else { length as u64 };
    }
}

/// One way in which a request was made.
struct Habit {
    times: u64,
    first: Example,
    /// The address and the client.
    origin: u64,
    /// Its origin turned up when the stream was well under way, as that of a stolen credential would.
    is_newcomer: bool,
}

#[derive(Default)]
pub struct Stream {
    pub bytes: Bytes,
    /// What each remedy would remove.
    pub saved: [Bytes; Remedy::ALL.len()],
    pub objects: Objects,
    /// The groups that the caller had in every request.
    pub sure_groups: Option<BTreeSet<String>>,
    pub groups: BTreeSet<String>,
    pub is_protected: bool,
    is_review: bool,
    has_responses: bool,
    requests: u64,
    repeats: u64,
    /// For each level below the highest: the bytes of repeats that would no longer fold at it.
    pub unfolded_at: [u64; 3],
    /// Real changes whose response is logged.
    pub answered_changes: u64,
    /// One more than can be named, at most.
    changes: Vec<Example>,
    start: Option<Time>,
    habits: AHashMap<u64, Habit>,
    has_countless_habits: bool,
}

impl Stream {
    /// `room` is how many more habits all streams together may remember.
    pub fn add(
        &mut self,
        line: &[u8],
        event: &Event,
        request: &Request,
        judgement: &Judgement,
        room: &mut usize,
    ) {
        self.is_protected |= judgement.protection.is_some();
        if self.is_protected {
            return;
        }
        self.is_review = is_review(event);
        self.has_responses |= event.response_object.is_some();
        self.objects.add(request);
        self.add_groups(request);
        self.bytes.add(line.len(), judgement);
        let logged = Setting { level: Level::RequestResponse, ..Setting::default() };
        for (remedy, saved) in Remedy::ALL.iter().zip(&mut self.saved) {
            let is_for_other_verbs = match remedy {
                Remedy::ReadsAtMetadata => event.is_write(),
                Remedy::WritesAtMetadata | Remedy::WritesAtRequest => !event.is_write(),
                Remedy::Omit | Remedy::Trim => false,
            };
            if !is_for_other_verbs {
                let left = remedy.applied_to(&logged).write(line, event).map_or(0, |line| line.len());
                saved.add(line.len().saturating_sub(left), judgement);
            }
        }
        if stage(event) == Stage::RequestReceived {
            return;
        }
        self.requests += 1;
        self.repeats += u64::from(judgement.is_repeat);
        self.answered_changes += u64::from(judgement.is_change && event.response_object.is_some());
        if judgement.is_change && self.changes.len() <= MOST_NAMED {
            self.changes.push(Example::of(event, "a change"));
        }
        if !self.has_countless_habits {
            self.add_habit(line, event, judgement, room);
        }
    }

    fn add_groups(&mut self, request: &Request) {
        let groups = || request.groups.iter().map(|group| group.to_string());
        let sure = self.sure_groups.get_or_insert_with(|| groups().collect());
        sure.retain(|sure| request.groups.iter().any(|group| **group == **sure));
        if !request.groups.iter().all(|group| self.groups.contains(&**group)) {
            self.groups.extend(groups());
        }
    }

    fn add_habit(&mut self, line: &[u8], event: &Event, judgement: &Judgement, room: &mut usize) {
        // The credential is in a part of `user` that `Event` leaves out.
        let members = str::from_utf8(line).ok().and_then(Members::of);
        let user = members.and_then(|members| members.get("user"));
        let query = event.request_uri.split_once('?').map_or("", |(_, query)| query).split('&');
        let varies =
            |pair: &&str| ["resourceVersion", "timeout", "continue"].iter().any(|it| pair.starts_with(it));
        let query: Vec<&str> = query.filter(|pair| !varies(pair)).collect();
        let habit = hash((user, &event.source_ips, &event.user_agent, event.code(), event.path(), query));
        self.start = self.start.or_else(|| event.time());
        if let Some(known) = self.habits.get_mut(&habit) {
            known.times += 1;
        } else if self.habits.len() < MOST_HABITS && *room > 0 {
            *room -= 1;
            let why = judgement.novelty.map_or("rare among these requests", Novelty::meaning);
            let origin = hash((event.address(), &event.user_agent));
            let is_late = event.time() > self.start.map(|start| start + SETTLING_TIME);
            let is_newcomer = is_late && self.habits.values().all(|known| known.origin != origin);
            self.habits
                .insert(habit, Habit { times: 1, first: Example::of(event, why), origin, is_newcomer });
        } else {
            *room += std::mem::take(&mut self.habits).len();
            self.has_countless_habits = true;
        }
    }

    /// The first request of each habit that is a newcomer, or rare among the others. The oldest comes first.
    fn oddities(&self) -> Vec<&Example> {
        let usual = self.habits.values().map(|habit| habit.times).max().unwrap_or(0);
        let odd = self.habits.values().filter(|it| it.is_newcomer || it.times <= 2 || it.times * 20 <= usual);
        let mut examples: Vec<&Example> = odd.map(|habit| &habit.first).collect();
        examples.sort_by_key(|example| (&example.time, &example.audit_id));
        examples
    }

    /// The events in the log that differ from the flood around them, and that the remedy would hide.
    pub fn given_up(&self, remedy: Remedy) -> Vec<&Example> {
        match remedy {
            Remedy::Omit => self.oddities(),
            Remedy::WritesAtMetadata => self.changes.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The events in the log that differ from the flood around them, and whose response the remedy would drop.
    pub fn shortened(&self, remedy: Remedy) -> Vec<&Example> {
        let drops_responses = matches!(remedy, Remedy::ReadsAtMetadata | Remedy::WritesAtRequest);
        let is_mostly_repeats =
            self.requests >= LEAST_REQUESTS_OF_A_FLOOD && self.repeats * 2 >= self.requests;
        if !drops_responses || !is_mostly_repeats || !self.has_responses {
            return Vec::new();
        }
        let is_change = |odd: &&Example| self.changes.iter().any(|change| change.audit_id == odd.audit_id);
        let oddities = self.oddities().into_iter().filter(|odd| !is_change(odd)).collect();
        let lists: [Vec<&Example>; 2] = [self.changes.iter().collect(), oddities];
        lists.into_iter().filter(|list| list.len() <= MOST_NAMED).flatten().collect()
    }

    /// Only a large flood is worth events that stand out from it, and no remedy may make the folded log grow.
    pub fn allows(&self, kind: &Kind, remedy: Remedy, is_large: bool) -> bool {
        let is_flood = self.requests >= LEAST_REQUESTS_OF_A_FLOOD && self.repeats * 10 >= self.requests * 9;
        // A review's question and verdict are in its bodies, and a denial may be the only sign of an attack.
        let is_write = !kind.is_read() && !self.is_review;
        let is_allowed = match remedy {
            Remedy::Omit => {
                let most = if is_large && kind.is_read() { MOST_NAMED } else { 0 };
                is_flood
                    && !self.is_review
                    && !self.has_countless_habits
                    && self.changes.is_empty()
                    && self.oddities().len() <= most
            }
            Remedy::WritesAtMetadata => {
                let is_mostly_bodies = self.saved[remedy as usize].written * 10 >= self.bytes.written * 9;
                is_write && is_large && is_mostly_bodies && self.changes.len() <= MOST_NAMED && is_flood
            }
            Remedy::ReadsAtMetadata => kind.is_read(),
            Remedy::WritesAtRequest => is_write,
            Remedy::Trim => true,
        };
        let unfolded = self.unfolded_at.get(remedy.highest_level() as usize).copied().unwrap_or(0);
        is_allowed && !self.is_protected && unfolded <= self.saved[remedy as usize].folded
    }
}
