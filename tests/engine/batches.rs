//! The component's batches: rollback, retries, and a change of policy.

use auditfold::filter::{Component, Fault};
use auditfold::policy_file::PolicyFile;
use proptest::collection::vec;
use proptest::prelude::Strategy;

use super::hosts::{assert_same_records, component, drain, metric, through_component};
use crate::support::events::{Event, file, repeated};
use crate::support::property::for_all;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

fn journalled(policy: &str) -> Component {
    Component::with_journal(&PolicyFile::from_text(policy)).unwrap()
}

fn batches(log: &[u8]) -> Vec<Vec<u8>> {
    lines(log).collect::<Vec<_>>().chunks(97).map(file).collect()
}

/// How often each batch is rolled back before it is committed.
fn rollbacks(batches: &[Vec<u8>]) -> impl Strategy<Value = Vec<u8>> {
    vec(0..3_u8, batches.len())
}

#[test]
fn a_batch_that_is_rolled_back_leaves_no_trace() {
    let log = Recording::steady().read();
    let (batches, expected) = (batches(&log), through_component("window = \"1m\"", &log));
    for_all(2, rollbacks(&batches), |rollbacks| {
        let (mut component, mut output) = (journalled("window = \"1m\""), Vec::new());
        for (batch, rollbacks) in batches.iter().zip(rollbacks) {
            for _ in 0..rollbacks {
                component.begin().unwrap();
                component.handle(batch).unwrap();
                drain(&mut component);
                component.commit(Some((1, 1))).unwrap();
                component.rollback().unwrap();
            }
            component.begin().unwrap();
            output.extend(component.handle(batch).unwrap());
            component.commit(None).unwrap();
        }
        output.extend(drain(&mut component));
        assert_same_records(&output, &expected, "a component with no rollback");
        assert_eq!(component.counters().unwrap().events_in, lines(&log).count() as u64);
        assert!(!component.has_batch((1, 1)).unwrap());
    });
}

#[test]
fn the_journal_holds_what_is_pending_whatever_was_evicted_or_rolled_back() {
    let batches = batches(&Recording::steady().read());
    for_all(1, rollbacks(&batches), |rollbacks| {
        let (mut component, mut journal, mut output) = (journalled("max_keys = 30"), Vec::new(), Vec::new());
        component.write_snapshot(&mut journal).unwrap();
        for (number, (batch, rollbacks)) in (0..).zip(batches.iter().zip(rollbacks)) {
            for attempt in 0..=rollbacks {
                component.begin().unwrap();
                let records =
                    [component.advance(number * 100_000).unwrap(), component.handle(batch).unwrap()];
                let frame = component.commit(Some((number, 0))).unwrap();
                if attempt < rollbacks {
                    component.rollback().unwrap();
                } else {
                    output.extend(records.concat());
                    journal.extend(frame);
                }
            }
        }
        let mut successor = journalled("[[rule]]\naction = \"keep\"");
        assert_eq!(successor.restore(&journal[..]).unwrap().damaged_bytes, 0);
        assert!(successor.has_batch((3, 0)).unwrap() && !successor.has_batch((3, 1)).unwrap());
        Recording::steady().assert_accounted_for(&[output, drain(&mut successor)].concat(), 1.0);
    });
}

#[test]
fn a_fault_stays_counted_through_a_rollback() {
    let mut component = journalled("");
    component.begin().unwrap();
    component.count_fault(Fault::Forward).unwrap();
    component.rollback().unwrap();
    assert_eq!(metric(&component.metrics().unwrap(), r#"errors_total{kind="forward"}"#), 1);
}

#[test]
fn a_new_policy_releases_the_counts_and_an_invalid_one_changes_nothing() {
    let (mut component, input) = (component(""), repeated(&Event::read(), 6));
    component.handle(&file(&input[..3])).unwrap();
    assert!(component.configure(&PolicyFile::from_text("windw = 1")).is_err());
    assert_eq!(component.handle(&file(&input[3..5])).unwrap(), b"");
    component.configure(&PolicyFile::from_text("window = \"1m\"")).unwrap();
    assert_eq!(weight(&component.advance(0).unwrap()), 4);
    assert_eq!(component.handle(&file(&input[5..])).unwrap(), file(&input[5..]));
    assert_eq!(component.counters().unwrap().events_in, 6);
}
