//! Picks few rules that remove many bytes.
//!
//! A rule selects every combination of its callers, verbs and targets. It grows from one kind of request by
//! taking in others, the heaviest first, for as long as every combination allows its remedy.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use anyhow::Result;

use super::current::{self, Membership};
use super::draft::Draft;
use super::kind::{Caller, Kind, Target};
use super::remedy::Remedy;
use super::stream::Stream;
use super::survey::Survey;
use crate::audit_policy::example::Example;
use crate::audit_policy::judge::Judge;
use crate::audit_policy::language::{AuditPolicy, Level, Rule, Selector, Setting};

/// Shares of the bytes. A rule that blinds is judged by what the API server writes, since folding removes a
/// flood too. Any other is judged by that share plus its share of what folding lets out.
const LEAST_WORTH_OF_A_RULE: f64 = 0.02;
const LEAST_WORTH_OF_A_KIND: f64 = 0.0002;
/// One caller's share with one verb.
const LARGE_FLOOD: f64 = 0.1;
const MOST_RULES_OF_A_REMEDY: usize = 4;
const MOST_GIVEN_UP: usize = 30;
const MOST_CANDIDATES: usize = 300;
const SEEDS: usize = 6;

pub struct Chosen {
    pub rule: Rule,
    pub remedy: Remedy,
    pub has_writes: bool,
    pub given_up: Vec<Example>,
    pub shortened: Vec<Example>,
    /// Real changes whose response is logged.
    pub answered_changes: u64,
    /// The share of these requests' bytes that folding removes by itself.
    pub folded_share: f64,
}

struct Chooser<'s> {
    survey: &'s Survey,
    current: &'s AuditPolicy,
    judge: &'s mut Judge,
    groups: BTreeMap<&'s Caller, Membership<'s>>,
    bytes_by_verb: BTreeMap<(&'s Caller, &'s str), u64>,
    taken: BTreeSet<Kind>,
    remedy: Remedy,
    /// For this remedy.
    settings: AHashMap<Kind, Option<Setting>>,
}

pub fn choose(survey: &Survey, current: &AuditPolicy, judge: &mut Judge) -> Result<Vec<Chosen>> {
    let mut groups: BTreeMap<&Caller, Membership> = BTreeMap::new();
    let mut bytes_by_verb = BTreeMap::new();
    for (kind, stream) in &survey.streams {
        let Some(sure) = &stream.sure_groups else { continue };
        let always = || sure.iter().map(String::as_str).collect();
        let known =
            groups.entry(&kind.caller).or_insert_with(|| Membership { always: always(), ever: always() });
        known.always.retain(|group| sure.contains(*group));
        known.ever.extend(stream.groups.iter().map(String::as_str));
        *bytes_by_verb.entry((&kind.caller, &*kind.verb)).or_default() += stream.bytes.written;
    }
    let (taken, settings) = Default::default();
    let mut chooser =
        Chooser { survey, current, judge, groups, bytes_by_verb, taken, remedy: Remedy::Omit, settings };
    let mut chosen = Vec::new();
    for remedy in Remedy::ALL {
        (chooser.remedy, chooser.settings) = (remedy, AHashMap::new());
        for _ in 0..MOST_RULES_OF_A_REMEDY {
            let Some(rule) = chooser.next_rule()? else { break };
            chosen.push(rule);
        }
    }
    Ok(chosen)
}

impl<'s> Chooser<'s> {
    fn next_rule(&mut self) -> Result<Option<Chosen>> {
        let mut candidates = Vec::new();
        for (kind, stream) in &self.survey.streams {
            if !self.taken.contains(kind)
                && self.worth(stream) >= LEAST_WORTH_OF_A_KIND
                && let Some(setting) = self.setting(kind)?
            {
                candidates.push((kind, stream, setting));
            }
        }
        candidates.sort_by(|a, b| self.worth(b.1).total_cmp(&self.worth(a.1)));
        candidates.truncate(MOST_CANDIDATES);
        let mut best: Option<(f64, Draft, &Setting)> = None;
        for seed in candidates.iter().take(SEEDS) {
            let mut draft = Draft::default();
            for (kind, stream, _) in [seed].into_iter().chain(&candidates).filter(|other| other.2 == seed.2) {
                draft = self.grown(&draft, kind, stream, &seed.2)?.unwrap_or(draft);
            }
            let worth = self.members(&draft).map(|(_, stream)| self.worth(stream)).sum();
            if worth >= LEAST_WORTH_OF_A_RULE && best.as_ref().is_none_or(|best| worth > best.0) {
                best = Some((worth, draft, &seed.2));
            }
        }
        Ok(best.map(|(_, draft, setting)| self.take(&draft, setting)))
    }

    fn take(&mut self, draft: &Draft, setting: &Setting) -> Chosen {
        let members: Vec<(&Kind, &Stream)> = self.members(draft).collect();
        self.taken.extend(members.iter().map(|(kind, _)| (*kind).clone()));
        let sum =
            |part: fn(&Stream) -> u64| members.iter().map(|(_, stream)| part(stream)).sum::<u64>() as f64;
        Chosen {
            rule: Rule { selector: draft.selector(), setting: setting.clone() },
            remedy: self.remedy,
            has_writes: members.iter().any(|(kind, _)| !kind.is_read()),
            given_up: members.iter().flat_map(|(_, stream)| stream.given_up(self.remedy)).cloned().collect(),
            shortened: members
                .iter()
                .flat_map(|(_, it)| it.shortened(self.remedy))
                .take(MOST_GIVEN_UP)
                .cloned()
                .collect(),
            answered_changes: members.iter().map(|(_, stream)| stream.answered_changes).sum(),
            folded_share: 1.0 - sum(|it| it.bytes.folded) / sum(|it| it.bytes.written),
        }
    }

    /// The kinds in the log that the draft would decide.
    fn members(&self, draft: &Draft) -> impl Iterator<Item = (&'s Kind, &'s Stream)> {
        let streams = &self.survey.streams;
        draft
            .kinds()
            .filter(|kind| !self.taken.contains(kind))
            .filter_map(move |kind| streams.get_key_value(&kind))
    }

    fn worth(&self, stream: &Stream) -> f64 {
        let (saved, all) = (stream.saved[self.remedy as usize], self.survey.bytes);
        let folded = if self.remedy.blinds() { 0 } else { saved.folded };
        saved.written as f64 / all.written.max(1) as f64 + folded as f64 / all.folded.max(1) as f64
    }

    /// The draft with one more kind, if all that it then selects may have this setting.
    fn grown(
        &mut self,
        draft: &Draft<'s>,
        kind: &'s Kind,
        stream: &Stream,
        setting: &Setting,
    ) -> Result<Option<Draft<'s>>> {
        let (namespaces, names) = self.scope(Some(stream));
        let mut grown = draft.clone();
        grown.callers.insert(&kind.caller);
        grown.verbs.insert(&kind.verb);
        let has_other_names = *grown.targets.entry(&kind.target).or_insert(names.clone()) != names;
        let has_other_namespaces = !draft.callers.is_empty() && draft.namespaces != namespaces;
        grown.namespaces = namespaces;
        if has_other_names || has_other_namespaces || !grown.is_one_rule() {
            return Ok(None);
        }
        let is_new = |it: &Kind| {
            !(draft.callers.contains(&it.caller)
                && draft.verbs.contains(&*it.verb)
                && draft.targets.contains_key(&it.target))
        };
        for kind in grown.kinds().filter(is_new) {
            let (namespaces, names) = self.scope(self.survey.streams.get(&kind));
            let has_same_scope = namespaces == grown.namespaces && names == grown.targets[&kind.target];
            if !has_same_scope || self.setting(&kind)?.as_ref() != Some(setting) {
                return Ok(None);
            }
        }
        let given_up: usize = match self.remedy.blinds() {
            true => self.members(&grown).map(|(_, stream)| stream.given_up(self.remedy).len()).sum(),
            false => 0,
        };
        Ok((given_up <= MOST_GIVEN_UP).then_some(grown))
    }

    /// The namespaces and the names to which a rule for this stream is limited.
    fn scope(&self, stream: Option<&Stream>) -> (Vec<String>, Vec<String>) {
        let objects = stream.filter(|_| self.remedy.blinds()).map(|stream| &stream.objects);
        objects.map(|objects| (objects.namespaces.list(), objects.names())).unwrap_or_default()
    }

    /// What the remedy makes of a kind. Nothing if no rule with this remedy may select it.
    fn setting(&mut self, kind: &Kind) -> Result<Option<Setting>> {
        if let Some(known) = self.settings.get(kind) {
            return Ok(known.clone());
        }
        let stream = self.survey.streams.get(kind);
        let bytes = self.bytes_by_verb.get(&(&kind.caller, &*kind.verb)).copied().unwrap_or(0);
        let is_large = bytes as f64 >= LARGE_FLOOD * self.survey.bytes.written as f64;
        let is_allowed = kind.target != Target::Unnameable
            && stream.unwrap_or(&Stream::default()).allows(kind, self.remedy, is_large)
            && !self.judge.protects(kind.specimen().as_bytes())?;
        let (namespaces, names) = self.scope(stream);
        let mut requests = Selector { verbs: vec![kind.verb.clone()], namespaces, ..Selector::default() };
        requests.add_target(&kind.target, names);
        let groups = self.groups.get(&kind.caller).filter(|_| is_allowed);
        let current = groups.and_then(|groups| current::setting(self.current, kind, groups, &requests));
        let setting = current.filter(|it| it.level != Level::None).map(|it| self.remedy.applied_to(&it));
        self.settings.insert(kind.clone(), setting.clone());
        Ok(setting)
    }
}
