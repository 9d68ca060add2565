//! However a log is turned round or cut up, the filter sees it in the order of time.

use proptest::prelude::{Just, Strategy};

use super::events::{event, every, with};
use super::*;
use crate::support::property::for_all;

/// Reads of a few objects over twenty minutes. With `jitter`, some times tie and some step back a little.
fn lines(jitter: bool) -> Vec<String> {
    let events = every(2.0, 600, |at, number| {
        let back = if jitter { [0.0, 0.0, 2.0, 0.0, 2.004, 0.0, 0.0][number as usize % 7] } else { 0.0 };
        with(event(at - back, "get", "pods", &(number / 40 % 3).to_string()), "/auditID", number.to_string())
    });
    events.iter().map(Value::to_string).collect()
}

fn through_run(log: &str) -> Vec<u8> {
    auditfold().arg("run").write_stdin(log).unwrap().stdout
}

#[test]
fn the_servers_own_order_is_kept_as_run_keeps_it() {
    let mut lines = lines(true);
    lines[100] = event(-9e7, "get", "pods", "wild").to_string();
    lines[300] = event(9e7, "get", "pods", "wild").to_string();
    lines[400] = "not an event".into();
    let log = log_of(lines);
    assert!(replay(&log).out == through_run(&log));
}

#[test]
fn a_newest_first_log_gives_the_same_records_ties_and_all() {
    let lines = lines(true);
    replay(log_of(lines.iter().rev())).assert_same_as(&replay(log_of(&lines)), "reversed");
}

#[test]
fn rotated_files_give_the_same_records_whatever_their_names() {
    let lines = lines(true);
    // The first cut falls where the time steps back.
    let desk = Desk::new()
        .with("logs/audit.log", log_of(&lines[400..]))
        .with("logs/audit.log.1", log_of(lines[200..400].iter().rev()))
        .with("logs/old/audit.log.2.gz", gzip(log_of(&lines[..200]).as_bytes()))
        .with("logs/aws-logs-write-test", "Permission Check Successful");
    let whole = replay(log_of(&lines));
    let folder = desk.replay("logs");
    folder.assert_same_as(&whole, "folder");
    assert_eq!(folder.report["files_without_events"], serde_json::json!(["logs/aws-logs-write-test"]));
    desk.replay("logs/audit.log logs/old logs/audit.log.1 logs/audit.log")
        .assert_same_as(&whole, "one named twice");
}

#[test]
fn the_logs_of_several_servers_are_merged() {
    let lines = lines(false);
    let server = |number| log_of(lines.iter().skip(number).step_by(3));
    let desk = Desk::new().with("a", server(2)).with("b", server(0)).with("c", server(1));
    let whole = replay(log_of(&lines));
    desk.replay("a b c").assert_same_as(&whole, "three files");
    replay([0, 1, 2].map(server).concat()).assert_same_as(&whole, "one after another");
}

#[test]
fn a_shuffled_log_is_sorted() {
    let lines = lines(false);
    let whole = replay(log_of(&lines));
    for_all(3, Just(Vec::from_iter(0..lines.len())).prop_shuffle(), |order| {
        replay(log_of(order.iter().map(|&number| &lines[number]))).assert_same_as(&whole, "shuffled");
    });
}
