//! A real Fluent Bit on a disk that fills up, and with a damaged journal.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::any;

use super::disk::SmallDisk;
use super::logs::{parts, read_of, reads_of};
use super::node::{Node, RELEASE_LATE, RELEASE_SOON, stop};
use crate::support::property::drawn;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

#[test]
#[ignore = "needs fluent-bit, root"]
fn with_a_full_state_folder_everything_passes_until_it_clears() {
    let node = Node::to_file();
    let disk = SmallDisk::mount(node.path("folder/state"));
    let steady = Recording::steady();
    let thirds = parts(&steady.read(), 3);
    node.append(&thirds[0]);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &thirds[0]);

    disk.fill();
    node.append(&thirds[1]);
    let so_far = weight(&thirds[..2].concat());
    fluent_bit.wait_until("two thirds are counted", || weight(&node.output()) >= so_far);
    assert_eq!(fluent_bit.said().matches("cannot write the state").count(), 1, "{}", fluent_bit.said());

    disk.clear();
    fluent_bit.wait_until("it folds again", || {
        let has_stalled = node.metric(r#"auditfold_passed_events_total{reason="stalled"}"#) > Some(1000);
        has_stalled && node.metric("auditfold_folding") == Some(1)
    });
    let records_before = lines(&node.output()).count();
    node.append(&thirds[2]);
    let output = node.finish(&mut fluent_bit);
    assert!(lines(&output).count() - records_before < lines(&thirds[2]).count() / 2);
    steady.assert_accounted_for(&output, 1.0);
}

#[test]
#[ignore = "needs fluent-bit, root"]
fn with_full_buffers_fluent_bit_loses_what_it_reads_and_says_so() {
    let node = Node::to_file();
    let disk = SmallDisk::mount(node.path("folder/buffers"));
    node.append(reads_of("before", 0..10));
    let mut fluent_bit = node.start();
    fluent_bit.wait_until("the count is out", || weight(&node.output()) >= 10);
    // A chunk that is deleted after the disk has filled would make room again.
    let chunks = || fs::read_dir(node.path("folder/buffers/chunks/dummy.0")).unwrap().count();
    fluent_bit.wait_until("nothing is buffered", || chunks() == 0);

    disk.fill();
    node.append(reads_of("lost", 10..15));
    fluent_bit.wait_until_it_says("could not create chunk file: tail");
    disk.clear();
    node.append(reads_of("after", 15..35));
    assert_eq!(weight(&node.finish(&mut fluent_bit)), 10 + 20, "the manual states this limit");
}

#[test]
#[ignore = "needs fluent-bit, root"]
fn counts_wait_in_the_journal_until_the_buffers_have_room_for_them() {
    // A disk for the buffers alone, and one for the whole folder.
    for mount in ["folder/buffers", "folder"] {
        let node = Node::bare();
        fs::create_dir_all(node.path(mount)).unwrap();
        let disk = SmallDisk::mount(node.path(mount));
        node.run_init(&["--audit-log", "audit.log", "--to-file", "out.log"]);
        node.set_policy(RELEASE_LATE);
        let log: String = (0..4000).map(|serial| read_of(&format!("node-{}", serial / 2), serial)).collect();
        node.append(&log);
        let mut fluent_bit = node.start();
        node.wait_until_read(&mut fluent_bit, &log);
        fluent_bit.wait_until("the first of each is out", || weight(&node.output()) == 2000);
        stop(&mut fluent_bit);

        disk.fill_but_for(200_000);
        let mut fluent_bit = node.start();
        fluent_bit.wait_until_it_says("all but full");
        node.wait_for_trouble(&mut fluent_bit, "buffers-full", 1);
        assert_eq!(node.metric("auditfold_pending_counts"), Some(2000));
        disk.clear();
        assert_eq!(weight(&node.finish(&mut fluent_bit)), 4000);
    }
}

/// Leaves 100 counts of 4 events in the journal, damages it, and returns how many of those 400 come out.
fn events_recovered_after(damage: impl FnOnce(&mut Vec<u8>)) -> u64 {
    let node = Node::to_file();
    node.set_policy(RELEASE_LATE);
    let log: String = (0..500).map(|serial| read_of(&format!("node-{}", serial / 5), serial)).collect();
    node.append(&log);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &log);
    stop(&mut fluent_bit);

    let path = node.path("folder/state/journal");
    let mut journal = fs::read(&path).unwrap();
    damage(&mut journal);
    fs::write(&path, &journal).unwrap();
    node.set_policy(RELEASE_SOON);
    node.append(reads_of("later", 0..10));
    let mut fluent_bit = node.start();
    let output = node.finish(&mut fluent_bit);

    assert!(fluent_bit.said().contains("journal.damaged.1"), "{}", fluent_bit.said());
    assert_eq!(fs::read(node.path("folder/state/journal.damaged.1")).unwrap(), journal);
    assert_eq!(node.metric(r#"auditfold_errors_total{kind="state-corrupt"}"#), Some(1));
    assert_eq!(String::from_utf8_lossy(&output).matches("system:node:later").count(), 2, "it still folds");
    let recovered = weight(&output) - 100 - 10;
    println!("{recovered} of 400 pending events were recovered");
    recovered
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_torn_journal_costs_at_most_its_last_count() {
    let recovered = events_recovered_after(|journal| journal.truncate(journal.len() - 3));
    assert!((396..=400).contains(&recovered));
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_journal_that_is_corrupt_in_the_middle_gives_up_what_is_readable() {
    let overwrite = |journal: &mut Vec<u8>| {
        let middle = journal.len() / 2;
        journal[middle..middle + 16].fill(0xff);
    };
    let recovered = events_recovered_after(overwrite);
    assert!((180..=400).contains(&recovered));
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_journal_of_noise_is_set_aside_and_invents_nothing() {
    let recovered = events_recovered_after(|journal| *journal = drawn(vec(any::<u8>(), journal.len())));
    assert_eq!(recovered, 0);
}
