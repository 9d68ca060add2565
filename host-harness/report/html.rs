//! Lays the view out as one HTML file, with no script and nothing to fetch.

use anyhow::Result;
use askama::Template;

use super::tables::Role;
use super::timeline::Column;
use super::view::View;
use super::words::{duration, moment, percent_of, size};
use crate::audit_policy::Effect;

pub const ROWS: usize = 12;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'v> {
    view: &'v View,
    chart: Option<Chart>,
    audit_policy: Option<&'v Effect>,
}

struct Chart {
    step: String,
    peak: String,
    half: String,
    start: String,
    end: String,
    bars: Vec<Bar>,
}

/// Heights are in percent of the peak.
struct Bar {
    before: f64,
    after: f64,
    tooltip: String,
}

pub fn render(mut view: View, columns: &[Column], audit_policy: Option<&Effect>) -> Result<String> {
    view.tables.sort_by_key(|table| table.role == Role::Detail);
    Ok(Page { view: &view, chart: chart(columns), audit_policy }.render()?)
}

fn chart(columns: &[Column]) -> Option<Chart> {
    let [first, .., last] = columns else { return None };
    let peak = columns.iter().map(|column| column.bytes_in.max(column.bytes_out)).max()?;
    let bar = |column: &Column| Bar {
        before: percent_of(column.bytes_in, peak),
        after: percent_of(column.bytes_out, peak),
        tooltip: format!(
            "{}: {} before, {} after",
            moment(&column.start),
            size(column.bytes_in),
            size(column.bytes_out)
        ),
    };
    Some(Chart {
        step: duration(first.seconds),
        peak: size(peak),
        half: size(peak / 2),
        start: moment(&first.start),
        end: moment(&last.start),
        bars: columns.iter().map(bar).collect(),
    })
}
