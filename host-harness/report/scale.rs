//! Turns bytes into dollars, and a sample into a month.

use serde::Serialize;

use super::prices::{GB, Prices};
use super::weight::Weight;
use crate::envelope::Platform;

const MONTH_SECONDS: f64 = 30.0 * 24.0 * 3600.0;

/// What a part of a log is measured against.
pub struct Scale {
    pub platform: Platform,
    pub prices: Prices,
    pub total: Weight,
    /// Nothing if the log has no times, or spans under a second.
    pub seconds: Option<f64>,
}

/// A part of a log.
#[derive(Clone, Serialize)]
pub struct Part {
    pub events: u64,
    pub bytes: u64,
    pub percent_of_bytes: f64,
    pub dollars_per_month: Option<f64>,
    #[serde(skip)]
    pub weight: Weight,
}

#[derive(Serialize)]
pub struct Cost {
    /// Of the replayed log itself.
    pub dollars_before: f64,
    pub dollars_after: f64,
    pub dollars_per_month_before: Option<f64>,
    pub dollars_per_month_after: Option<f64>,
    pub bytes_per_month_before: Option<u64>,
    pub bytes_per_month_after: Option<u64>,
}

/// Dollars for as long as the log lasts.
#[derive(Clone, Copy)]
pub struct Bill {
    pub store: f64,
    pub siem: f64,
}

impl Bill {
    pub fn sum(self) -> f64 {
        self.store + self.siem
    }
}

pub fn rounded(number: f64, places: i32) -> f64 {
    (number * 10f64.powi(places)).round() / 10f64.powi(places)
}

impl Scale {
    /// How many such logs make a month.
    fn times_a_month(&self) -> Option<f64> {
        Some(MONTH_SECONDS / self.seconds?)
    }

    pub fn bytes_per_month(&self, bytes: u64) -> Option<u64> {
        Some((bytes as f64 * self.times_a_month()?) as u64)
    }

    pub fn per_month(&self, dollars: f64) -> Option<f64> {
        Some(rounded(dollars * self.times_a_month()?, 2))
    }

    /// Tiers go by the month's volume.
    fn store(&self, bytes: u64) -> f64 {
        let times = self.times_a_month().unwrap_or(1.0);
        self.prices.of_the_store(bytes as f64 * times / GB) / times
    }

    fn siem(&self, bytes: u64) -> f64 {
        bytes as f64 / GB * self.prices.siem_per_gb
    }

    /// The bill if `shipped` bytes leave the filter, and `stopped` is never written. A provider's own control
    /// plane bills what it writes, whatever a filter makes of it afterwards.
    pub fn bill(&self, shipped: u64, stopped: Weight) -> Bill {
        let written = self.total.billed_bytes().saturating_sub(stopped.billed_bytes());
        let stored = if self.platform.is_managed() { written } else { shipped };
        Bill { store: self.store(stored), siem: self.siem(shipped) }
    }

    /// At the whole log's mean price, so that parts add up.
    fn share_of_the_bill(&self, stored: u64, shipped: u64) -> Option<f64> {
        let whole = self.total.billed_bytes().max(1);
        self.per_month(self.store(whole) * stored as f64 / whole as f64 + self.siem(shipped))
    }

    /// What it saves in a month never to write these bytes.
    pub fn dollars_per_month(&self, bytes: u64) -> Option<f64> {
        self.share_of_the_bill(bytes, bytes)
    }

    /// What a filter saves in a month by removing these bytes.
    pub fn saved_by_folding(&self, bytes: u64) -> Option<f64> {
        self.share_of_the_bill(if self.platform.is_managed() { 0 } else { bytes }, bytes)
    }

    pub fn part(&self, weight: Weight) -> Part {
        let Weight { events, bytes, .. } = weight;
        let percent_of_bytes = rounded(100.0 * bytes as f64 / self.total.bytes.max(1) as f64, 3);
        let dollars_per_month = self.share_of_the_bill(weight.billed_bytes(), bytes);
        Part { events, bytes, percent_of_bytes, dollars_per_month, weight }
    }

    pub fn cost(&self, before: u64, after: u64) -> Cost {
        let dollars = |bytes| self.bill(bytes, Weight::default()).sum();
        Cost {
            dollars_before: rounded(dollars(before), 9),
            dollars_after: rounded(dollars(after), 9),
            dollars_per_month_before: self.per_month(dollars(before)),
            dollars_per_month_after: self.per_month(dollars(after)),
            bytes_per_month_before: self.bytes_per_month(before),
            bytes_per_month_after: self.bytes_per_month(after),
        }
    }
}
