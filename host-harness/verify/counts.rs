//! Balances the events that did not arrive whole against the counts that stand for them.
//!
//! Counts that agree in their exact fields share an account. An event may fit several accounts, such as those
//! of two samples; nothing says which one holds it, so such accounts are balanced together.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;

use super::entry::{Entry, Fate};
use super::faults::{Check, Faults};
use super::fingerprint::Digest;
use super::group::Exact;
use crate::event::{Folded, SECOND, Time, parse_time};
use crate::input::{Log, Place};

/// The filter counts a container runtime's prefix and a line end, which reading the raw log takes off.
const MOST_FRAMING_BYTES: u64 = 48;

/// What one record says that it stands for.
pub struct Claim {
    account: usize,
    sum: Sum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    events: u64,
    bytes: u64,
    /// The first and the last.
    times: Option<(Time, Time)>,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.events = self.events.saturating_add(other.events);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.times = self.times.into_iter().chain(other.times).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }
}

struct Account {
    place: Place,
    description: String,
    rule: String,
    claimed: Sum,
    /// How many raw events fit it.
    candidates: u64,
    /// An account that it is balanced with, or itself.
    joined_to: usize,
}

/// The raw events of one group that did not arrive whole.
struct Missing {
    place: Place,
    time: Option<Time>,
    follows_whole: bool,
    description: String,
    accounts: Vec<(Exact, usize)>,
    sum: Sum,
}

#[derive(Default)]
pub struct Counts {
    accounts: Vec<Account>,
    by_key: AHashMap<(Exact, Digest), usize>,
    exact_sets: BTreeSet<Exact>,
    missing: AHashMap<Digest, Missing>,
    first_whole: AHashMap<Digest, Option<Time>>,
}

impl Counts {
    /// Opens the record's account. The claim counts only once the record has proved real.
    pub fn announce(&mut self, record: &Entry, folded: &Folded, lossy_rules: &[String]) -> Claim {
        let exact = match folded.sample {
            Some(_) => Exact::of(folded.exact.iter().map(|word| &**word)),
            None if lossy_rules.iter().any(|rule| *rule == *folded.rule) => Exact::least(),
            None => Exact::ALL,
        };
        self.exact_sets.insert(exact);
        let next = self.accounts.len();
        let account = *self.by_key.entry((exact, record.group.digest(exact))).or_insert(next);
        if account == next {
            self.accounts.push(Account {
                place: record.line.place,
                description: record.group.to_string(),
                rule: folded.rule.to_string(),
                claimed: Sum::default(),
                candidates: 0,
                joined_to: next,
            });
        }
        let times = parse_time(&folded.first).zip(parse_time(&folded.last));
        Claim { account, sum: Sum { events: folded.count, bytes: folded.bytes.unwrap_or(0), times } }
    }

    pub fn enter(&mut self, claim: &Claim) {
        self.accounts[claim.account].claimed.add(claim.sum);
    }

    /// Returns the rule that folds the event's group, if only ordinary counts can stand for that group.
    pub fn add_raw(&mut self, raw: &Entry, fate: Fate) -> Option<&str> {
        let group = raw.group.digest(Exact::ALL);
        let fitting = || -> Vec<(Exact, usize)> {
            let account =
                |&exact: &Exact| Some((exact, *self.by_key.get(&(exact, raw.group.digest(exact)))?));
            self.exact_sets.iter().filter_map(account).collect()
        };
        let only_exact = |accounts: &[(Exact, usize)]| match accounts {
            [(Exact::ALL, account)] => Some(*account),
            _ => None,
        };
        let account = if fate == Fate::Whole {
            self.first_whole.entry(group).or_insert_with(|| raw.time());
            only_exact(&fitting())
        } else {
            let missing = self.missing.entry(group).or_insert_with(|| Missing {
                place: raw.line.place,
                time: raw.time(),
                follows_whole: self.first_whole.contains_key(&group),
                description: raw.group.to_string(),
                accounts: fitting(),
                sum: Sum::default(),
            });
            missing.sum.add(Sum { events: 1, bytes: raw.size(), times: raw.time().map(|time| (time, time)) });
            missing.accounts.iter().for_each(|&(_, account)| self.accounts[account].candidates += 1);
            only_exact(&missing.accounts)
        };
        Some(&self.accounts[account?].rule)
    }

    pub fn judge(mut self, raw: &Log, filtered: &Log, is_reencoded: bool, faults: &mut Faults) {
        let mut groups: Vec<(Digest, Missing)> = self.missing.drain().collect();
        groups.sort_by_key(|(_, missing)| missing.place);
        for (group, Missing { place, time, follows_whole, description, accounts, sum }) in &groups {
            match accounts[..] {
                [] => {
                    let problem =
                        format!("{} did not arrive, and no count stands for that: {description}", sum.events);
                    faults.add(Check::Counts, raw.locate(*place), problem);
                }
                [(Exact::ALL, _)] if !follows_whole && !self.came_whole_by(*group, *time) => {
                    let problem = format!("was folded, but no such event came before it: {description}");
                    faults.add(Check::First, raw.locate(*place), problem);
                }
                _ => accounts.windows(2).for_each(|pair| self.join(pair[0].1, pair[1].1)),
            }
        }

        self.balance(&groups, filtered, (raw.is_bare(), is_reencoded), faults);
    }

    fn balance(
        &mut self,
        groups: &[(Digest, Missing)],
        filtered: &Log,
        (is_bare, is_reencoded): (bool, bool),
        faults: &mut Faults,
    ) {
        let mut balances: BTreeMap<usize, (Sum, Sum)> = BTreeMap::new();
        for (_, missing) in groups {
            if let Some(&(_, account)) = missing.accounts.first() {
                balances.entry(self.root(account)).or_default().0.add(missing.sum);
            }
        }
        for account in 0..self.accounts.len() {
            balances.entry(self.root(account)).or_default().1.add(self.accounts[account].claimed);
        }
        for (index, Account { place, description, claimed, candidates, .. }) in
            self.accounts.iter().enumerate()
        {
            let mut report = |check, unit, claimed, actual| {
                let problem =
                    format!("the counts stand for {claimed} {unit}, the raw log has {actual}: {description}");
                faults.add(check, filtered.locate(*place), problem);
            };
            let is_plausible = |claimed: u64, actual: &Sum| {
                let slack = if is_reencoded { actual.bytes / 10 } else { 0 };
                let framing = if is_bare { 0 } else { actual.events * MOST_FRAMING_BYTES };
                (actual.bytes - slack..=actual.bytes + slack + framing).contains(&claimed)
            };
            match balances.get(&index) {
                Some((actual, all)) if all.events != actual.events => {
                    report(Check::Counts, "events", all.events, actual.events);
                }
                Some((actual, all)) if !is_plausible(all.bytes, actual) => {
                    report(Check::Bytes, "bytes", all.bytes, actual.bytes);
                }
                Some((actual, all)) if actual.times.is_some() && all.times != actual.times => {
                    let problem =
                        format!("the counts start or end at another time than their events: {description}");
                    faults.add(Check::Times, filtered.locate(*place), problem);
                }
                _ if claimed.events > *candidates => {
                    report(Check::Counts, "events", claimed.events, *candidates)
                }
                _ => {}
            }
        }
    }

    /// A sort by time may have swapped two events that were written at nearly the same moment.
    fn came_whole_by(&self, group: Digest, time: Option<Time>) -> bool {
        match (self.first_whole.get(&group), time) {
            (Some(Some(whole)), Some(time)) => *whole <= time + 2 * SECOND,
            (whole, _) => whole.is_some(),
        }
    }

    fn root(&mut self, mut account: usize) -> usize {
        while self.accounts[account].joined_to != account {
            let parent = self.accounts[account].joined_to;
            self.accounts[account].joined_to = self.accounts[parent].joined_to;
            account = parent;
        }
        account
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        self.accounts[one.max(other)].joined_to = one.min(other);
    }
}
