//! The report's tables, as text.

use super::figures::Report;
use super::findings::{Kind, Severity};
use super::outflow::Reason;
use super::scale::Part;
use super::words::{caller, count, dollars, duration, percent, percent_of, request, size};
use crate::event::printable;

pub struct Table {
    pub title: String,
    /// The first columns hold names, and the rest figures.
    pub names: &'static [&'static str],
    pub figures: Vec<&'static str>,
    pub rows: Vec<Row>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Belongs beside the findings.
    Finding,
    /// In the terminal by default, where the others need `--details`.
    Main,
    Detail,
}

#[derive(Default)]
pub struct Row {
    pub names: Vec<String>,
    pub figures: Vec<String>,
    /// The length of the row's bar, in percent of the table's longest.
    pub bar: f64,
    /// Shown only where there is room.
    pub detail: String,
}

const PART: [&str; 4] = ["Events", "Bytes", "Share", "A month"];

fn row(names: &[&str], figures: Vec<String>, bytes: u64) -> Row {
    Row {
        names: names.iter().map(|name| printable(name)).collect(),
        figures,
        bar: bytes as f64,
        ..Row::default()
    }
}

fn part_row(names: &[&str], part: &Part) -> Row {
    let figures = [
        count(part.events),
        size(part.bytes),
        percent(part.percent_of_bytes),
        dollars(part.dollars_per_month),
    ];
    row(names, figures.into(), part.bytes)
}

fn table(
    title: &str,
    names: &'static [&str],
    figures: &[&'static str],
    rows: impl Iterator<Item = Row>,
) -> Table {
    Table { title: title.into(), names, figures: figures.into(), rows: rows.collect(), role: Role::Detail }
}

/// The tables that have rows, each with at most `most` of them.
pub fn of(report: &Report, most: usize) -> Vec<Table> {
    let top = &report.tables;
    let requests =
        top.requests.iter().map(|it| part_row(&[&request(&it.key.verb, &it.key.resource)], &it.part));
    let object = |resource: &str, name: &str| {
        if name.starts_with('/') { name.into() } else { format!("{resource} {name}") }
    };
    let objects = top.objects.iter().map(|it| part_row(&[&object(&it.key.resource, &it.key.name)], &it.part));
    let user_agents = top.user_agents.iter().map(|it| part_row(&[&it.key.user_agent], &it.part));
    let messages = top.messages.iter().map(|it| part_row(&[&it.key.message], &it.part));
    let has_log_lines =
        top.messages.iter().map(|it| it.part.events as f64).sum::<f64>() > report.unreadable.lines as f64;
    let mut tables = vec![
        Table { role: Role::Main, ..callers(report, most) },
        table("Top requests", &["Verb and resource"], &PART, requests),
        table("Top objects and URIs", &["Object or URI"], &PART, objects),
        table("Top user agents", &["User agent"], &PART, user_agents),
        table("Top log lines", &["Message"], &PART, messages.filter(|_| has_log_lines)),
        rules(report),
        reasons(report),
        passing(report),
    ];
    tables.splice(..0, changes(report));
    tables.push(normal(report));
    tables.retain(|table| !table.rows.is_empty());
    for Table { rows, .. } in &mut tables {
        rows.truncate(most);
        let longest = rows.iter().map(|row| row.bar).fold(1.0, f64::max);
        rows.iter_mut().for_each(|row| row.bar *= 100.0 / longest);
    }
    tables
}

fn changes(report: &Report) -> Option<Table> {
    let baseline = report.baseline.as_ref()?;
    let length = baseline
        .period
        .as_ref()
        .map(|period| format!(" of {}", duration(period.seconds)))
        .unwrap_or_default();
    let title =
        format!("New or grown since the baseline{length} (the log is at {:.1}× its rate)", baseline.growth);
    let rows = baseline.changes.iter().map(|change| {
        let growth = change.growth.map_or("new".into(), |growth| format!("{growth:.1}×"));
        let figures = vec![growth, count(change.part.events), dollars(change.part.dollars_per_month)];
        let requests = match &change.requests[..] {
            [largest, others @ ..] if !others.is_empty() => format!("{largest} +{}", others.len()),
            only => only.concat(),
        };
        row(&[caller(&change.user), &requests], figures, change.part.bytes)
    });
    Some(Table {
        role: Role::Main,
        ..table(&title, &["Caller", "Request"], &["Change", "Events", "A month"], rows)
    })
}

fn normal(report: &Report) -> Table {
    let rows = report.findings.iter().filter(|finding| finding.severity == Severity::Normal).map(|finding| {
        let what = match finding.kind {
            Kind::NodeHeartbeats => "node heartbeats",
            Kind::Burst => "a burst of work",
            Kind::DominantCaller => "largest caller",
            _ => "leader election",
        };
        let what = match finding.trend_word() {
            "" => what.into(),
            trend => format!("{what} ({trend})"),
        };
        let figures = vec![count(finding.requests_per_hour), dollars(finding.part.dollars_per_month)];
        Row {
            detail: printable(&finding.evidence),
            ..row(&[caller(&finding.user), &what], figures, finding.part.bytes)
        }
    });
    Table {
        role: Role::Finding,
        ..table("Busy, but at a normal rate", &["Caller", "What"], &["Calls an hour", "A month"], rows)
    }
}

fn callers(report: &Report, most: usize) -> Table {
    let rows = report.tables.callers.iter().take(most).map(|it| {
        let after = report.callers_after.iter().find(|after| after.user == it.key.user);
        let mut row = part_row(&[caller(&it.key.user)], &it.part);
        row.figures.insert(2, after.map_or("-".into(), |after| size(after.bytes)));
        row
    });
    table("Top callers", &["Caller"], &["Events", "Bytes", "After", "Share", "A month"], rows)
}

fn rules(report: &Report) -> Table {
    let rows = report.rules.iter().map(|rule| {
        let saved = rule.bytes_in.saturating_sub(rule.bytes_out);
        let figures = [
            count(rule.events_in),
            count(rule.dropped_events),
            size(saved),
            dollars(rule.dollars_saved_per_month),
        ];
        row(&[&rule.rule], figures.into(), saved)
    });
    table("Saving by rule", &["Rule"], &["Events", "Dropped", "Saved", "A month"], rows)
}

fn reasons(report: &Report) -> Table {
    let total = report.reasons.iter().map(|reason| reason.bytes).sum();
    let mut reasons: Vec<&Reason> =
        report.reasons.iter().filter(|it| it.reason != "first").chain(&report.novelties).collect();
    reasons.sort_by_key(|it| std::cmp::Reverse(it.bytes));
    let rows = reasons.into_iter().map(|it| {
        let figures = vec![count(it.records), size(it.bytes), percent(percent_of(it.bytes, total))];
        row(&[it.meaning, &it.reason], figures, it.bytes)
    });
    table(
        "What still passes, and why",
        &["Why", "Label in the metrics"],
        &["Records", "Bytes", "Share"],
        rows,
    )
}

fn passing(report: &Report) -> Table {
    let rows = report.passing.iter().map(|it| {
        row(
            &[caller(&it.user), &request(&it.verb, &it.resource), it.meaning],
            vec![count(it.events), size(it.bytes)],
            it.bytes,
        )
    });
    table("The largest that pass whole", &["Caller", "Request", "Why"], &["Events", "Bytes"], rows)
}
