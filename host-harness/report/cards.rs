//! One card for each cause: its evidence, its cost and its fix.

use super::figures::Report;
use super::findings::{Cause, Finding, Severity};
use super::words::{caller, dollars, percent, size};
use crate::event::printable;

/// The JSON has them all.
const MOST_OTHER_LOOPS: usize = 3;

pub struct Card {
    pub severity: &'static str,
    pub trend: &'static str,
    pub title: String,
    pub user: String,
    /// Each with its label.
    pub facts: Vec<(&'static str, String)>,
}

pub fn of(report: &Report) -> Vec<Card> {
    let with = |severity| report.causes.iter().filter(move |cause| cause.severity == severity);
    // The other normal callers are in a table.
    let told = with(Severity::Flood).chain(with(Severity::Normal).take(1)).chain(with(Severity::Minor));
    told.map(|cause| card(cause, &report.findings)).collect()
}

fn card(cause: &Cause, findings: &[Finding]) -> Card {
    let main = &findings[cause.findings[0]];
    let others = cause.findings[1..].iter().map(|&index| &findings[index]).filter(|it| it.user == cause.user);
    let mut facts = vec![("What", main.evidence.clone())];
    facts.extend(
        others.take(MOST_OTHER_LOOPS).map(|other| ("Also", format!("{}: {}", other.title, other.evidence))),
    );
    let fix = match &cause.trigger {
        Some(trigger) => {
            let first = &findings[trigger.finding];
            facts.push(("Trigger", format!("{} {}", trigger.evidence, first.evidence)));
            format!("{} {}", cause.action, first.fix)
        }
        None => main.fix.clone(),
    };
    facts.extend([("Cost", cost(cause, findings)), ("Fix", fix)]);
    Card {
        severity: cause.severity.word(),
        trend: main.trend_word(),
        title: cause.title.clone(),
        user: printable(caller(&cause.user)),
        facts: facts.into_iter().map(|(label, text)| (label, printable(&text))).collect(),
    }
}

fn cost(cause: &Cause, findings: &[Finding]) -> String {
    let part = &cause.part;
    let monthly = part.dollars_per_month.map(|amount| format!(", {} a month", dollars(Some(amount))));
    let folded = match findings[cause.findings[0]].percent_of_events_folded {
        0.0 => "none".into(),
        share => percent(share),
    };
    format!(
        "{}, {} of the log{}. The policy folds {folded} of this loop's events.",
        size(part.bytes),
        percent(part.percent_of_bytes),
        monthly.unwrap_or_default()
    )
}
