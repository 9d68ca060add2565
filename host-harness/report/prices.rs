//! Turns bytes into dollars, and a sample into a month.

use serde::Serialize;

use crate::amount::Amount;

const GB: f64 = 1e9;
const MONTH_SECONDS: f64 = 30.0 * 24.0 * 3600.0;

/// The defaults are CloudWatch's list prices in us-east-1.
#[derive(Clone, Copy, clap::Args, Serialize)]
#[command(next_help_heading = "Prices, in dollars")]
pub struct Prices {
    /// To ingest a GB
    #[arg(long = "ingest-price", value_name = "DOLLARS", default_value = "0.50", value_parser = amount)]
    pub ingest_per_gb: f64,
    /// To store a GB for a month
    #[arg(long = "storage-price", value_name = "DOLLARS", default_value = "0.03", value_parser = amount)]
    pub storage_per_gb_month: f64,
    /// How long the log is stored
    #[arg(long, value_name = "MONTHS", default_value = "1", value_parser = amount)]
    pub retention_months: f64,
    /// For each GB that goes on to a SIEM
    #[arg(long = "siem-price", value_name = "DOLLARS", default_value = "0", value_parser = amount)]
    pub siem_per_gb: f64,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_start_matches('$').parse().ok();
    number.filter(|number| (0.0..1e9).contains(number)).ok_or("expected a number from 0 up, such as 0.25")
}

impl Prices {
    fn dollars(&self, bytes: f64) -> f64 {
        bytes / GB
            * (self.ingest_per_gb + self.storage_per_gb_month * self.retention_months + self.siem_per_gb)
    }
}

/// What a part of a log is measured against.
pub struct Scale {
    pub prices: Prices,
    pub total: Amount,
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

pub fn rounded(number: f64, places: i32) -> f64 {
    (number * 10f64.powi(places)).round() / 10f64.powi(places)
}

impl Scale {
    fn bytes_per_month(&self, bytes: u64) -> Option<f64> {
        Some(bytes as f64 * MONTH_SECONDS / self.seconds?)
    }

    pub fn dollars_per_month(&self, bytes: u64) -> Option<f64> {
        Some(rounded(self.prices.dollars(self.bytes_per_month(bytes)?), 2))
    }

    pub fn part(&self, Amount { events, bytes }: Amount) -> Part {
        let percent_of_bytes = rounded(100.0 * bytes as f64 / self.total.bytes.max(1) as f64, 3);
        Part { events, bytes, percent_of_bytes, dollars_per_month: self.dollars_per_month(bytes) }
    }

    pub fn cost(&self, before: u64, after: u64) -> Cost {
        Cost {
            dollars_before: rounded(self.prices.dollars(before as f64), 9),
            dollars_after: rounded(self.prices.dollars(after as f64), 9),
            dollars_per_month_before: self.dollars_per_month(before),
            dollars_per_month_after: self.dollars_per_month(after),
            bytes_per_month_before: self.bytes_per_month(before).map(|bytes| bytes as u64),
            bytes_per_month_after: self.bytes_per_month(after).map(|bytes| bytes as u64),
        }
    }
}
