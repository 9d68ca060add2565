//! Suggests an audit Policy: the current one, with a few narrow rules in front.
//!
//! `survey` sorts the log's requests into kinds, `choice` picks rules for them, and a second pass measures the result.

mod choice;
mod current;
mod draft;
mod kind;
mod printing;
mod remedy;
mod stand_in;
mod stream;
mod survey;

use anyhow::{Result, anyhow};

use super::file::AuditPolicyFile;
use super::judge::{Fold, Judge};
use super::language::AuditPolicy;
use super::request::Request;
use crate::amount::Amount;
use crate::event::Event;
use crate::input::Log;
use crate::policy_file::PolicyFile;
use crate::words::counted;
use choice::Chosen;
use remedy::Remedy;
use survey::Survey;

/// The suggested Policy as a step of the report's ladder.
pub struct Rung {
    pub policy: AuditPolicy,
    /// A few words, with no text from the log.
    pub gives_up: String,
}

/// The YAML of the Policy. `folding` is the policy under which the log would then be folded.
pub fn suggest(log: &Log, folding: &PolicyFile, current: Option<&AuditPolicyFile>) -> Result<String> {
    let mut judge = Judge::new(folding)?;
    let policy = current.map(|file| &file.policy);
    let survey = Survey::of(log, policy, folding, &mut judge)?;
    match &survey.obstacle {
        Some(obstacle) => Err(anyhow!("{obstacle}")),
        None if !survey.has_events => Err(log.no_events()),
        None => Ok(Suggestion::of(log, folding, policy, &survey, judge)?.print(current, log.platform())),
    }
}

/// Reads the log once. Nothing if no rule is worth it, or no Policy can be drawn from the log.
pub fn rung(log: &Log, folding: &PolicyFile) -> Result<Option<Rung>> {
    let mut judge = Judge::new(folding)?;
    let survey = Survey::of(log, None, folding, &mut judge)?;
    if survey.obstacle.is_some() {
        return Ok(None);
    }
    let (policy, chosen) = survey.suggest(None, &mut judge)?;
    let has = |remedy| chosen.iter().any(|it| it.remedy == remedy);
    let mut gives_up = String::from(match () {
        () if has(Remedy::Omit) => "some floods, with any attack in them",
        () if has(Remedy::WritesAtMetadata) => "the content of some writes",
        () => "some responses and early stages",
    });
    let given_up: usize = chosen.iter().map(|it| it.given_up.len()).sum();
    if given_up > 0 {
        gives_up += &format!("; {} here", counted(given_up as u64, "odd event"));
    }
    Ok((!chosen.is_empty()).then_some(Rung { policy, gives_up }))
}

impl Survey {
    /// The whole Policy, and its new rules.
    fn suggest(
        &self,
        current: Option<&AuditPolicy>,
        judge: &mut Judge,
    ) -> Result<(AuditPolicy, Vec<Chosen>)> {
        let mut policy = current.cloned().unwrap_or_else(|| self.stand_in.policy());
        let chosen = choice::choose(self, &policy, judge)?;
        policy.rules.splice(..0, chosen.iter().map(|it| it.rule.clone()));
        Ok((policy, chosen))
    }
}

/// What one new rule removes from the log.
#[derive(Clone, Copy, Default)]
struct Saved {
    bytes: u64,
    has_stages: bool,
}

struct Suggestion {
    /// The chosen rules, then the current ones.
    policy: AuditPolicy,
    chosen: Vec<Chosen>,
    saved: Vec<Saved>,
    recorded: Amount,
    /// The bytes under the current Policy.
    before: u64,
    folded_before: Amount,
    written: Amount,
    folded: Amount,
}

impl Suggestion {
    fn of(
        log: &Log,
        folding: &PolicyFile,
        current: Option<&AuditPolicy>,
        survey: &Survey,
        mut judge: Judge,
    ) -> Result<Self> {
        let (policy, chosen) = survey.suggest(current, &mut judge)?;
        let mut suggestion = Self {
            policy,
            saved: vec![Saved::default(); chosen.len()],
            chosen,
            recorded: survey.recorded,
            before: survey.bytes.written,
            folded_before: judge.finish()?,
            written: Amount::default(),
            folded: Amount::default(),
        };
        if !suggestion.chosen.is_empty() {
            suggestion.measure(log, folding, current)?;
        }
        Ok(suggestion)
    }

    fn measure(&mut self, log: &Log, folding: &PolicyFile, current: Option<&AuditPolicy>) -> Result<()> {
        let mut fold = Fold::new(folding)?;
        log.for_each(|line| {
            let before = current.map_or(Some(line.bytes.into()), |policy| policy.write(line.bytes));
            let Some(before) = before else { return Ok(()) };
            let mut written = Some((&*before).into());
            if let Some(event) = Event::parse(&before)
                && let Some(index) = self.policy.rule_for(&Request::of(&event))
                && let Some(saved) = self.saved.get_mut(index)
            {
                written = self.policy.rules[index].setting.write(&before, &event);
                saved.bytes += before.len().saturating_sub(written.as_ref().map_or(0, |it| it.len())) as u64;
                saved.has_stages |= written.is_none();
            }
            let Some(written) = written else { return Ok(()) };
            self.written.add(Amount::of_line(&written));
            fold.handle(&written, None).map(drop)
        })?;
        self.folded = fold.finish()?;
        Ok(())
    }
}
