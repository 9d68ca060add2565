//! A real Fluent Bit ships each line once, whenever the API server rotates its log.

use std::fs;

use super::logs::reads_of;
use super::node::{Node, stop};
use crate::support::programs::Signal;
use crate::support::{auditfold, lines, weight};

const TO_FILE: [&str; 4] = ["--audit-log", "audit.log", "--to-file", "out.log"];

#[test]
#[ignore = "needs fluent-bit"]
fn what_is_rotated_away_during_a_stop_is_shipped_in_its_order() {
    let node = Node::to_file();
    let read = reads_of("a", 0..10);
    node.append(&read);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &read);
    stop(&mut fluent_bit);
    // Each file is several of the pieces that `tail` reads.
    for (minute, serials) in [(0, 10..1000), (1, 1000..2000)] {
        node.append(reads_of("a", serials));
        node.rotate(minute);
    }
    node.append(reads_of("a", 2000..3000));
    node.run_init(&[&TO_FILE[..], &["--force"]].concat());
    node.set_policy("[[rule]]\naction = \"keep\"\n");

    let output = node.finish(&mut node.start());
    assert_eq!(weight(&output), 3000);
    let whole = lines(&output).filter(|line| !line.starts_with(br#"{"folded""#));
    assert!(whole.skip(1).eq(lines(reads_of("a", 10..3000).as_bytes())));
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_file_that_was_rotated_while_it_ran_is_not_shipped_again() {
    let node = Node::to_file();
    node.edit_config(|config| config.replace("rotate_wait: 300", "rotate_wait: 3"));
    let mut fluent_bit = node.start();
    // It lets go of the old file after `rotate_wait`, at a stop, and at a reload.
    for (minute, signal) in [None, Some(Signal::TERM), Some(Signal::HUP)].into_iter().enumerate() {
        let name = format!("node-{minute}");
        node.append(reads_of(&name, 0..10));
        fluent_bit.wait_until("they are out", || weight(&node.output()) >= 10 * (minute as u64 + 1));
        node.rotate(minute);
        fluent_bit.wait_until_it_says(&format!(
            "=> {}",
            node.path(format!("audit-2027-01-15T08-0{minute}")).display()
        ));
        match signal {
            None => fluent_bit.wait_until_it_says("inotify_fs_remove()"),
            Some(Signal::TERM) => {
                stop(&mut fluent_bit);
                fluent_bit = node.start();
            }
            Some(signal) => {
                fluent_bit.signal(signal);
                fluent_bit.wait_until_it_says("[reload] successful reload done");
            }
        }
    }
    stop(&mut fluent_bit);
    assert_eq!(weight(&node.finish(&mut node.start())), 30);
}

#[test]
#[ignore = "needs fluent-bit"]
fn files_that_were_rotated_before_init_are_not_shipped() {
    let node = Node::bare();
    node.append(reads_of("old", 0..5));
    node.rotate(0);
    node.run_init(&TO_FILE);
    node.append(reads_of("new", 0..10));
    assert_eq!(weight(&node.finish(&mut node.start())), 10);
}

#[test]
fn offsets_that_cannot_follow_rotated_files_are_kept_and_read_only_the_live_one() {
    let node = Node::bare_with("unused".into());
    node.run_init(&TO_FILE);
    let config = || fs::read_to_string(node.path("folder/fluent-bit.yaml")).unwrap();
    assert!(config().contains("audit-????-??-??T*.log"));
    fs::write(node.path("folder/buffers/offsets.db"), "of an earlier release").unwrap();

    let mut init = auditfold();
    let again =
        init.current_dir(node.path("")).args(["init", "fluent-bit", "folder", "--force"]).args(TO_FILE);
    let said = String::from_utf8(again.assert().success().get_output().stderr.clone()).unwrap();
    assert!(said.contains("cannot follow rotated files"), "{said}");
    assert!(!config().contains("????"));
    assert_eq!(fs::read(node.path("folder/buffers/offsets.db")).unwrap(), b"of an earlier release");
}
