//! Says what is new, or has grown, since an earlier log. Rates are compared, so the lengths may differ.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::{Finding, Trend};
use super::scale::{Part, Scale, rounded};
use super::timeline::Period;
use super::traffic::{MOST_ROWS, Traffic};
use super::weight::Weight;
use super::words::request;

const GROWN: f64 = 2.0;
/// Any two logs differ in small things. An increase matters from this share of the events or the bytes.
const LEAST_SHARE: f64 = 0.005;
const LEAST_EVENTS: u64 = 20;

#[derive(Serialize)]
pub struct Comparison {
    pub period: Option<Period>,
    pub events: u64,
    pub bytes: u64,
    pub dollars_per_month: Option<f64>,
    /// Bytes a second now, divided by bytes a second then.
    pub growth: f64,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub user: String,
    /// Those of its verbs with resources that are new or have grown, most bytes first.
    pub requests: Vec<String>,
    pub trend: Trend,
    /// Nothing for what is new.
    pub growth: Option<f64>,
    #[serde(flatten)]
    pub part: Part,
}

#[derive(Default)]
struct Increase {
    requests: Vec<String>,
    now: Weight,
    then: Weight,
}

impl Comparison {
    /// Also sets the trend of each finding.
    pub fn new(baseline: &Traffic, traffic: &Traffic, scale: &Scale, findings: &mut [Finding]) -> Self {
        let then = baseline.scale(scale.platform, scale.prices.clone());
        let stretch = scale.seconds.zip(then.seconds).map_or(1.0, |(now, then)| now / then);
        let growth = |now: u64, then: u64| rounded(now as f64 / (then.max(1) as f64 * stretch), 2);

        let earlier = baseline.findings(&then);
        for finding in findings {
            finding.trend = Some(match earlier.iter().find(|other| other.is_about_the_same_as(finding)) {
                None => Trend::New,
                Some(other) if growth(finding.part.bytes, other.part.bytes) >= GROWN => Trend::Grown,
                Some(_) => Trend::Known,
            });
        }

        let mut increases: BTreeMap<&str, Increase> = BTreeMap::new();
        for (key @ [user, verb, resource], now) in traffic.activities().ranked() {
            let then = baseline.activities().get(key).copied().unwrap_or_default();
            let has_grown = growth(now.bytes, then.bytes).max(growth(now.events, then.events)) >= GROWN;
            if then.events == 0 || has_grown {
                let increase = increases.entry(user).or_default();
                increase.requests.push(request(verb, resource));
                increase.now.add(*now);
                increase.then.add(then);
            }
        }
        let matters = |now: u64, then: u64, total: u64| {
            now as f64 - then as f64 * stretch >= LEAST_SHARE * total as f64
        };
        let change = |(user, Increase { mut requests, now, then }): (&str, Increase)| {
            let is_large = matters(now.bytes, then.bytes, scale.total.bytes)
                || matters(now.events, then.events, scale.total.events);
            // A caller that did a little of this before, and much else now, is still doing something new.
            let growth = Some(growth(now.bytes, then.bytes).max(growth(now.events, then.events)))
                .filter(|growth| then.events > 0 && *growth < 100.0);
            requests.truncate(MOST_ROWS);
            (is_large && now.events >= LEAST_EVENTS).then(|| Change {
                user: user.into(),
                requests,
                trend: if growth.is_some() { Trend::Grown } else { Trend::New },
                growth,
                part: scale.part(now),
            })
        };
        let mut changes: Vec<Change> = increases.into_iter().filter_map(change).collect();
        changes.sort_by_key(|change| Reverse(change.part.bytes));
        changes.truncate(MOST_ROWS);
        Self {
            period: baseline.timeline().period(),
            events: then.total.events,
            bytes: then.total.bytes,
            dollars_per_month: then.part(then.total).dollars_per_month,
            growth: growth(scale.total.bytes, then.total.bytes),
            changes,
        }
    }
}
