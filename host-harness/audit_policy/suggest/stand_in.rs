//! A Policy that writes all that a log shows, for when the real one is not given.

use std::collections::{BTreeMap, BTreeSet};

use super::kind::{Few, Kind, Objects, Target};
use crate::audit_policy::language::{
    AuditPolicy, GroupResources, Keyword, Level, Rule, Selector, Setting, Stage,
};
use crate::audit_policy::request::Request;
use crate::audit_policy::rewrite::stage;
use crate::audit_policy::warnings::CREDENTIALS;
use crate::event::Event;

/// A level, and whether RequestReceived is written.
type Depth = (Level, bool);

#[derive(Default)]
struct Seen {
    users: Few,
    has_no_user: bool,
    objects: Objects,
    is_received: bool,
}

#[derive(Default)]
pub struct StandIn(BTreeMap<(Target, String), BTreeMap<Level, Seen>>);

impl StandIn {
    pub fn add(&mut self, event: &Event, request: &Request, kind: &Kind) {
        let has_body = |body: Option<_>, level| body.map(|_| level);
        let level = Level::named(&event.level)
            .max(has_body(event.request_object, Level::Request))
            .max(has_body(event.response_object, Level::RequestResponse))
            .max(Some(Level::Metadata));
        let levels = self.0.entry((kind.target.clone(), kind.verb.clone())).or_default();
        let seen = levels.entry(level.unwrap_or_default()).or_default();
        seen.users.add(request.user.unwrap_or(""));
        seen.has_no_user |= request.user.is_none();
        seen.objects.add(request);
        seen.is_received |= stage(event) == Stage::RequestReceived;
    }

    /// Exceptions first, then what differs from the commonest setting, then that one for all the rest.
    pub fn policy(&self) -> AuditPolicy {
        let mut rules = Vec::new();
        let mut verbs: BTreeMap<(Depth, &Target), Vec<String>> = BTreeMap::new();
        let mut least = (Level::Metadata, false);
        for ((target, verb), levels) in &self.0 {
            let is_received = levels.values().any(|seen| seen.is_received);
            let mut levels = levels.iter().rev().peekable();
            while let Some((&level, seen)) = levels.next() {
                if *target == Target::Unnameable {
                    least = (least.0.max(level), least.1 || is_received);
                } else if levels.peek().is_some() {
                    rules.push(rule((level, is_received), seen.selector(target, verb)));
                } else {
                    verbs.entry(((level, is_received), target)).or_default().push(verb.clone());
                }
            }
        }
        let depths: BTreeSet<Depth> = verbs.keys().map(|(depth, _)| *depth).collect();
        let spread = |depth: &Depth| verbs.keys().filter(|(other, _)| other == depth).count();
        let commonest = depths.iter().copied().rev().max_by_key(spread).unwrap_or(least);
        let rest = (commonest.0.max(least.0), commonest.1 || least.1);
        let guarded = (Level::Metadata, rest.1);
        let mut alike: BTreeMap<(Depth, Vec<String>, bool), Selector> = BTreeMap::new();
        let has_more = |target: &Target, depth: Depth| {
            depths.iter().any(|&other| other != depth && verbs.contains_key(&(other, target)))
        };
        for (&(depth, target), verbs) in &verbs {
            // What was never logged with a body gets none with another verb either.
            let verbs = if depth.0 == Level::Metadata && !has_more(target, depth) {
                Vec::new()
            } else {
                verbs.clone()
            };
            if depth != if holds_credentials(target) { guarded } else { rest } {
                let selector = alike.entry((depth, verbs, matches!(target, Target::Url(_)))).or_default();
                selector.add_target(target, Vec::new());
            }
        }
        rules.extend(alike.into_iter().map(|((depth, verbs, _), it)| rule(depth, Selector { verbs, ..it })));
        if rest != guarded {
            rules.push(rule(guarded, credentials()));
        }
        rules.push(rule(rest, Selector::default()));
        AuditPolicy { rules, ..AuditPolicy::default() }
    }
}

impl Seen {
    fn selector(&self, target: &Target, verb: &str) -> Selector {
        let mut selector = Selector {
            users: if self.has_no_user { Vec::new() } else { self.users.list() },
            verbs: vec![verb.into()],
            namespaces: self.objects.namespaces.list(),
            ..Selector::default()
        };
        selector.add_target(target, self.objects.names());
        selector
    }
}

fn rule((level, is_received): Depth, selector: Selector) -> Rule {
    let omit_stages = (!is_received).then_some(Stage::RequestReceived).into_iter().collect();
    Rule { selector, setting: Setting { level, omit_stages, omit_managed_fields: false } }
}

fn credentials() -> Selector {
    let entry = |(group, resource, _): (&str, &str, _)| GroupResources {
        group: group.into(),
        resources: vec![resource.into()],
        resource_names: Vec::new(),
    };
    Selector { resources: CREDENTIALS.map(entry).into(), ..Selector::default() }
}

fn holds_credentials(target: &Target) -> bool {
    let mut selector = Selector::default();
    selector.add_target(target, Vec::new());
    credentials().covers(&selector)
}
