//! Every figure of the report, worked out once.

use serde::Serialize;

use super::baseline::Comparison;
use super::findings::Finding;
use super::outflow::{self, Outflow, Passing, Reason, Remaining, Rule, Unreadable};
use super::prices::{Cost, Prices};
use super::timeline::{Column, Period};
use super::traffic::{Tables, Traffic};
use crate::amount::Amount;
use crate::audit_policy::Effect;
use crate::filter::Counters;
use crate::input::Log;

/// What was replayed, and how.
#[derive(Serialize)]
pub struct Setting {
    /// The policy's file; nothing for the default policy.
    pub policy: Option<String>,
    pub host: &'static str,
    pub is_sample: bool,
    pub prices: Prices,
    /// If there is one, all other figures are of the log as this Policy would write it.
    pub audit_policy: Option<Effect>,
}

/// The fields are the keys of the JSON, and so a promise to later releases.
#[derive(Serialize)]
pub struct Report {
    pub events_in: u64,
    pub records_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// The share of the bytes that the policy removes, or would if it were not a dry run.
    pub saving_percent: f64,
    /// What would have come out, if the policy is a dry run.
    pub dry_run: Option<Amount>,
    /// What the input stands for, if a filter has folded it before.
    pub unfolded: Option<Amount>,
    #[serde(flatten)]
    pub setting: Setting,
    pub files: Vec<String>,
    pub files_without_events: Vec<String>,
    pub unreadable: Unreadable,
    pub period: Option<Period>,
    pub cost: Cost,
    pub findings: Vec<Finding>,
    pub baseline: Option<Comparison>,
    #[serde(flatten)]
    pub tables: Tables,
    pub rules: Vec<Rule>,
    pub reasons: Vec<Reason>,
    pub passing: Vec<Passing>,
    pub callers_after: Vec<Remaining>,
    pub timeline: Vec<Column>,
}

impl Report {
    pub fn new(
        log: &Log,
        traffic: &Traffic,
        outflow: &Outflow,
        counters: &Counters,
        baseline: Option<&Traffic>,
        setting: Setting,
    ) -> Self {
        let scale = traffic.scale(setting.prices);
        let dry_run = counters
            .dry_run
            .then_some(Amount { events: counters.projected_records, bytes: counters.projected_bytes });
        let (before, out) = (traffic.lines(), outflow.total());
        let bytes_after = dry_run.unwrap_or(out).bytes;
        let mut findings = traffic.findings(&scale);
        Self {
            events_in: before.events,
            records_out: out.events,
            bytes_in: before.bytes,
            bytes_out: out.bytes,
            saving_percent: 100.0 * (before.bytes as f64 - bytes_after as f64) / before.bytes.max(1) as f64,
            dry_run,
            unfolded: Some(traffic.total()).filter(|total| *total != before),
            files: log.names().map(String::from).collect(),
            files_without_events: log.names_without_events().map(String::from).collect(),
            unreadable: outflow.unreadable(log),
            period: traffic.timeline().period(),
            cost: scale.cost(before.bytes, bytes_after),
            baseline: baseline.map(|baseline| Comparison::new(baseline, traffic, &scale, &mut findings)),
            findings,
            tables: traffic.tables(&scale),
            rules: outflow::rules(counters, &scale),
            reasons: outflow.reasons(dry_run.unwrap_or(out)),
            passing: outflow.passing(),
            callers_after: outflow.callers(),
            timeline: traffic.timeline().columns(outflow.timeline()),
            setting,
        }
    }
}
