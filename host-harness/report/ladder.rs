//! Prices the ways to a smaller log, each on top of those before it, and says what each gives up.

use serde::Serialize;

use super::leases::Hidden;
use super::scale::{Scale, rounded};
use super::weight::Weight;
use super::words::{count, counted};
use crate::amount::Amount;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Fold,
    Suggest,
    Compact,
    AuditPolicy,
    FixCallers,
    /// These two are alternatives to the first step, and no rungs above it.
    Lambda,
    DropLeases,
}

/// What is left of the log after a step.
pub struct Measured {
    pub step: Step,
    pub left: Amount,
    pub title: String,
    pub gives_up: String,
}

#[derive(Serialize)]
pub struct Rung {
    pub step: Step,
    pub title: String,
    pub gives_up: String,
    pub records: u64,
    pub bytes: u64,
    /// Than the log as it is.
    pub times_smaller: f64,
    pub bytes_per_month: Option<u64>,
    /// The sum of the next two.
    pub dollars_per_month: Option<f64>,
    pub store_dollars_per_month: Option<f64>,
    pub siem_dollars_per_month: Option<f64>,
    /// Against the rung before; for the first rung and an alternative, against the log as it is.
    pub dollars_saved_per_month: Option<f64>,
    /// It was measured on the start of the log, and scaled.
    pub is_estimate: bool,
    #[serde(flatten)]
    pub hides: Option<Hidden>,
}

/// On a managed control plane, the two bills that can shrink.
#[derive(Serialize)]
pub struct Savings {
    /// In the provider's bill, by fixing the callers.
    pub at_source: Saving,
    /// In a copy that goes on to a SIEM, by folding.
    pub downstream: Saving,
}

#[derive(Serialize)]
pub struct Saving {
    pub bytes: u64,
    pub bytes_per_month: Option<u64>,
    pub dollars_per_month: Option<f64>,
}

/// A caller whose events pass only because the filter takes it for a person.
#[derive(Serialize)]
pub struct UnknownMachine {
    pub user: String,
    /// For the policy.
    pub line: String,
    pub events: u64,
    /// What would be left of those events.
    pub records: u64,
}

impl Rung {
    /// `stopped` is what the API server no longer writes, and `dollars_before` the month's bill without the step.
    pub fn new(
        measured: Measured,
        stopped: Weight,
        whole: u64,
        dollars_before: Option<f64>,
        scale: &Scale,
    ) -> Self {
        let Measured { step, left, title, gives_up } = measured;
        let bill = scale.bill(left.bytes, stopped);
        let dollars_per_month = scale.per_month(bill.sum());
        Self {
            step,
            title,
            gives_up,
            records: left.events,
            bytes: left.bytes,
            times_smaller: rounded(whole as f64 / left.bytes.max(1) as f64, 2),
            bytes_per_month: scale.bytes_per_month(left.bytes),
            dollars_per_month,
            store_dollars_per_month: scale.per_month(bill.store),
            siem_dollars_per_month: scale.per_month(bill.siem),
            dollars_saved_per_month: dollars_before
                .zip(dollars_per_month)
                .map(|(was, is)| rounded(was - is, 2)),
            is_estimate: false,
            hides: None,
        }
    }
}

impl Savings {
    pub fn new(before: u64, after: u64, stopped: Weight, scale: &Scale) -> Self {
        let saving = |bytes, dollars| Saving {
            bytes,
            bytes_per_month: scale.bytes_per_month(bytes),
            dollars_per_month: scale.per_month(dollars),
        };
        let (was, is) = (scale.bill(before, Weight::default()), scale.bill(after, stopped));
        Self {
            at_source: saving(stopped.bytes, was.store - is.store),
            downstream: saving(before.saturating_sub(after), was.siem - is.siem),
        }
    }
}

impl Measured {
    pub fn folding(left: Amount, is_default: bool) -> Self {
        let (title, gives_up) = match is_default {
            true => ("Fold, by default", "the exact time and ID of each repeat"),
            false => ("Fold, by your policy", "what `auditfold check` warns of, and each repeat's ID"),
        };
        Self { step: Step::Fold, left, title: title.into(), gives_up: gives_up.into() }
    }

    pub fn dropping_leases(whole: Amount, leases: Amount, hidden: &Hidden) -> Self {
        Self {
            step: Step::DropLeases,
            left: Amount { events: whole.events - leases.events, bytes: whole.bytes - leases.bytes },
            title: "Or just drop leases".into(),
            gives_up: format!(
                "{} and {}, among {}",
                counted(hidden.takeovers, "takeover"),
                counted(hidden.protected_events, "protected event"),
                count(leases.events),
            ),
        }
    }
}
