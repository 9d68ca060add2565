//! Explains a log's bill. One `Report` is behind the terminal view, the JSON and the HTML.

mod baseline;
mod bounded;
mod destination;
mod findings;
mod html;
mod outflow;
mod prices;
mod reasons;
mod tables;
mod terminal;
mod timeline;
mod traffic;
mod view;
mod words;

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

pub use destination::Destination;
pub use outflow::Outflow;
pub use prices::Prices;
pub use terminal::Screen;
pub use traffic::Traffic;

use baseline::Comparison;
use findings::Finding;
use outflow::{Passing, Reason, Remaining, Rule, Unreadable};
use prices::{Cost, Scale};
use timeline::{Column, Period};
use traffic::Tables;

use crate::amount::Amount;
use crate::event::is_unprintable;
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
}

/// The fields are the keys of the JSON, and so a promise to later releases.
#[derive(Serialize)]
pub struct Report {
    events_in: u64,
    records_out: u64,
    bytes_in: u64,
    bytes_out: u64,
    saving_percent: f64,
    /// What would have come out, if the policy is a dry run.
    dry_run: Option<Amount>,
    /// What the input stands for, if a filter has folded it before.
    unfolded: Option<Amount>,
    #[serde(flatten)]
    setting: Setting,
    files: Vec<String>,
    files_without_events: Vec<String>,
    unreadable: Unreadable,
    period: Option<Period>,
    cost: Cost,
    findings: Vec<Finding>,
    baseline: Option<Comparison>,
    #[serde(flatten)]
    tables: Tables,
    rules: Vec<Rule>,
    reasons: Vec<Reason>,
    passing: Vec<Passing>,
    callers_after: Vec<Remaining>,
    timeline: Vec<Column>,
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
        let scale = Scale::of(traffic, setting.prices);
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

    /// The share of the bytes that the policy removes, or would if it were not a dry run.
    pub fn saving_percent(&self) -> f64 {
        self.saving_percent
    }

    pub fn to_json(&self) -> Result<String> {
        // serde escapes only the ASCII controls, and a terminal obeys more than those.
        let mut json = String::new();
        for character in serde_json::to_string_pretty(self)?.chars() {
            if character != '\n' && is_unprintable(character) {
                write!(json, "\\u{:04x}", character as u32)?;
            } else {
                json.push(character);
            }
        }
        Ok(json + "\n")
    }

    pub fn to_text(&self, screen: Screen) -> String {
        terminal::render(&view::View::of(self, terminal::ROWS), screen)
    }

    pub fn to_html(&self) -> Result<String> {
        html::render(view::View::of(self, html::ROWS), &self.timeline)
    }
}
