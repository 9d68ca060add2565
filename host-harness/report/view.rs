//! Puts a report into words and tables, once for both the terminal and the HTML.
//!
//! Every string from the log passes through `printable` here.

use super::figures::Report;
use super::findings::{Finding, Severity};
use super::tables::{self, Table};
use super::words::{caller, count, counted, dollars, duration, list, moment, percent, percent_of, size};
use crate::amount::Amount;
use crate::event::printable;

pub struct View {
    pub title: String,
    pub subtitle: String,
    pub headline: String,
    pub totals: Vec<Total>,
    pub projection: String,
    pub notes: Vec<String>,
    pub verdict: String,
    pub cards: Vec<Card>,
    /// How many more findings the JSON has.
    pub more_cards: usize,
    pub tables: Vec<Table>,
    pub next_steps: Vec<(&'static str, &'static str)>,
}

/// The log at one point on its way.
pub struct Total {
    pub label: &'static str,
    pub events: String,
    pub unit: &'static str,
    pub bytes: String,
    pub bytes_per_month: String,
    pub dollars_per_month: String,
    /// Of the log before the filter, in percent.
    pub share: f64,
}

pub struct Card {
    pub severity: &'static str,
    pub trend: &'static str,
    pub title: String,
    pub user: String,
    pub evidence: String,
    pub cost: String,
    pub fix: &'static str,
}

impl View {
    pub fn of(report: &Report, rows: usize) -> Self {
        let of = |severity| report.findings.iter().filter(move |finding| finding.severity == severity);
        // The busiest normal caller is the one that a reader would take for a flood. The others are in a table.
        let mut told: Vec<&Finding> =
            of(Severity::Flood).chain(of(Severity::Normal).take(1)).chain(of(Severity::Minor)).collect();
        let more_cards = told.drain(told.len().min(2 * rows)..).count();
        Self {
            title: list(&report.files),
            subtitle: subtitle(report),
            headline: headline(report),
            totals: totals(report),
            projection: projection(report),
            notes: notes(report),
            verdict: verdict(report),
            cards: told.into_iter().map(card).collect(),
            more_cards,
            tables: tables::of(report, rows),
            next_steps: next_steps(report),
        }
    }
}

fn after(report: &Report) -> Amount {
    report.dry_run.unwrap_or(Amount { events: report.records_out, bytes: report.bytes_out })
}

fn subtitle(report: &Report) -> String {
    let policy = report.setting.policy.as_ref().map_or("the default policy".into(), |name| printable(name));
    let host = if report.setting.host == "component" { "" } else { ", in the Fluent Bit module" };
    match &report.period {
        Some(period) => {
            format!("{} from {} UTC, under {policy}{host}", duration(period.seconds), moment(&period.first))
        }
        None => format!("Under {policy}{host}"),
    }
}

fn headline(report: &Report) -> String {
    if report.saving_percent <= 0.0 {
        return "Folding saves nothing on this log".into();
    }
    let ratio = report.bytes_in as f64 / after(report).bytes.max(1) as f64;
    let saving =
        format!("Folding saves {} of the bytes ({ratio:.1}× smaller)", percent(report.saving_percent));
    match report.cost.dollars_per_month_before.zip(report.cost.dollars_per_month_after) {
        Some((before, after)) => format!("{saving}, about {} a month", dollars(Some(before - after))),
        None => saving,
    }
}

fn totals(report: &Report) -> Vec<Total> {
    let cost = &report.cost;
    let total = |label, unit, amount: Amount, bytes_per_month: Option<u64>, dollars_per_month| Total {
        label,
        events: count(amount.events),
        unit,
        bytes: size(amount.bytes),
        bytes_per_month: bytes_per_month.map_or("-".into(), size),
        dollars_per_month: dollars(dollars_per_month),
        share: percent_of(amount.bytes, report.bytes_in).min(100.0),
    };
    let before = Amount { events: report.events_in, bytes: report.bytes_in };
    vec![
        total("Before", "events", before, cost.bytes_per_month_before, cost.dollars_per_month_before),
        total("After", "records", after(report), cost.bytes_per_month_after, cost.dollars_per_month_after),
    ]
}

fn projection(report: &Report) -> String {
    let Some(period) = report.period.as_ref().filter(|_| report.cost.dollars_per_month_before.is_some())
    else {
        return "The log has no times, or spans under a second, so it cannot be projected to a month.".into();
    };
    let prices = &report.setting.prices;
    let price = |dollars: f64| {
        if (dollars * 100.0).fract() < 1e-9 { format!("${dollars:.2}") } else { format!("${dollars}") }
    };
    let mut parts = vec![format!("{} a GB to ingest", price(prices.ingest_per_gb))];
    if prices.storage_per_gb_month * prices.retention_months > 0.0 {
        let months = if prices.retention_months == 1.0 {
            "a month".into()
        } else {
            format!("{} months", prices.retention_months)
        };
        parts.push(format!("{} a GB-month to store for {months}", price(prices.storage_per_gb_month)));
    }
    if prices.siem_per_gb > 0.0 {
        parts.push(format!("{} a GB for the SIEM", price(prices.siem_per_gb)));
    }
    let gaps = if period.gaps == 0 {
        String::new()
    } else {
        format!(" ({} left out)", counted(period.gaps as u64, "gap"))
    };
    let caveat = if period.seconds < 3600.0 { " So short a sample is only a rough guide." } else { "" };
    format!(
        "The month is projected from {} of log{gaps}, at {}.{caveat}",
        duration(period.seconds),
        list(&parts)
    )
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if report.setting.is_sample {
        notes.push(
            "The sample is a real API server under a scripted mix of clients, not a production cluster."
                .into(),
        );
    }
    if report.baseline.as_ref().is_some_and(|baseline| baseline.changes.is_empty()) {
        notes.push("No caller does anything of size that is new, or has doubled, since the baseline.".into());
    }
    if report.dry_run.is_some() {
        notes.push(
            "The policy is a dry run: everything passed, and \"after\" is what would have been left.".into(),
        );
    }
    if let Some(Amount { events, bytes }) = report.unfolded {
        let (events, bytes) = (count(events), size(bytes));
        notes.push(format!("This log is already folded. The findings and top lists show the {events} events ({bytes}) behind it."));
    }
    if report.unreadable.lines > 0 {
        let places = &report.unreadable.places[..report.unreadable.places.len().min(3)];
        let more = if report.unreadable.lines > places.len() as u64 { " and so on" } else { "" };
        notes.push(format!(
            "{} passed untouched: {}{more}.",
            counted(report.unreadable.lines, "unreadable line"),
            places.join(", ")
        ));
    }
    if !report.files_without_events.is_empty() {
        notes.push(format!("No audit events in {}.", list(&report.files_without_events)));
    }
    if report.tables.tables_are_approximate {
        notes.push("There were too many distinct names to hold, so small rows may be undercounted.".into());
    }
    if report.tables.callers.iter().any(|row| row.key.user.starts_with("eks:")) {
        notes.push(
            "EKS writes its audit log straight to CloudWatch, so no filter can cut that ingest. Fix floods at their \
             source; the saving applies to a copy that goes on to a SIEM."
                .into(),
        );
    }
    notes
}

fn verdict(report: &Report) -> String {
    let number =
        |severity| report.findings.iter().filter(|finding| finding.severity == severity).count() as u64;
    let floods = report.findings.iter().filter(|finding| finding.severity == Severity::Flood);
    let mut flooders: Vec<&str> = floods.map(|finding| finding.user.as_str()).collect();
    flooders.sort_unstable();
    flooders.dedup();
    let floods = match flooders.len() as u64 {
        _ if report.tables.callers.is_empty() => return String::new(),
        0 => "no flood".into(),
        callers => format!("floods from {}", counted(callers, "caller")),
    };
    match number(Severity::Minor) {
        0 => floods,
        minor => format!("{floods}, {}", counted(minor, "minor loop")),
    }
}

fn card(finding: &Finding) -> Card {
    let part = &finding.part;
    let monthly = part.dollars_per_month.map(|amount| format!(", {} a month", dollars(Some(amount))));
    let folded = match finding.percent_of_events_folded {
        0.0 => "none".into(),
        share => percent(share),
    };
    Card {
        severity: match finding.severity {
            Severity::Flood => "flood",
            Severity::Minor => "minor",
            Severity::Normal => "normal",
        },
        trend: finding.trend_word(),
        title: finding.title.clone(),
        user: printable(caller(&finding.user)),
        evidence: printable(&finding.evidence),
        cost: format!(
            "{}, {} of the log{}. The policy folds {folded} of these events.",
            size(part.bytes),
            percent(part.percent_of_bytes),
            monthly.unwrap_or_default()
        ),
        fix: finding.fix,
    }
}

fn next_steps(report: &Report) -> Vec<(&'static str, &'static str)> {
    if !report.setting.is_sample {
        return Vec::new();
    }
    vec![
        ("auditfold replay FILE --html report.html", "your own log or export, with charts"),
        ("auditfold suggest FILE", "a policy for what still passes"),
        ("auditfold init --help", "the filter in Fluent Bit or Vector"),
    ]
}
