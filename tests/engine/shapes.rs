//! Events and log lines with what shippers, stores and log readers put around them.

use serde_json::{Value, json};

use super::hosts::{fold, untouched};
use crate::support::events::{Event, time};

/// The value that the event with this number has.
type Numbered = fn(usize) -> Value;

fn with_field(pointer: &str, value: Numbered) -> Vec<Event> {
    (1..4).map(|number| Event::read().set(pointer, value(number))).collect()
}

#[test]
fn a_shippers_times_positions_and_record_ids_are_ignored_at_any_depth() {
    let fields: [(&str, Numbered); 5] = [
        ("/openshift/sequence", |number| (1_772_445_600_000_006_000 + number).into()),
        ("/p_row_id", |number| format!("f3a1c9{number}e0").into()),
        ("/insertId", |number| "x".repeat(number).into()),
        ("/event/ingested", |number| time(number as f64).into()),
        ("/log/file/offset", |number| (number * 700).into()),
    ];
    for (pointer, value) in fields {
        assert_eq!(untouched("", with_field(pointer, value)), [0], "{pointer}");
    }
}

#[test]
fn nothing_is_ignored_in_what_the_api_server_says_of_an_authentication() {
    let events = with_field("/authenticationMetadata/checkedAt", |number| time(number as f64).into());
    assert_eq!(untouched("", events.clone()).len(), events.len());
}

#[test]
fn any_other_field_of_a_shipper_is_compared_unless_the_policy_names_it() {
    let traced = || with_field("/meta/trace", |number| format!("t{number}").into());
    assert_eq!(untouched("", traced()), [0, 1, 2]);
    assert_eq!(untouched("ignore_log_fields = [\"trace\"]", traced()), [0]);
    assert_eq!(untouched("", with_field("/p_row_id", |number| "x".repeat(64 + number).into())), [0, 1, 2]);
    let in_a_body = with_field("/requestObject/trace", |number| number.into());
    assert_eq!(untouched("ignore_log_fields = [\"trace\"]", in_a_body), [0, 1, 2]);
}

#[test]
fn an_event_behind_a_readers_prefix_folds_and_keeps_the_prefix() {
    let prefixes: [fn(&str, &str) -> String; 4] = [
        |now, server| format!("{now} {{job=\"audit\", host=\"{server}\"}} "),
        |_, server| format!("kube-system {server} kube-apiserver "),
        |now, server| format!("[pod/{server}/kube-apiserver] {now} "),
        |now, server| format!("{server}\t{now}\t"),
    ];
    for prefix in prefixes {
        let line = |(number, server): (usize, &str)| {
            prefix(&time(number as f64), server) + &Event::read().line(number, number as f64)
        };
        let input: Vec<String> = ["a", "a", "a", "b"].into_iter().enumerate().map(line).collect();
        let folded = fold("", &input);
        assert_eq!(folded.untouched(), [0, 3]);
        let bytes = input[1].len() + input[2].len();
        let start = format!("{}{{\"folded\":{{\"count\":2,\"bytes\":{bytes},", prefix(&time(1.0), "a"));
        assert!(folded.lines[2].starts_with(&start), "{}", folded.lines[2]);
    }
}

#[test]
fn a_log_line_behind_a_second_clock_folds() {
    let lines: [fn(usize) -> String; 3] = [
        |second| json!({"time": time(second as f64), "msg": "synced"}).to_string(),
        |second| format!("I0101 00:00:0{second}.000000       1 loop.go:7] synced"),
        |second| format!("{}\tINFO\tsynced\t{{\"controller\": \"pods\"}}", time(second as f64)),
    ];
    for line in lines {
        let input: Vec<String> =
            (0..4).map(|second| format!("{} {}", time(second as f64), line(second))).collect();
        assert_eq!(fold("presets = [\"log-lines\"]", &input).untouched(), [0], "{}", input[0]);
    }
}
