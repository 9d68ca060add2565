//! One rule: which events it is about, and what it does with their repeats.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::matcher::Matcher;
use super::path::Path;
use super::time_patch::sets_only_times;
use crate::event::form::Form;
use crate::event::{Event, Protections};
use crate::glob::Glob;
use crate::json::Json;
use crate::record::Label;
use crate::timestamp::Micros;

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub label: Arc<Label>,
    /// With `answers = "any"`: the label of a count whose reads did not all get the same answer.
    pub label_for_other_answers: Option<Arc<Label>>,
    pub matcher: Matcher,
    pub action: RuleAction,
    /// Each with the form that the value must have, if any. Those without one come first.
    pub ignore: Vec<(Path, Option<Form>)>,
    pub ignored_parameters: Vec<(Glob, Option<Form>)>,
    /// Whether `ignore` covers `objectRef.name`, which the URI repeats.
    pub ignores_name: bool,
    pub writes: Writes,
    pub reach: Protections,
    /// A sample has none unless it sets its own.
    pub window: Option<Micros>,
    /// The length up to which the window grows, if it does.
    pub max_window: Option<Micros>,
    pub release_after_ms: u64,
    /// Whether a count may wait longer than that for a slow repeat.
    pub waits_for_slow_repeats: bool,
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
    /// The same, but only a write that shows that it undid nothing, whatever other API servers accepted.
    Proven,
    /// The same, but without a chain of versions a renewal that follows a silence passes.
    Lock,
    /// When its key has followed the key of the object's previous successful write before.
    Cycle,
    /// When the event itself proves that a repeat of it changes nothing.
    Unchanged,
    /// When the next update against the same version proves that it changed nothing.
    SameVersion,
    Any,
}

impl Writes {
    pub const NAMED: [(&str, Self); 7] = [
        ("consecutive", Self::Consecutive),
        ("proven", Self::Proven),
        ("lock", Self::Lock),
        ("cycle", Self::Cycle),
        ("unchanged", Self::Unchanged),
        ("same-version", Self::SameVersion),
        ("any", Self::Any),
    ];

    #[inline(always)]
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Consecutive | Self::Proven | Self::Lock | Self::Cycle)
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
    pub fn applies_to<'a>(&self, event: &Event<'a>, json: Json<'a>, protections: Protections) -> bool {
        self.reach.includes(protections)
            && self.matcher.matches(event, json)
            && self.action != RuleAction::FoldLogLines
            && (event.is_read || self.action == RuleAction::Keep || self.can_vouch_for(event, json))
    }

    /// A write that kept the version has stamped nothing. The time in it grows old, which would change its key
    /// under this rule, so it is left to a rule that compares all of it.
    fn is_idle_stamp<'a>(&self, write: &Event<'a>, json: Json<'a>) -> bool {
        self.needs_new_version() && write.keeps_the_version(json) == Some(true)
    }

    pub fn needs_new_version(&self) -> bool {
        self.writes.is_ordered() && !self.matcher.has_time.is_empty()
    }

    /// Whether the write is of the kind that `writes` can say something about.
    #[inline(never)]
    fn can_vouch_for<'a>(&self, write: &Event<'a>, json: Json<'a>) -> bool {
        match self.writes {
            _ if !write.may_have_written => !self.needs_new_version(),
            // With both versions logged, `folding` checks the chain.
            Writes::Proven
                if write.version_places(json).is_none() && !sets_only_times(&self.ignore, write, json) =>
            {
                false
            }
            Writes::Consecutive | Writes::Proven | Writes::Lock | Writes::Cycle => {
                write.is_idempotent(json) && !self.is_idle_stamp(write, json)
            }
            Writes::Unchanged => write.pins_a_version(json),
            Writes::SameVersion => write.is_update_against_a_version(json),
            Writes::Any => true,
        }
    }
}
