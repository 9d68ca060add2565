//! One rule: which events it is about, and what it does with their repeats.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::matcher::Matcher;
use super::path::Path;
use crate::event::Event;
use crate::event::Protections;
use crate::glob::Glob;
use crate::json::Json;
use crate::record::Label;
use crate::timestamp::Micros;

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub label: Arc<Label>,
    pub matcher: Matcher,
    pub action: RuleAction,
    pub ignore: Vec<Path>,
    pub ignored_parameters: Vec<Glob>,
    /// Whether `ignore` covers `objectRef.name`, which the URI repeats.
    pub ignores_name: bool,
    pub writes: Writes,
    pub reach: Protections,
    /// A sample has none unless it sets its own.
    pub window: Option<Micros>,
    pub release_after_ms: u64,
    /// The place of its tally among the counters of the engine that has taken the policy.
    pub tally: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RuleAction {
    Keep,
    Fold,
    Sample {
        one_in: u64,
        exact: Vec<ExactField>,
    },
    /// The rule of the `log-lines` preset, which matches no audit event.
    FoldLogLines,
}

/// When a successful write may fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writes {
    /// While the object's previous successful write had the same key.
    Consecutive,
    /// When its key has followed the key of the object's previous successful write before.
    Cycle,
    /// When the event itself proves that a repeat of it changes nothing.
    Unchanged,
    Any,
}

impl Writes {
    pub const NAMED: [(&str, Self); 4] = [
        ("consecutive", Self::Consecutive),
        ("cycle", Self::Cycle),
        ("unchanged", Self::Unchanged),
        ("any", Self::Any),
    ];

    #[inline(always)]
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Consecutive | Self::Cycle)
    }
}

/// A field by which the counts of a sample stay exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExactField {
    Caller,
    Verb,
    Resource,
    Code,
    Namespace,
    Name,
    UserAgent,
    SourceIp,
    Stage,
    Uri,
}

impl ExactField {
    pub const DEFAULT: [Self; 4] = [Self::Caller, Self::Verb, Self::Resource, Self::Code];

    pub const NAMED: [(&str, Self); 10] = [
        ("caller", Self::Caller),
        ("verb", Self::Verb),
        ("resource", Self::Resource),
        ("code", Self::Code),
        ("namespace", Self::Namespace),
        ("name", Self::Name),
        ("user_agent", Self::UserAgent),
        ("source_ip", Self::SourceIp),
        ("stage", Self::Stage),
        ("uri", Self::Uri),
    ];
}

impl Rule {
    #[inline]
    pub fn applies_to(&self, event: &Event, json: Json, protections: Protections) -> bool {
        self.reach.includes(protections)
            && self.action != RuleAction::FoldLogLines
            && self.matcher.matches(event, json)
            && (self.writes != Writes::Unchanged || !event.may_have_written || event.pins_a_version(json))
    }
}
