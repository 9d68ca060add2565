//! Which events a rule is about. An empty list puts no condition.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use super::address::AddressPattern;
use super::body::{has_time, is_present, sets_only};
use super::path::Path;
use super::resource::ResourcePattern;
use crate::bytes::{is, same, split_at_byte};
use crate::event::Event;
use crate::glob::{Glob, any_matches};
use crate::json::Json;

#[derive(Clone, Debug, Default)]
pub(crate) struct Matcher {
    pub users: Vec<Glob>,
    pub groups: Vec<Glob>,
    pub user_agents: Vec<Glob>,
    pub source_ips: Vec<AddressPattern>,
    pub verbs: Vec<Glob>,
    /// The bits of the verbs that are not among those, so that most rules are passed over in one step.
    pub other_verbs: u16,
    pub resources: Vec<ResourcePattern>,
    pub except_resources: Vec<ResourcePattern>,
    pub names: Vec<Glob>,
    pub namespaces: Vec<Glob>,
    /// Whether the caller must be a service account of the object's namespace.
    pub own_namespace: bool,
    pub non_resource_urls: Vec<Glob>,
    pub codes: Vec<RangeInclusive<u16>>,
    pub stages: Vec<Glob>,
    pub levels: Vec<Glob>,
    /// Name and value. Any one of them will do.
    pub parameters: Vec<(Glob, Glob)>,
    /// All of these must be present.
    pub has: Vec<Path>,
    /// A present time must stand under one of these.
    pub has_time: Vec<Path>,
    /// A patch must set nothing outside these.
    pub patch_sets: Vec<Path>,
}

#[inline(always)]
fn allows<T>(patterns: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    patterns.is_empty() || patterns.iter().any(matches)
}

#[inline(always)]
fn allows_text(globs: &[Glob], text: &[u8]) -> bool {
    globs.is_empty() || any_matches(globs, text)
}

impl Matcher {
    #[inline(always)]
    pub fn matches(&self, event: &Event, json: Json) -> bool {
        event.verb_bit & self.other_verbs == 0 && self.meets_usual_conditions(event, json)
    }

    #[inline(never)]
    fn meets_usual_conditions(&self, event: &Event, json: Json) -> bool {
        let object = event.object.as_ref();
        let in_group = |glob: &Glob| event.groups(json).any(|group| glob.matches(&group));
        let has_parameter = |(name, value): &(Glob, Glob)| {
            event.parameters().any(|parameter| name.matches(parameter.name) && value.matches(parameter.value))
        };
        allows(&self.codes, |codes| event.code.is_some_and(|code| codes.contains(&code)))
            && allows(&self.resources, |pattern| object.is_some_and(|object| pattern.matches(object)))
            && allows(&self.names, |glob| object.is_some_and(|object| glob.matches(&object.name)))
            && allows(&self.namespaces, |glob| object.is_some_and(|object| glob.matches(&object.namespace)))
            && allows_text(&self.users, &event.user)
            && allows(&self.non_resource_urls, |glob| object.is_none() && glob.matches(event.path()))
            && allows_text(&self.stages, &event.stage)
            && allows_text(&self.levels, &event.level)
            && allows_text(&self.user_agents, &event.user_agent)
            && allows(&self.groups, in_group)
            && allows(&self.source_ips, |pattern| pattern.matches(&event.source_ip))
            && allows(&self.parameters, has_parameter)
            && self.has.iter().all(|path| is_present(path, event, json))
            && self.meets_rarer_conditions(event, json)
    }

    #[inline(never)]
    fn meets_rarer_conditions(&self, event: &Event, json: Json) -> bool {
        let object = event.object.as_ref();
        let is_at_home = || {
            let account = event.user.strip_prefix(b"system:serviceaccount:")?;
            Some(same(split_at_byte(account, b':').0, &object?.namespace))
        };
        let is_patch = is(&event.verb, b"patch");
        !self.except_resources.iter().any(|pattern| object.is_some_and(|object| pattern.matches(object)))
            && (!self.own_namespace || is_at_home() == Some(true))
            && allows(&self.has_time, |path| has_time(path, event, json))
            && (self.patch_sets.is_empty() || !is_patch || sets_only(&self.patch_sets, event, json))
    }

    /// Whether this matches every event that `other` does, as far as the patterns show.
    pub fn covers(&self, other: &Self) -> bool {
        fn wider<T>(these: &[T], those: &[T], covers: impl Fn(&T, &T) -> bool) -> bool {
            these.is_empty()
                || !those.is_empty() && those.iter().all(|that| these.iter().any(|this| covers(this, that)))
        }
        let anything = [Glob::new("*")];
        let wider_text = |these: &[Glob], those: &[Glob]| {
            wider(these, if those.is_empty() { &anything } else { those }, Glob::covers)
        };
        wider_text(&self.users, &other.users)
            && wider_text(&self.user_agents, &other.user_agents)
            && wider_text(&self.verbs, &other.verbs)
            && wider_text(&self.stages, &other.stages)
            && wider_text(&self.levels, &other.levels)
            && wider(&self.groups, &other.groups, Glob::covers)
            && wider(&self.names, &other.names, Glob::covers)
            && wider(&self.namespaces, &other.namespaces, Glob::covers)
            && wider(&self.non_resource_urls, &other.non_resource_urls, Glob::covers)
            && wider(&self.source_ips, &other.source_ips, AddressPattern::covers)
            && wider(&self.resources, &other.resources, ResourcePattern::covers)
            && wider(&self.codes, &other.codes, |this, that| {
                this.contains(that.start()) && this.contains(that.end())
            })
            && wider(&self.parameters, &other.parameters, |this, that| {
                this.0.covers(&that.0) && this.1.covers(&that.1)
            })
            && self.has.iter().all(|path| other.has.contains(path))
            && self.except_resources.is_empty()
            && (other.own_namespace || !self.own_namespace)
            && wider(&self.has_time, &other.has_time, Path::eq)
            && wider(&self.patch_sets, &other.patch_sets, Path::eq)
    }
}
