//! Updates without bodies: each folds once the next proves that it changed nothing, and the last comes out whole.

use auditfold::filter::Component;
use auditfold::policy_file::PolicyFile;
use serde_json::Value;

use super::hosts::{component, drain, fold};
use crate::support::events::{Event, file, log, time};
use crate::support::{lines, weight};

fn update(version: &str) -> Event {
    Event::new("update", "example.com/volumes", "data").set("/objectRef/resourceVersion", version)
}

/// The places in the input of the events that came out by themselves, late or not.
fn whole(input: &[String], output: &[u8]) -> Vec<usize> {
    let alone = lines(output).filter(|record| weight(record) == 1);
    let ids: Vec<Value> =
        alone.map(|record| serde_json::from_slice::<Value>(record).unwrap()["auditID"].take()).collect();
    (0..input.len())
        .filter(|&index| ids.iter().any(|id| input[index].contains(id.as_str().unwrap())))
        .collect()
}

fn whole_of(input: &[String]) -> Vec<usize> {
    whole(input, &file(&fold("", input).lines))
}

#[test]
fn the_first_and_the_last_of_each_run_come_out_whole() {
    let input = log(["7", "7", "7", "7", "7", "8", "8", "8", "8"].map(update), 2.0);
    assert_eq!((whole_of(&input), fold("", &input).weights()), (vec![0, 4, 5, 8], vec![1, 1, 3, 1, 2, 1]));
}

#[test]
fn the_last_comes_out_with_the_next_write_or_within_seconds() {
    let input = log(["7", "7", "7", "7", "8"].map(update), 2.0);
    assert_eq!(whole(&input, &component("").handle(&file(&input)).unwrap()), [0, 3, 4]);

    let mut component = component("");
    component.handle(&file(&input[..4])).unwrap();
    assert_eq!(component.advance(2_500).unwrap(), b"");
    assert_eq!(whole(&input, &component.advance(7_500).unwrap()), [3]);
    assert_eq!(weight(&component.advance(300_000).unwrap()), 2);
}

#[test]
fn an_update_that_began_before_the_held_one_ended_proves_nothing() {
    let overlapping = update("7").set("/requestReceivedTimestamp", time(5.0));
    let input =
        log([update("7"), update("7"), update("7"), update("7"), overlapping, update("7"), update("7")], 2.0);
    assert_eq!(whole_of(&input), [0, 3, 6]);
}

#[test]
fn updates_without_a_version_or_too_slow_to_wait_for_pass_at_once() {
    let unpinned =
        [update("0"), update("7").without("/objectRef/resourceVersion"), update("7").set("/verb", "patch")];
    for event in unpinned {
        assert_eq!(fold("", &log(vec![event; 3], 1.0)).untouched(), [0, 1, 2]);
    }
    assert_eq!(fold("", &log(vec![update("7"); 3], 120.0)).untouched(), [0, 1, 2]);
}

#[test]
fn two_callers_that_take_turns_both_fold() {
    let input = log((0..20).map(|turn| update("7").by(["system:node:a", "system:node:b"][turn % 2])), 1.0);
    assert_eq!(whole_of(&input), [0, 1, 18, 19]);
}

#[test]
fn the_held_update_and_the_minutes_survive_a_restart() {
    let input = log(vec![update("7"); 6], 30.0);
    let journalled = || Component::with_journal(&PolicyFile::default()).unwrap();
    let (mut first, mut journal) = (journalled(), Vec::new());
    first.write_snapshot(&mut journal).unwrap();
    for line in &input {
        first.begin().unwrap();
        first.handle(line.as_bytes()).unwrap();
        journal.extend(first.commit(None).unwrap());
    }
    let mut second = journalled();
    second.restore(&journal[..]).unwrap();
    let records = drain(&mut second);
    assert_eq!(records, drain(&mut first));
    assert_eq!(whole(&input, &records), [5]);
    assert!(String::from_utf8(records).unwrap().contains(r#""minutes":"1,2,1""#));
}
