//! Measures the steps beyond the policy that was replayed, each on top of the last, and adds them to the report.
//!
//! Each step reads the log again, so for a large log they read only its start.

mod excerpt;
mod lambda;
mod machines;
mod trial;

use anyhow::Result;

pub use self::lambda::Buffer;
use self::trial::left_of;
use crate::amount::Amount;
use crate::audit_policy;
use crate::envelope::Platform;
use crate::event::Event;
use crate::input::Log;
use crate::policy_file::PolicyFile;
use crate::report::{Measured, Outflow, Report, Step};
use crate::suggest::suggest;
use crate::words::{counted, percent_of};

const NOTHING_TO_ADD: &str = "nothing: it finds no rule that saves more";
/// In percent of what is left.
const WORTH_A_MENTION: f64 = 5.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Extent {
    /// On at most the first 100,000 events or 256 MB
    Quick,
    /// On all of the log, which takes about ten times as long as a replay alone
    Whole,
    /// Not at all
    Off,
}

#[derive(clap::Args)]
pub struct Options {
    /// How the further steps are measured: suggested rules, compact records, an audit Policy, a fix
    #[arg(long, value_enum, default_value_t = Extent::Quick)]
    ladder: Extent,
    /// Show the saving of `auditfold lambda` behind this Firehose buffer [default on EKS: 3MB,300s]
    #[arg(long, value_name = "SIZE,TIME")]
    lambda_buffer: Option<Buffer>,
}

/// Enters what was measured on `log`, which may be an excerpt, as figures for the whole.
struct Climb<'c> {
    report: &'c mut Report,
    /// What the replayed policy leaves of an excerpt.
    left_of_excerpt: Option<Amount>,
    /// What the latest rung leaves of the log that was measured.
    left: Amount,
}

impl Climb<'_> {
    fn add(&mut self, step: Step, title: impl Into<String>, left: Amount, gives_up: impl Into<String>) {
        if step != Step::Lambda {
            self.left = left;
        }
        let whole = self.report.after();
        let scaled =
            |part: u64, whole: u64, of: u64| (part as f64 * whole as f64 / of.max(1) as f64).round() as u64;
        let left = self.left_of_excerpt.map_or(left, |of| Amount {
            events: scaled(left.events, whole.events, of.events),
            bytes: scaled(left.bytes, whole.bytes, of.bytes),
        });
        let measured = Measured { step, left, title: title.into(), gives_up: gives_up.into() };
        self.report.add_step(measured).is_estimate = self.left_of_excerpt.is_some();
    }
}

pub fn climb(
    report: &mut Report,
    log: &Log,
    policy: &PolicyFile,
    outflow: &Outflow,
    options: &Options,
) -> Result<()> {
    let is_eks = report.setting.source == Platform::Eks;
    let buffer = options.lambda_buffer.or(is_eks.then(Buffer::default));
    if options.ladder == Extent::Off && options.lambda_buffer.is_none() {
        return Ok(());
    }
    let policy = policy.without_dry_run();
    let excerpt =
        if options.ladder == Extent::Whole { None } else { excerpt::of(log, report.after().events)? };
    let left_of_excerpt = excerpt.as_ref().map(|log| left_of(log, &policy, trial::whole)).transpose()?;
    let log = excerpt.as_ref().unwrap_or(log);
    let mut climb = Climb { left: left_of_excerpt.unwrap_or(report.after()), report, left_of_excerpt };
    if let Some(buffer) = buffer {
        let left = lambda::left_of(log, &policy, buffer)?;
        climb.add(
            Step::Lambda,
            format!("Or fold in Lambda, {buffer}"),
            left,
            "the same, and a buffer's delay",
        );
    }
    if options.ladder != Extent::Off {
        climb.report.unknown_machines = machines::unknown(log, &policy, outflow)?;
        steps(&mut climb, log, policy)?;
    }
    Ok(())
}

fn steps(climb: &mut Climb, log: &Log, mut policy: PolicyFile) -> Result<()> {
    // It refuses a policy to which it cannot add rules, and that is no reason to withhold the report.
    if let Ok(suggestion) = suggest(log, &policy) {
        let has_gained = suggestion.after.bytes < climb.left.bytes;
        let gives_up = match (has_gained, percent_of(suggestion.bytes_on_offer(), suggestion.after.bytes)) {
            (true, ..WORTH_A_MENTION) => "the values that its new rules ignore".into(),
            (false, ..WORTH_A_MENTION) => NOTHING_TO_ADD.into(),
            (_, offer) => {
                let given_up = if has_gained { "some values" } else { "nothing" };
                format!("{given_up}; its risky rules would cut {offer:.0}% more")
            }
        };
        climb.add(Step::Suggest, "+ auditfold suggest", suggestion.after, gives_up);
        policy = PolicyFile::from_text(suggestion.policy());
    }
    if log.audit_events() == 0 {
        return Ok(());
    }
    policy = policy.with_compact();
    let left = left_of(log, &policy, trial::whole)?;
    let gives_up = match left.bytes < climb.left.bytes {
        true => "whole bodies, until auditfold expand restores them",
        false => "nothing: it saves no more here",
    };
    climb.add(Step::Compact, "+ compact = true", left, gives_up);
    let setting = &climb.report.setting;
    let mut stricter = None;
    if !setting.source.is_managed() && setting.audit_policy.is_none() {
        let (mut left, mut gives_up) = (climb.left, NOTHING_TO_ADD.into());
        if let Some(rung) = audit_policy::rung(log, &policy)? {
            // A lower level can take away the very bodies that let a rule fold.
            let tried = left_of(log, &policy, |line| rung.policy.write(line))?;
            if tried.bytes < left.bytes {
                (left, gives_up, stricter) = (tried, rung.gives_up, Some(rung.policy));
            }
        }
        climb.add(Step::AuditPolicy, "+ suggest --audit-policy", left, gives_up);
    }
    let callers = climb.report.causes_to_fix().count() as u64;
    if callers > 0 {
        let left = left_of(log, &policy, |line| match &stricter {
            _ if Event::parse(line).is_some_and(|event| climb.report.is_fixed_away(&event)) => None,
            Some(stricter) => stricter.write(line),
            None => trial::whole(line),
        })?;
        let title = format!("+ fix {}", counted(callers, "caller"));
        climb.add(Step::FixCallers, title, left, "nothing in the log");
    }
    Ok(())
}
