//! No line stops the module inside a real Fluent Bit, or is lost in it.

use super::logs::{read_of, reads_of, records, update_with};
use super::node::{Node, RELEASE_LATE};
use crate::support::events::file;
use crate::support::hostile::Ordeal;
use crate::support::{lines, weight};

/// Ships `log` and then ten repeats, asserts that those still fold, and returns what came of `log`.
fn shipped(log: &[u8]) -> Vec<u8> {
    let node = Node::to_file();
    node.set_policy(RELEASE_LATE);
    let output = node.ship_with_a_restart(&[log, reads_of("afterwards", 0..10).as_bytes()].concat());
    let is_repeat = |line: &&[u8]| memchr::memmem::find(line, b"system:node:afterwards").is_some();
    let (repeats, rest): (Vec<_>, Vec<_>) =
        output.split_inclusive(|&byte| byte == b'\n').partition(is_repeat);
    assert_eq!((repeats.len(), weight(&repeats.concat())), (2, 10));
    rest.concat()
}

/// Each line comes three times, so that one that was taken for a repeat would show.
fn assert_pass_unchanged(bad_lines: &[&str]) {
    let log: String = bad_lines.iter().map(|line| format!("{}\n", line.trim_end()).repeat(3)).collect();
    let output = shipped(log.as_bytes());
    for (line, expected) in lines(&output).zip(log.lines()) {
        assert!(line == expected.as_bytes(), "{expected:.300} became {:.300}", String::from_utf8_lossy(line));
    }
    assert_eq!(output.len(), log.len());
}

fn event_with(old: &str, new: &str) -> String {
    let event = read_of("a", 0);
    assert!(event.contains(old));
    event.replace(old, new)
}

#[test]
#[ignore = "needs fluent-bit"]
fn hostile_lines_pass_byte_for_byte() {
    // Fluent Bit itself replaces invalid UTF-8.
    let ordeal = Ordeal::of(|line| str::from_utf8(line).is_ok());
    let output = shipped(&file(&ordeal.input));
    ordeal.assert_survived(&output);
}

#[test]
#[ignore = "needs fluent-bit"]
fn deep_and_large_events_pass_unchanged() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let large = format!("\"{}\"", "x".repeat(3 << 20));
    assert_pass_unchanged(&[
        &deep,
        &"{\"a\":".repeat(200_000),
        &update_with(&deep, 0),
        &update_with(&large, 1),
    ]);
}

#[test]
#[ignore = "needs fluent-bit"]
fn lines_that_are_no_events_pass_unchanged() {
    assert_pass_unchanged(&[
        "null",
        "",
        "[]",
        "{}",
        "17",
        "plain \"text\" with a \\ and a \t in it",
        &format!("{}[Truncated...]", &read_of("a", 0)[..300]),
        &event_with(r#""verb":"get""#, r#""verb":"get","verb":"delete""#),
        &event_with(r#""verb":"get""#, r#""verb":"get","v\u0065rb":"delete""#),
        &event_with(r#""verb":"get""#, r#""verb":["get"]"#),
        &event_with(r#""user":{"#, r#""user":7,"other":{"#),
        &event_with("2026-01-01T00", "yesterday"),
    ]);
}

#[test]
#[ignore = "needs fluent-bit"]
fn text_that_imitates_a_tick_or_a_count_is_only_text() {
    assert_pass_unchanged(&[
        r#"{"auditfold":"tick"}"#,
        r#"{"auditfold":"tick","copies":250}"#,
        r#"","auditfold":"tick"#,
        &event_with(r#"{"kind""#, r#"{"folded":{"count":1},"kind""#),
    ]);
    let agent = r#"\"},{\"auditfold\":\"tick\"},\"folded\":{\"count\":99}"#;
    let output = shipped(reads_of("a", 0..5).replace("kubelet/", agent).as_bytes());
    assert_eq!((lines(&output).count(), weight(&output)), (2, 5));
}

#[test]
#[ignore = "needs fluent-bit"]
fn lone_surrogates_and_wild_times_are_all_counted() {
    let log = [event_with("kubelet/", r"\ud800"), event_with("2026-", "0001-"), event_with("2026-", "9999-")];
    let output = shipped(log.concat().as_bytes());
    let output = String::from_utf8(output).unwrap();
    assert_eq!(output.lines().count(), 3);
    assert!(output.starts_with(&log[0]), "{output}");
    assert!(["0001-", "9999-"].iter().all(|year| output.contains(year)), "{output}");
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_nul_byte_passes_unchanged() {
    assert_pass_unchanged(&[
        "before\0after",
        &event_with("kubelet/", "\0"),
        &update_with(r#""\u0000""#, 0).replace("system:node:large", "alice"),
    ]);
}

#[test]
#[ignore = "needs fluent-bit"]
fn fluent_bit_replaces_invalid_utf_8_and_the_line_arrives() {
    let log = b"before \xff\xc3 after\n".repeat(3);
    let output = shipped(&log);
    assert_eq!(String::from_utf8(output).unwrap(), String::from_utf8_lossy(&log));
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_line_too_long_for_tail_is_skipped_with_a_warning_and_the_file_is_read_on() {
    let node = Node::to_file();
    node.append(vec![b'x'; 65 << 20]);
    let mut fluent_bit = node.start();
    fluent_bit.wait_until_it_says("Skipping long lines");
    node.append(format!("\n{}", reads_of("a", 0..10)));
    let output = node.finish(&mut fluent_bit);
    assert_eq!((lines(&output).count(), weight(&output)), (2, 10));
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_flood_of_distinct_keys_does_not_stop_a_steady_flood_from_folding() {
    let node = Node::to_file();
    node.set_policy("release_after = \"2s\"\nmax_keys = 100\n");
    let pairs = (0..3000).map(|serial| read_of(&format!("n{serial}"), serial) + &read_of("steady", serial));
    node.append(pairs.collect::<String>());
    let output = node.finish(&mut node.start());
    assert_eq!(weight(&output), 6000);
    let steady = records(&output).filter(|record| record["objectRef"]["name"] == "steady").count();
    assert!(steady < 100, "{steady} records of 3000 repeats");
}
