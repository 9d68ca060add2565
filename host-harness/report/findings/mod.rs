//! Recognises the usual floods by how they behave, whoever causes them.

mod dominance;
mod effect;
mod load;
mod locks;
mod reads;
mod refusals;
mod writes;

use std::cmp::Reverse;

use serde::Serialize;

use super::baseline::Trend;
use super::prices::{Part, Scale, rounded};
use super::timeline::Span;
use super::words::percent_of;
use crate::amount::Amount;
use crate::event::Event;
use load::Load;

const MOST_FINDINGS: usize = 200;

/// One line of a log, with what it stands for.
pub struct Observation<'o> {
    pub event: &'o Event<'o>,
    pub amount: Amount,
    pub span: Option<Span>,
    pub is_folded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Flood,
    /// A real loop that costs little.
    Minor,
    /// How Kubernetes is meant to work.
    Normal,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    LeaderElection,
    FastLeaderElection,
    NodeHeartbeats,
    WatchRestarts,
    Polling,
    NoOpWrites,
    WriteCycle,
    ConflictLoop,
    RefusalLoop,
    DominantCaller,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    /// Against the baseline, if there is one.
    pub trend: Option<Trend>,
    /// `system:node:*` stands for the kubelets together.
    pub user: String,
    /// Tells apart findings of one kind about one user: a resource or a response code.
    pub subject: String,
    pub title: String,
    pub evidence: String,
    pub fix: &'static str,
    #[serde(flatten)]
    pub part: Part,
    pub requests_per_hour: u64,
    pub percent_of_events_folded: f64,
}

/// A finding before it is priced.
struct Draft {
    kind: Kind,
    severity: Severity,
    user: String,
    subject: String,
    title: String,
    evidence: String,
    fix: &'static str,
    load: Load,
}

impl Finding {
    pub fn is_about_the_same_as(&self, other: &Self) -> bool {
        (self.kind, &self.user, &self.subject) == (other.kind, &other.user, &other.subject)
    }

    fn priced(draft: Draft, scale: &Scale) -> Self {
        let Draft { kind, severity, user, subject, title, evidence, fix, load } = draft;
        Self {
            kind,
            severity,
            trend: None,
            user,
            subject,
            title,
            evidence,
            fix,
            part: scale.part(load.amount),
            requests_per_hour: load.per_hour(),
            percent_of_events_folded: rounded(percent_of(load.folded, load.amount.events), 3),
        }
    }
}

#[derive(Default)]
pub struct Behaviour {
    locks: locks::Locks,
    reads: reads::Reads,
    writes: writes::Writes,
    refusals: refusals::Refusals,
    callers: dominance::Callers,
}

impl Behaviour {
    pub fn add(&mut self, seen: &Observation) {
        let is_lock = self.locks.add(seen);
        self.callers.add(seen, is_lock);
        self.refusals.add(seen);
        self.reads.add(seen, is_lock);
        self.writes.add(seen, is_lock);
    }

    /// Floods first, and the costliest first among equals.
    pub fn findings(&self, scale: &Scale) -> Vec<Finding> {
        let mut drafts = self.locks.findings(scale);
        drafts.extend(self.reads.findings(scale));
        drafts.extend(self.writes.findings(scale));
        drafts.extend(self.refusals.findings(scale));
        drafts.extend(self.callers.findings(scale));
        // That one caller dominates says less than what it does.
        drafts.sort_by_key(|draft| {
            (draft.severity, draft.kind == Kind::DominantCaller, Reverse(draft.load.amount.bytes))
        });
        drafts.into_iter().take(MOST_FINDINGS).map(|draft| Finding::priced(draft, scale)).collect()
    }
}
