//! Counts across stops, reloads and crashes of a real Fluent Bit.

use std::time::Duration;
use std::{fs, thread};

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::Index;

use super::logs::{assert_none_lost, parts, reads_of};
use super::node::{Node, RELEASE_LATE, RELEASE_SOON, stop};
use crate::support::programs::{self, Running, Signal};
use crate::support::property::drawn;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

/// For a test that interrupts Fluent Bit while it is behind the log.
fn node_that_resumes_at_a_line() -> Node {
    Node::to_file().since([5, 0, 3], "resumes in the middle of the line that it was reading")
}

/// Ships the first half of storm, lets `interrupt` come between with counts pending, then ships the rest.
fn ship_storm_around(node: &Node, interrupt: impl FnOnce(Running, &[u8]) -> Running) {
    let storm = Recording::storm();
    let halves = parts(&storm.read(), 2);
    node.set_policy(RELEASE_LATE);
    node.append(&halves[0]);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &halves[0]);
    let pending = node.metric("auditfold_pending_events").unwrap();
    println!("{pending} events are pending");
    assert!(pending > 1000);

    node.set_policy(RELEASE_SOON);
    let mut fluent_bit = interrupt(fluent_bit, &halves[1]);
    storm.assert_accounted_for(&node.finish(&mut fluent_bit), 5.0);
}

#[test]
#[ignore = "needs fluent-bit"]
fn counts_are_exact_across_sigterm() {
    let node = Node::to_file();
    ship_storm_around(&node, |mut fluent_bit, rest| {
        stop(&mut fluent_bit);
        node.append(rest);
        node.start()
    });
}

#[test]
#[ignore = "needs fluent-bit 5.0.3"]
fn counts_are_exact_across_a_hot_reload() {
    let node = node_that_resumes_at_a_line();
    ship_storm_around(&node, |mut fluent_bit, rest| {
        // So that the reload meets Fluent Bit at work.
        let (before, after) = rest.split_at(rest.len() / 4);
        node.append(before);
        fluent_bit.signal(Signal::HUP);
        fluent_bit.wait_until_it_says("[reload] start everything");
        node.append(after);
        fluent_bit
    });
}

/// Appends `log` in 20 pieces that end anywhere, and ends Fluent Bit at a random moment after each.
fn interrupt_20_times(node: &Node, log: &[u8], end: impl Fn(&mut Running)) {
    let moments = drawn(vec((any::<Index>(), 0..1500_u64, 0..100_u64), 20));
    for (piece, (cut, first_ms, second_ms)) in log.chunks(log.len().div_ceil(20)).zip(moments) {
        let (before, after) = piece.split_at(cut.index(piece.len()));
        node.append(before);
        let mut fluent_bit = node.start();
        // Some runs see no tick, and others end while ticks release the last run's counts.
        thread::sleep(Duration::from_millis(first_ms));
        node.append(after);
        thread::sleep(Duration::from_millis(second_ms));
        end(&mut fluent_bit);
    }
}

#[test]
#[ignore = "needs fluent-bit 5.0.3"]
fn counts_are_exact_across_20_restarts_at_random_moments() {
    let node = node_that_resumes_at_a_line();
    let storm = Recording::storm();
    interrupt_20_times(&node, &storm.read(), stop);
    storm.assert_accounted_for(&node.finish(&mut node.start()), 1.0);
}

#[test]
#[ignore = "needs fluent-bit 5.0.3"]
fn kill_9_loses_no_event_and_no_count() {
    let node = node_that_resumes_at_a_line();
    let storm = Recording::storm();
    let raw = storm.read();
    interrupt_20_times(&node, &raw, |fluent_bit| {
        fluent_bit.stop(Signal::KILL);
        // The file output can die in the middle of a line. It writes that whole chunk again.
        let written = node.output();
        let whole = memchr::memrchr(b'\n', &written).map_or(0, |last| last + 1);
        fs::write(node.path("out.log"), &written[..whole]).unwrap();
    });
    let mut fluent_bit = node.start();
    let output = node.finish(&mut fluent_bit);
    let twice = assert_none_lost(&raw, &output);
    println!("{twice} of {} events were counted twice", lines(&raw).count());
    assert_eq!(storm.lost_needles(&output), Vec::<String>::new());
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_restart_releases_what_was_pending_whatever_the_policy_now_says() {
    let node = Node::to_file();
    node.set_policy(RELEASE_LATE);
    let log = reads_of("a", 0..10);
    node.append(&log);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &log);
    stop(&mut fluent_bit);
    assert_eq!(weight(&node.output()), 1);

    // The first step of a roll-back.
    node.set_policy("[[rule]]\naction = \"keep\"\n");
    node.append(reads_of("a", 10..15));
    let output = node.finish(&mut node.start());
    assert_eq!((lines(&output).count(), weight(&output)), (1 + 1 + 5, 15));
}

#[test]
#[ignore = "needs fluent-bit-4.0"]
fn a_fluent_bit_that_makes_the_module_anew_for_each_chunk_loses_nothing() {
    let program = programs::find("FLUENT_BIT_BEFORE_4_1", "fluent-bit-4.0");
    let node = Node::bare_with(program);
    node.run_init(&["--audit-log", "audit.log", "--to-file", "out.log"]);
    let steady = Recording::steady();
    let raw = steady.read();
    node.append(&raw);
    let mut fluent_bit = node.start();
    fluent_bit.wait_until("every event is counted", || weight(&node.output()) >= weight(&raw));
    stop(&mut fluent_bit);
    steady.assert_accounted_for(&node.output(), 0.9);
}
