//! The report's first lines: who causes the bill, whether that is normal, and the one thing to do.

use std::cmp::Reverse;

use super::figures::Report;
use super::findings::{Cause, Kind, Severity};
use super::ladder::Step;
use super::provider::Provider;
use super::scale::Part;
use super::words::{caller, counted, dollars, percent, percent_of, short_name, size};
use crate::event::printable;

const MOST_FLOODS: usize = 4;
const MOST_OTHERS: usize = 3;
/// A smaller saving, in percent, is not worth a deployment or a new policy.
const WORTHWHILE: f64 = 20.0;

pub struct Answer {
    pub verdict: String,
    pub lines: Vec<Line>,
    pub action: String,
    /// On a managed control plane: a label and a sentence for each of the two bills.
    pub sums: Vec<(&'static str, String)>,
}

/// One cause.
pub struct Line {
    pub severity: &'static str,
    pub trend: &'static str,
    pub who: String,
    pub share: String,
    pub dollars: String,
    pub what: String,
    /// Empty unless there is something to fix.
    pub fix: String,
}

impl Answer {
    pub fn of(report: &Report) -> Self {
        let floods: Vec<&Cause> = report.causes.iter().filter(|it| it.severity == Severity::Flood).collect();
        // On GKE the largest flood may be free.
        let costliest = floods.iter().min_by_key(|flood| Reverse(flood.part.weight.billed_bytes()));
        Self {
            verdict: verdict(report, &floods),
            lines: lines(report, &floods),
            action: costliest.map_or_else(|| action_without_a_flood(report), |flood| action(report, flood)),
            sums: sums(report),
        }
    }
}

fn verdict(report: &Report, floods: &[&Cause]) -> String {
    let share = |causes: &mut dyn Iterator<Item = &Cause>| {
        causes.map(|cause| cause.part.percent_of_bytes).sum::<f64>().min(100.0)
    };
    let log = match report.cost.dollars_per_month_before {
        // The shares are of the events behind the counts.
        Some(cost) if report.unfolded.is_some() => {
            format!("the events behind a folded log that costs {} a month", dollars(Some(cost)))
        }
        Some(cost) => format!("a log that costs {} a month", dollars(Some(cost))),
        None => format!("a log of {}", size(report.bytes_in)),
    };
    if !floods.is_empty() {
        let verb = if floods.len() == 1 { "makes" } else { "make" };
        let (number, share) = (counted(floods.len() as u64, "flood"), share(&mut floods.iter().copied()));
        return format!("{number} {verb} {} of {log}.", percent(share));
    }
    if let (Some(top), []) = (report.tables.messages.first(), &report.tables.callers[..]) {
        return format!("One message makes {} of {log}.", percent(top.part.percent_of_bytes));
    }
    let is_lock = |cause: &&Cause| {
        matches!(report.findings[cause.findings[0]].kind, Kind::LeaderElection | Kind::NodeHeartbeats)
    };
    match share(&mut report.causes.iter().filter(is_lock)) {
        ..WORTHWHILE => format!("No flood in {log}."),
        share => format!("No flood. Normal locks and heartbeats make {} of {log}.", percent(share)),
    }
}

fn line(severity: &'static str, who: &str, what: &str, part: &Part) -> Line {
    Line {
        severity,
        trend: "",
        who: printable(caller(who)),
        share: percent(part.percent_of_bytes),
        dollars: dollars(part.dollars_per_month),
        what: what.into(),
        fix: String::new(),
    }
}

fn lines(report: &Report, floods: &[&Cause]) -> Vec<Line> {
    let of_cause = |cause: &Cause| Line {
        trend: report.findings[cause.findings[0]].trend_word(),
        fix: if cause.severity == Severity::Normal { String::new() } else { printable(&cause.action) },
        ..line(cause.severity.word(), &cause.user, &cause.title, &cause.part)
    };
    let with = |severity| report.causes.iter().filter(move |cause| cause.severity == severity);
    if !floods.is_empty() {
        // The busiest normal caller is the one that a reader would take for another flood.
        let shown = floods.iter().copied().take(MOST_FLOODS).chain(with(Severity::Normal).take(1));
        return shown.map(of_cause).collect();
    }
    if report.tables.callers.is_empty() {
        let messages = report.tables.messages.iter().take(MOST_OTHERS);
        return messages.map(|row| line("message", &row.key.message, "", &row.part)).collect();
    }
    let is_explained = |user: &str, bytes: u64| {
        let is_its = |cause: &&Cause| {
            cause.user == user || cause.user.strip_suffix('*').is_some_and(|it| user.starts_with(it))
        };
        report.causes.iter().filter(is_its).any(|cause| cause.part.bytes >= bytes / 2)
    };
    let callers = report.tables.callers.iter().take(MOST_OTHERS);
    let ordinary = callers.filter(|row| !is_explained(&row.key.user, row.part.bytes));
    let mut lines: Vec<(u64, Line)> = ordinary
        .map(|row| {
            let what = format!("Its largest: {}", row.key.top_request.as_deref().unwrap_or("unknown"));
            (row.part.bytes, line("normal", &row.key.user, &printable(&what), &row.part))
        })
        .chain(with(Severity::Normal).take(MOST_OTHERS).map(|cause| (cause.part.bytes, of_cause(cause))))
        .collect();
    lines.sort_by_key(|(bytes, _)| Reverse(*bytes));
    let largest = lines.into_iter().take(MOST_OTHERS).map(|(_, line)| line);
    largest.chain(with(Severity::Minor).take(1).map(of_cause)).collect()
}

/// Dollars where there are any to save.
fn gain(dollars_per_month: Option<f64>, share: f64) -> String {
    match dollars_per_month.filter(|dollars| *dollars >= 0.01) {
        Some(amount) => format!("{} a month", dollars(Some(amount))),
        None => format!("{} of the bytes", percent(share)),
    }
}

fn action(report: &Report, flood: &Cause) -> String {
    let user = flood.trigger.as_ref().map_or(&flood.user, |trigger| &trigger.user);
    let verb = if flood.is_fixable(&report.findings) { "fix" } else { "look into" };
    let is_billed = report.unfolded.is_none() || report.setting.source.is_managed();
    let gain = gain(flood.part.dollars_per_month.filter(|_| is_billed), flood.part.percent_of_bytes);
    format!("{verb} {}, which saves up to {gain}.", printable(short_name(caller(user))))
}

fn action_without_a_flood(report: &Report) -> String {
    let rung = |step| report.ladder.iter().find(|rung| rung.step == step);
    let saving = |bytes| 100.0 - percent_of(bytes, report.bytes_in);
    if report.saving_percent >= WORTHWHILE {
        let gain = gain(rung(Step::Fold).and_then(|it| it.dollars_saved_per_month), report.saving_percent);
        return format!("{}, which saves {gain}.", Provider::of(report.setting.source).way_to_fold);
    }
    match (report.unknown_machines.first(), rung(Step::Suggest)) {
        (Some(machine), _) => format!("if it is a program, add {} to `machines`.", printable(&machine.user)),
        (_, Some(suggested)) if saving(suggested.bytes) >= WORTHWHILE => {
            format!("run `auditfold suggest`, whose policy saves {}.", percent(saving(suggested.bytes)))
        }
        _ if report.unfolded.is_some() => "nothing. This log is already folded.".into(),
        _ => "nothing. Little in this log can fold.".into(),
    }
}

fn sums(report: &Report) -> Vec<(&'static str, String)> {
    let Some(savings) = &report.savings else { return Vec::new() };
    let provider = Provider::of(report.setting.source);
    let a_month = |bytes_per_month: Option<u64>, bytes| {
        bytes_per_month.map_or(size(bytes), |bytes| format!("{} a month", size(bytes)))
    };
    let (source, downstream) = (&savings.at_source, &savings.downstream);
    let fix = match source.bytes {
        0 => "This log has no loop to fix.".into(),
        bytes => {
            let amount = source.dollars_per_month.map(|amount| format!(", or {}", dollars(Some(amount))));
            let volume = a_month(source.bytes_per_month, bytes);
            format!("Only a fix of the callers can, by up to {volume}{}.", amount.unwrap_or_default())
        }
    };
    let price = match downstream.dollars_per_month {
        Some(amount) if report.setting.prices.siem_per_gb > 0.0 => format!(", or {}", dollars(Some(amount))),
        _ => " (--siem-price gives dollars)".into(),
    };
    let volume = a_month(downstream.bytes_per_month, downstream.bytes);
    let at_source =
        format!("Folding cannot cut the bill of {}. {fix} {}", provider.store, provider.own_means);
    let downstream = match downstream.bytes {
        0 => "Folding would not shrink a copy for a SIEM.".into(),
        _ => format!("Folding cuts a copy for a SIEM by {volume}{price}."),
    };
    vec![("At the source", at_source.trim_end().into()), ("Downstream", downstream)]
}
