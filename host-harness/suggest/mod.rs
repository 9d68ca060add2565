//! Suggests a policy for a log.
//!
//! `survey` finds the streams that the starting policy lets through in bulk. `observation` follows their
//! fields, and `noise` judges each. `draft` writes rules from that, `trial` replays them through the component
//! while `lost_change` watches, and `choice` keeps the most careful rule that does the job.

mod choice;
mod draft;
mod field_role;
mod lost_change;
mod noise;
mod observation;
mod printing;
mod rule;
mod shape;
mod starting_policy;
mod stream;
mod survey;
mod trial;

use anyhow::Result;

use self::choice::Proposal;
use self::draft::{Draft, Evidence};
use self::observation::Observation;
use self::printing::Suggestion;
use self::starting_policy::StartingPolicy;
use self::stream::{Classifier, Stream};
use self::survey::Survey;
use self::trial::{RuleSet, trial};
use crate::event::Event;
use crate::event::fields::fields;
use crate::filter::Component;
use crate::input::Log;
use crate::policy_file::PolicyFile;

/// How many fields are followed, over all objects and streams.
const SLOTS: usize = 1_000_000;
/// Tried where each object's loop is too slow for the policy's own window.
const LONG_WINDOW: &str = "30m";

pub fn suggest(log: &Log, policy: &PolicyFile) -> Result<Suggestion> {
    let mut base = StartingPolicy::new(policy)?;
    let survey = survey::survey(log, &base.for_replay(""))?;
    let mut after = survey.output;
    if let Some(with_preset) = base.with_log_lines().filter(|_| survey.has_other_lines) {
        let output = survey::output(log, &with_preset.for_replay(""))?;
        if output.bytes * 100 <= after.bytes * 99 {
            (base, after) = (with_preset, output);
        }
    }
    if log.audit_events() == 0 && after.events == survey.input.events {
        return Err(log.no_events());
    }

    let mut proposals = Vec::new();
    if !survey.streams.is_empty() {
        let drafts = learn(log, &mut base, &survey)?;
        let (safe, risky) = try_drafts(log, &base, &survey.streams, &drafts)?;
        proposals = choice::merged([confirm(log, &base, &survey.streams, &safe)?, risky].concat());
        proposals = choice::without_small_savings(proposals, after);
    }
    let in_use = printing::in_order(&proposals).into_iter().filter(|proposal| proposal.is_safe());
    let rules: String = in_use.map(|proposal| proposal.draft.rule.toml()).collect();
    if !rules.is_empty() {
        after = survey::output(log, &base.for_replay(&rules))?;
    }
    Ok(Suggestion { base, proposals, input: survey.input, before: survey.output, after })
}

/// The drafts for each stream.
fn learn(log: &Log, base: &mut StartingPolicy, survey: &Survey) -> Result<Vec<Vec<Draft>>> {
    let Survey { streams, span, .. } = survey;
    let mut classifier = Classifier::new(streams, Component::new(&base.for_replay(""))?);
    let slots = SLOTS / streams.len().max(4);
    let new = |_| Evidence { by_name: Observation::new(slots), by_outline: Observation::new(slots / 8) };
    let mut evidence: Vec<Evidence> = streams.iter().map(new).collect();
    log.for_each(|line| {
        let Some(event) = Event::parse(line.bytes) else { return Ok(()) };
        let Some(number) = classifier.number(&event, line.bytes)? else { return Ok(()) };
        let (name, fields) = (&*event.object_ref.name, fields(line.bytes));
        evidence[number].by_name.observe(&event, name, &fields);
        let outline = shape::masked(name);
        if outline != name {
            evidence[number].by_outline.observe(&event, &outline, &fields);
        }
        Ok(())
    })?;

    let named = |(stream, evidence)| {
        let mut drafts = draft::drafts(stream, evidence, *span);
        let name = base.new_name(stream);
        drafts.iter_mut().for_each(|draft| draft.rule.name.clone_from(&name));
        // A log can hold what no policy may say, such as an unknown verb.
        drafts.retain(|draft| Component::check(&PolicyFile::from_text(draft.rule.toml())).is_ok());
        drafts
    };
    Ok(streams.iter().zip(&evidence).map(named).collect())
}

/// Returns each stream's safe rule, and the rules to print commented out.
fn try_drafts(
    log: &Log,
    base: &StartingPolicy,
    streams: &[Stream],
    drafts: &[Vec<Draft>],
) -> Result<(Vec<Option<Proposal>>, Vec<Proposal>)> {
    // The last set is empty, and measures the starting policy.
    let rounds = drafts.iter().map(Vec::len).max().unwrap_or(0);
    let set = |round: usize| drafts.iter().map(|drafts| drafts.get(round).cloned()).collect();
    let measures = trial(log, base, streams, &(0..=rounds).map(set).collect::<Vec<RuleSet>>())?;

    let (mut all_safe, mut all_risky) = (Vec::new(), Vec::new());
    for (number, drafts) in drafts.iter().enumerate() {
        let before = measures[rounds][number].output;
        let tried = drafts
            .iter()
            .zip(&measures)
            .map(|(draft, set)| Proposal::new(draft.clone(), before, &set[number]));
        let (safe, mut risky) = choice::choose(tried.collect());
        if let (Some(_), Some(risky)) = (&safe, &mut risky) {
            risky.draft.rule.name.push_str("-wider");
        }
        all_safe.push(safe);
        all_risky.extend(risky);
    }
    Ok((all_safe, all_risky))
}

/// Measures the chosen rules again, now side by side, because a cycle folds only if all its writers have
/// rules. A rule that folds poorly is tried with a longer window too.
fn confirm(
    log: &Log,
    base: &StartingPolicy,
    streams: &[Stream],
    chosen: &[Option<Proposal>],
) -> Result<Vec<Proposal>> {
    let set = |window| {
        let draft = |proposal: &Proposal| {
            let mut draft = proposal.draft.clone();
            draft.rule.window = if proposal.folds_well() { None } else { window };
            draft
        };
        chosen.iter().map(|proposal| proposal.as_ref().map(draft)).collect::<RuleSet>()
    };
    if chosen.iter().all(Option::is_none) {
        return Ok(Vec::new());
    }
    let sets = [set(None), set(Some(LONG_WINDOW))];
    let measures = trial(log, base, streams, &sets)?;
    let confirmed = chosen.iter().enumerate().filter_map(|(number, proposal)| {
        let before = proposal.as_ref()?.before;
        let measured =
            |set: usize| Some(Proposal::new(sets[set][number].clone()?, before, &measures[set][number]));
        choice::choose_window(measured(0)?, measured(1)?)
    });
    Ok(confirmed.collect())
}
