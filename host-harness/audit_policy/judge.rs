//! Asks the filter what each event is worth: a repeat, a protected event or a real change.

use ahash::AHashMap;
use anyhow::Result;

use crate::amount::Amount;
use crate::event::Event;
use crate::event::fields::hash;
use crate::event::novelty::{Novelties, Novelty};
use crate::filter::{Action, Component, Verdict};
use crate::policy_file::PolicyFile;

/// The built-in rule that folds a write for the version in its response. The others fold heartbeats.
const NO_OP_RULE: &str = "no-op-write";
/// The built-in rule that holds each update back, and later releases the last one against each version whole.
const SAME_VERSION_RULE: &str = "same-version-update";
const MOST_OBJECTS: usize = 200_000;

/// One value for each object, in bounded memory.
#[derive(Default)]
struct Latest(AHashMap<u64, u64>);

impl Latest {
    /// Whether the value differs from the object's last one. Nothing if it had none.
    fn differs(&mut self, event: &Event, value: u64) -> Option<bool> {
        if self.0.len() >= MOST_OBJECTS {
            self.0.clear();
        }
        self.0.insert(hash((event.resource(), event.object())), value).map(|before| before != value)
    }
}

/// The filter, fed line by line.
pub struct Fold {
    component: Component,
    /// The version against which each object was last updated.
    versions: Latest,
}

impl Fold {
    pub fn new(policy: &PolicyFile) -> Result<Self> {
        Ok(Self { component: Component::new(policy)?, versions: Latest::default() })
    }

    /// Nothing for a line that is no event. Of the updates against one version, the first stands in for the last
    /// as the one that passes.
    pub fn handle(&mut self, line: &[u8], event: Option<&Event>) -> Result<Option<Verdict>> {
        let verdict = self.component.handle_traced(line)?.verdicts.pop();
        let Some((mut verdict, event)) = verdict.zip(event) else { return Ok(None) };
        if verdict.rule == SAME_VERSION_RULE
            && self.versions.differs(event, hash(&event.object_ref.resource_version)) != Some(false)
        {
            verdict.action = Action::Passed;
        }
        Ok(Some(verdict))
    }

    /// What came out in all, or would have if the policy were no dry run.
    pub fn finish(mut self) -> Result<Amount> {
        self.component.drain_all(|_| Ok(()))?;
        let counters = self.component.counters()?;
        Ok(Amount { events: counters.projected_records, bytes: counters.projected_bytes })
    }
}

#[derive(Default)]
pub struct Judgement {
    /// It joins or carries a count.
    pub is_repeat: bool,
    pub is_dropped: bool,
    /// Why the filter must pass it whole.
    pub protection: Option<String>,
    pub is_change: bool,
    /// What sets it apart from the same caller's earlier requests.
    pub novelty: Option<Novelty>,
}

pub struct Judge {
    fold: Fold,
    novelties: Novelties,
    /// The address and the client from which each object was last written.
    writers: Latest,
}

impl Judge {
    pub fn new(policy: &PolicyFile) -> Result<Self> {
        Ok(Self { fold: Fold::new(policy)?, novelties: Novelties::default(), writers: Latest::default() })
    }

    pub fn judge(&mut self, line: &[u8], event: Option<&Event>) -> Result<Judgement> {
        let Some((verdict, event)) = self.fold.handle(line, event)?.zip(event) else {
            return Ok(Judgement::default());
        };
        if verdict.action != Action::Passed {
            return Ok(Judgement {
                is_repeat: true,
                is_dropped: verdict.action == Action::Dropped,
                ..Judgement::default()
            });
        }
        let Some(inspection) = self.fold.component.inspect(line)? else {
            return Ok(Judgement { protection: Some(verdict.reason), ..Judgement::default() });
        };
        let is_kept = verdict.reason == "kept";
        let is_reached = !inspection.rule.is_empty() && !is_kept;
        let protection = inspection.protections.into_iter().next().filter(|_| !is_reached);
        let novelty = self.novelties.judge(event, &inspection.compared);
        let may_change = event.has_written() && !is_review(event) && event.object_ref.subresource != "token";
        let has_new_writer = may_change
            && self.writers.differs(event, hash((event.address(), &event.user_agent))) == Some(true);
        let is_change = match novelty {
            // Without bodies, this is all that shows of another replica's taking a lock.
            _ if has_new_writer && event.request_object.is_none() => true,
            Novelty::First => false,
            Novelty::Change | Novelty::Caller => true,
            _ if verdict.reason != "first" => true,
            // The first sight of a heartbeat is none.
            Novelty::FirstWrite => verdict.rule == NO_OP_RULE,
            _ => false,
        };
        Ok(Judgement {
            protection: protection.or(is_kept.then(|| format!("kept by the rule {}", verdict.rule))),
            is_change: may_change && is_change,
            novelty: Some(novelty).filter(|it| !matches!(it, Novelty::First | Novelty::FirstWrite)),
            ..Judgement::default()
        })
    }

    /// Whether any protection covers the event, even one that a rule may reach.
    pub fn protects(&mut self, line: &[u8]) -> Result<bool> {
        Ok(self.fold.component.inspect(line)?.is_none_or(|inspection| !inspection.protections.is_empty()))
    }

    pub fn finish(self) -> Result<Amount> {
        self.fold.finish()
    }
}

/// A question to the API server that is sent as a `create`.
pub fn is_review(event: &Event) -> bool {
    event.object_ref.api_group.ends_with(".k8s.io") && event.object_ref.resource.ends_with("reviews")
}
