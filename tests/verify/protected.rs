//! `verify` protects exactly the events of the table that the engine is tested against.

use serde_json::Value;

use super::pair::{Pair, at, count_of};
use crate::support::protected::{Row, names, rows};

/// How many of the rows `verify` calls protected, when each is folded and all else is allowed.
fn protected_among(rows: &[Row], protection: &str) -> u64 {
    let (mut raw, mut records) = (Vec::new(), Vec::new());
    for (row, number) in rows.iter().zip(0..) {
        let [first, repeat]: [Value; 2] =
            [0.0, 1.0].map(|n| at(f64::from(number) * 2.0 + n, row.event.clone()));
        records.extend([first.clone(), count_of(std::slice::from_ref(&repeat), "mine")]);
        raw.extend([first, repeat]);
    }
    let others: Vec<String> = names().into_iter().filter(|name| name != protection).collect();
    let verdict =
        Pair { raw, records, policy: String::new() }.verify(&format!("--allow {}", others.join(",")));
    let faults = verdict.0["faults"].as_array().unwrap();
    faults
        .iter()
        .find(|fault| fault["check"] == "protected")
        .map_or(0, |fault| fault["count"].as_u64().unwrap())
}

#[test]
fn each_protection_covers_its_rows_and_no_others() {
    for protection in names() {
        let (with, without): (Vec<Row>, Vec<Row>) =
            rows().into_iter().partition(|row| row.protections.contains(&protection));
        assert_eq!(protected_among(&with, &protection), with.len() as u64, "{protection}");
        assert_eq!(protected_among(&without, &protection), 0, "not {protection}");
    }
}
