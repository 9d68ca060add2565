//! Reads a log once, and sorts its requests into kinds.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;

use super::kind::Kind;
use super::stand_in::StandIn;
use super::stream::{Bytes, Stream};
use crate::amount::Amount;
use crate::audit_policy::judge::{Fold, Judge};
use crate::audit_policy::language::{AuditPolicy, Level, Setting};
use crate::audit_policy::request::Request;
use crate::event::Event;
use crate::filter::Action;
use crate::input::Log;
use crate::policy_file::PolicyFile;

const MOST_KINDS: usize = 100_000;
const MOST_HABITS: usize = 100_000;

#[derive(Default)]
pub struct Survey {
    pub streams: BTreeMap<Kind, Stream>,
    pub stand_in: StandIn,
    pub recorded: Amount,
    /// Under the current Policy.
    pub bytes: Bytes,
    pub has_events: bool,
    /// Why no Policy can be drawn from this log, and where that showed.
    pub obstacle: Option<String>,
}

impl Survey {
    pub fn of(
        log: &Log,
        current: Option<&AuditPolicy>,
        folding: &PolicyFile,
        judge: &mut Judge,
    ) -> Result<Self> {
        let mut lowered = [(Level::Metadata, Fold::new(folding)?), (Level::Request, Fold::new(folding)?)];
        let (mut survey, mut room) = (Self::default(), MOST_HABITS);
        log.for_each(|line| {
            survey.recorded.add(Amount::of_line(line.bytes));
            let written = current.map_or(Some(line.bytes.into()), |policy| policy.write(line.bytes));
            survey.has_events |= written.is_none();
            let Some(written) = written.filter(|_| survey.obstacle.is_none()) else { return Ok(()) };
            let event = Event::parse(&written);
            let judgement = judge.judge(&written, event.as_ref())?;
            survey.bytes.add(written.len(), &judgement);
            let Some(event) = event else { return Ok(()) };
            survey.has_events = true;
            let request = Request::of(&event);
            let kind = Kind::of(&request);
            survey.stand_in.add(&event, &request, &kind);
            let stream = survey.streams.entry(kind).or_default();
            stream.add(&written, &event, &request, &judgement, &mut room);
            for (level, fold) in &mut lowered {
                let setting = Setting { level: *level, ..Setting::default() };
                if (*level == Level::Metadata || event.is_write())
                    && let Some(Cow::Owned(shorter)) = setting.write(&written, &event)
                    && let Some(verdict) = fold.handle(&shorter, Some(&event))?
                    && verdict.action == Action::Passed
                    && judgement.is_repeat
                {
                    stream.unfolded_at[*level as usize] += shorter.len() as u64;
                }
            }
            let obstacle = if event.folded.is_some() {
                Some("this log is folded; an audit Policy can only be drawn from a raw one")
            } else if survey.streams.len() > MOST_KINDS {
                Some("the log has over 100,000 combinations of caller, verb and resource; use a shorter one")
            } else {
                None
            };
            survey.obstacle = obstacle.map(|cause| format!("{}: {cause}", log.locate(line.place)));
            Ok(())
        })?;
        Ok(survey)
    }
}
