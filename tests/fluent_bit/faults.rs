//! A real Fluent Bit on a disk that fills up, with a damaged journal, and through rotations of the log.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::any;

use super::logs::{parts, read_of, reads_of};
use super::node::{Node, RELEASE_LATE, RELEASE_SOON, stop};
use crate::support::property::drawn;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

/// A small file system over a folder, until it is dropped.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(folder: PathBuf) -> Self {
        let mount =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=32m", "tmpfs"]).arg(&folder).status();
        assert!(mount.unwrap().success(), "this test needs root on Linux, to mount a tmpfs");
        Self(folder)
    }

    fn fill(&self) {
        let error =
            io::copy(&mut io::repeat(1), &mut File::create(self.0.join("filler")).unwrap()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    fn clear(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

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
    let chunks = || fs::read_dir(node.path("folder/buffers/chunks/dummy.1")).unwrap().count();
    fluent_bit.wait_until("nothing is buffered", || chunks() == 0);

    disk.fill();
    node.append(reads_of("lost", 10..15));
    fluent_bit.wait_until_it_says("could not create chunk file: tail");
    disk.clear();
    node.append(reads_of("after", 15..35));
    assert_eq!(weight(&node.finish(&mut fluent_bit)), 10 + 20, "the manual states this limit");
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

#[test]
#[ignore = "needs fluent-bit"]
fn a_rotation_while_fluent_bit_is_stopped_leaves_the_unread_end_in_the_old_file() {
    let node = Node::to_file();
    let read = reads_of("read", 0..10);
    node.append(&read);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &read);
    stop(&mut fluent_bit);
    node.append(reads_of("unread", 10..15));
    fs::rename(node.path("audit.log"), node.path("audit-1.log")).unwrap();
    node.append(reads_of("new", 15..35));

    let output = node.finish(&mut node.start());
    assert_eq!(weight(&output), 10 + 20, "the manual states this limit");
}
