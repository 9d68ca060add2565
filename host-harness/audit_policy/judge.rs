//! Asks the filter what each event is worth: a repeat, a protected event or a real change.

use ahash::{AHashMap, AHashSet};
use anyhow::Result;
use serde_json::Value;

use crate::amount::Amount;
use crate::envelope::Members;
use crate::event::Event;
use crate::event::fields::hash;
use crate::filter::{Action, Component, Verdict};
use crate::policy_file::PolicyFile;

const MOST_OBJECTS: usize = 200_000;

/// The filter, fed line by line.
pub struct Fold(Component);

impl Fold {
    pub fn new(policy: &PolicyFile) -> Result<Self> {
        Component::new(policy).map(Self)
    }

    /// Nothing for an empty line.
    pub fn handle(&mut self, line: &[u8]) -> Result<Option<Verdict>> {
        Ok(self.0.handle_traced(line)?.verdicts.pop())
    }

    /// What came out in all, or would have if the policy were no dry run.
    pub fn finish(mut self) -> Result<Amount> {
        self.0.drain_all(|_| Ok(()))?;
        let counters = self.0.counters()?;
        Ok(Amount { events: counters.projected_records, bytes: counters.projected_bytes })
    }
}

#[derive(Default)]
pub struct Judgement {
    /// It joins or carries a count.
    pub is_repeat: bool,
    pub is_dropped: bool,
    /// It is a repeat because its response shows that the write changed nothing.
    pub rests_on_response: bool,
    /// Why the filter must pass it whole.
    pub protection: Option<String>,
    pub is_change: bool,
}

/// The last write to an object that came out whole.
struct Written {
    content: u64,
    version: u64,
}

pub struct Judge {
    fold: Fold,
    objects: AHashMap<u64, Written>,
    /// The other rules that fold writes are for heartbeats.
    rules_that_compare_versions: AHashSet<String>,
}

impl Judge {
    pub fn new(policy: &PolicyFile) -> Result<Self> {
        Ok(Self {
            fold: Fold::new(policy)?,
            objects: AHashMap::new(),
            rules_that_compare_versions: AHashSet::new(),
        })
    }

    pub fn judge(&mut self, line: &[u8], event: Option<&Event>) -> Result<Judgement> {
        let (Some(verdict), Some(event)) = (self.fold.handle(line)?, event) else {
            return Ok(Judgement::default());
        };
        if verdict.action != Action::Passed {
            return Ok(Judgement {
                is_repeat: true,
                is_dropped: verdict.action == Action::Dropped,
                rests_on_response: event.response_object.is_some()
                    && self.rules_that_compare_versions.contains(&verdict.rule),
                ..Judgement::default()
            });
        }
        let Some(inspection) = self.fold.0.inspect(line)? else {
            return Ok(Judgement { protection: Some(verdict.reason), ..Judgement::default() });
        };
        let is_reached = !inspection.rule.is_empty();
        let protection = inspection.protections.into_iter().next().filter(|_| !is_reached);
        let is_kept = verdict.reason == "kept";
        Ok(Judgement {
            protection: protection.or(is_kept.then(|| format!("kept by the rule {}", verdict.rule))),
            is_change: self.is_change(event, &verdict, &inspection.compared),
            ..Judgement::default()
        })
    }

    /// Whether any protection covers the event, even one that a rule may reach.
    pub fn protects(&mut self, line: &[u8]) -> Result<bool> {
        Ok(self.fold.0.inspect(line)?.is_none_or(|inspection| !inspection.protections.is_empty()))
    }

    pub fn finish(self) -> Result<Amount> {
        self.fold.finish()
    }

    /// For an event that comes out whole. Not the first sight of a heartbeat, nor a write that is proven idle.
    fn is_change(&mut self, event: &Event, verdict: &Verdict, compared: &str) -> bool {
        if !event.has_written() || is_review(event) || event.object_ref.subresource == "token" {
            return false;
        }
        let member = |json, key| Members::of(json)?.get(key);
        let version_in = |body| Members::of(member(body, "metadata")?)?.text("resourceVersion");
        let version = event.response_object.and_then(|body| version_in(body.get()));
        let compares_version = member(compared, "responseObject").and_then(version_in).is_some()
            || member(compared, "objectRef").and_then(|object| member(object, "resourceVersion")).is_some();
        if compares_version && !verdict.rule.is_empty() {
            self.rules_that_compare_versions.insert(verdict.rule.clone());
        }
        let content = match member(compared, "requestObject") {
            Some(body) => hash(serde_json::from_str::<Value>(body).ok()),
            None => hash((&event.user.username, event.address(), &event.user_agent)),
        };
        if self.objects.len() >= MOST_OBJECTS {
            self.objects.clear();
        }
        let object = hash((event.resource(), event.object()));
        let before = self.objects.insert(object, Written { content, version: hash(&version) });
        if !verdict.rule.is_empty() && verdict.reason != "kept" && !compares_version {
            return before.is_some_and(|before| before.content != content || verdict.reason == "interrupted");
        }
        let has_stayed = version.as_deref().is_some_and(|after| event.object_ref.resource_version == after)
            || (version.is_some() && before.is_some_and(|before| before.version == hash(&version)));
        !has_stayed || !matches!(&*event.verb, "update" | "patch")
    }
}

/// A question to the API server that is sent as a `create`.
pub fn is_review(event: &Event) -> bool {
    event.object_ref.api_group.ends_with(".k8s.io") && event.object_ref.resource.ends_with("reviews")
}
