//! A rule in the making, which selects every combination of its callers, verbs and targets.

use std::collections::{BTreeMap, BTreeSet};

use super::kind::{Caller, Kind, Target};
use crate::audit_policy::language::Selector;

#[derive(Clone, Default)]
pub struct Draft<'s> {
    pub callers: BTreeSet<&'s Caller>,
    pub verbs: BTreeSet<&'s str>,
    /// With the names of the objects, or none for all.
    pub targets: BTreeMap<&'s Target, Vec<String>>,
    pub namespaces: Vec<String>,
}

impl Draft<'_> {
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.callers.iter().flat_map(move |&caller| {
            self.verbs.iter().flat_map(move |&verb| {
                let kind = move |&target: &&Target| Kind {
                    caller: caller.clone(),
                    verb: verb.into(),
                    target: target.clone(),
                };
                self.targets.keys().map(kind)
            })
        })
    }

    /// One rule cannot be for users and for a group, nor for resources and for URLs.
    pub fn is_one_rule(&self) -> bool {
        let urls = self.targets.keys().filter(|target| matches!(target, Target::Url(_))).count();
        (self.callers.len() == 1 || !self.callers.contains(&Caller::Nodes))
            && (urls == 0 || urls == self.targets.len())
    }

    pub fn selector(&self) -> Selector {
        let verbs = self.verbs.iter().map(|&verb| verb.into()).collect();
        let mut selector = Selector { verbs, namespaces: self.namespaces.clone(), ..Selector::default() };
        self.callers.iter().for_each(|caller| selector.add_caller(caller));
        self.targets.iter().for_each(|(target, names)| selector.add_target(target, names.clone()));
        selector
    }
}
