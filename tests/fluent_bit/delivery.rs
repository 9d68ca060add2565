//! From a real Fluent Bit to a local CloudWatch Logs and S3.

use std::fs;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use serde_json::Value;

use super::logs::{assert_none_lost, parts, reads_of, records, update_with};
use super::node::{Node, stop, with_cloudwatch_on, with_settings, without_end};
use crate::support::cloudwatch::CloudWatch;
use crate::support::programs::{self, Running, Signal};
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

const GROUP: &str = "/clusters/test/audit";

fn node_that_ships_to(port: u16, flags: &[&str]) -> Node {
    let node = Node::init(&[&["--log-group", GROUP], flags].concat());
    node.edit_config(|config| with_cloudwatch_on(&config, port));
    node
}

fn node_and_cloudwatch() -> (Node, CloudWatch) {
    let port = programs::free_port();
    (node_that_ships_to(port, &[]), CloudWatch::start_on(port, true))
}

/// Waits for `events` to arrive, and stops Fluent Bit, which shows any that arrive twice.
fn delivered(node: &Node, fluent_bit: &mut Running, cloudwatch: &CloudWatch, events: usize) -> Vec<u8> {
    node.drain(fluent_bit);
    fluent_bit.wait_until("everything is delivered", || weight(&cloudwatch.read(GROUP)) > events as u64);
    stop(fluent_bit);
    without_end(&cloudwatch.read(GROUP))
}

#[test]
#[ignore = "needs fluent-bit 4.2.2, moto_server, curl"]
fn storm_reaches_cloudwatch_through_rotations() {
    let (node, cloudwatch) = node_and_cloudwatch();
    let node = node.since([4, 2, 2], "cuts storm's largest events for CloudWatch");
    let storm = Recording::storm();
    let raw = storm.read();
    let mut fluent_bit = node.start();
    let mut events = 0;
    for (number, part) in parts(&raw, 4).iter().enumerate() {
        // The API server rotates whether or not the old file has been read.
        node.append(part);
        let is_open = || node.metric("auditfold_events_in_total") > Some(events);
        fluent_bit.wait_until("the new file is open", is_open);
        node.rotate(number);
        events += lines(part).count() as u64;
        let is_read = || node.metric("auditfold_events_in_total") >= Some(events);
        fluent_bit.wait_until("the old file is read", is_read);
    }
    let output = delivered(&node, &mut fluent_bit, &cloudwatch, lines(&raw).count());
    storm.assert_accounted_for(&output, storm.figure(10.0, 5.0));
}

#[test]
#[ignore = "needs fluent-bit, moto_server, curl"]
fn an_outage_of_cloudwatch_loses_nothing_even_with_a_restart_in_it() {
    let port = programs::free_port();
    let node = node_that_ships_to(port, &[]);
    let steady = Recording::steady();
    let raw = steady.read();
    let halves = parts(&raw, 2);
    node.append(&halves[0]);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &halves[0]);
    fluent_bit.wait_until_it_says("failed to flush chunk");
    stop(&mut fluent_bit);

    node.append(&halves[1]);
    let mut fluent_bit = node.start();
    fluent_bit.wait_until_it_says("failed to flush chunk");
    let cloudwatch = CloudWatch::start_on(port, true);
    steady.assert_accounted_for(&delivered(&node, &mut fluent_bit, &cloudwatch, lines(&raw).count()), 2.0);
}

#[test]
#[ignore = "needs fluent-bit, moto_server, curl"]
fn folding_goes_on_while_cloudwatch_hangs() {
    let (node, cloudwatch) = node_and_cloudwatch();
    let raw = Recording::steady().read();
    cloudwatch.server.signal(Signal::STOP);
    node.append(&raw);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &raw);
    cloudwatch.server.signal(Signal::CONT);
    assert_none_lost(&raw, &delivered(&node, &mut fluent_bit, &cloudwatch, lines(&raw).count()));
}

#[test]
#[ignore = "needs fluent-bit, moto_server, curl"]
fn an_event_over_1_mb_reaches_cloudwatch_without_its_bodies() {
    let (node, cloudwatch) = node_and_cloudwatch();
    let text = |unit: &str, times| format!("\"{}\"", unit.repeat(times));
    let limit = if node.version() < vec![4, 2, 2] { 262_118 } else { 1_000_000 };
    let script = fs::read_to_string(node.path("folder/fit-cloudwatch.lua")).unwrap();
    let script = script.replace("LIMIT = 1000000", &format!("LIMIT = {limit}"));
    fs::write(node.path("folder/fit-cloudwatch.lua"), script).unwrap();
    let fits = update_with(&text("x", limit / 2 - 1000), 0);
    let six_megabytes = update_with(&text("x", 3 << 20), 1);
    let large_once_escaped = update_with(&text(r#"\""#, limit / 7), 2);
    let no_event = format!("a{}\n", "é".repeat(600_000));
    node.append([&*fits, &six_megabytes, &large_once_escaped, &no_event, &reads_of("a", 3..13)].concat());
    let mut fluent_bit = node.start();
    let output = delivered(&node, &mut fluent_bit, &cloudwatch, 14);

    let arrived: Vec<&str> = std::str::from_utf8(&output).unwrap().lines().collect();
    assert!(arrived[0] == fits.trim_end());
    for (record, event) in arrived[1..].iter().zip([six_megabytes, large_once_escaped]) {
        let mut expected = records(event.as_bytes()).next().unwrap();
        expected.as_object_mut().unwrap().retain(|field, _| !field.ends_with("Object"));
        expected["annotations"]["audit.k8s.io/truncated"] = "true".into();
        assert_eq!(serde_json::from_str::<Value>(record).unwrap(), expected);
    }
    assert!(no_event.starts_with(arrived[3].strip_suffix("[Truncated...]").unwrap()));
    assert_eq!((arrived.len(), weight(&output)), (6, 14));
    assert_eq!(fluent_bit.said().matches("to fit CloudWatch").count(), 3);
}

#[test]
#[ignore = "needs fluent-bit, moto_server, curl"]
fn the_raw_log_reaches_s3_beside_the_folded_one() {
    let port = programs::free_port();
    let node = node_that_ships_to(port, &["--raw-to-s3", "raw-audit"]);
    let (cloudwatch, s3) = (CloudWatch::start_on(port, true), CloudWatch::start());
    let agent = ureq::Agent::new_with_config(ureq::Agent::config_builder().proxy(None).build());
    let bucket = format!("{}/raw-audit", s3.endpoint());
    let get = |url: &str| {
        let signed = "AWS4-HMAC-SHA256 Credential=testing/20250101/us-east-1/s3/aws4_request";
        agent.get(url).header("Authorization", signed).call().unwrap().body_mut().read_to_vec().unwrap()
    };
    agent.put(&bucket).send_empty().unwrap();
    node.edit_config(|config| with_settings(&config, "s3", &[("endpoint", &s3.endpoint())]));

    let steady = Recording::steady();
    let raw = steady.read();
    node.append(&raw);
    steady.assert_accounted_for(&delivered(&node, &mut node.start(), &cloudwatch, lines(&raw).count()), 3.0);

    let listing = String::from_utf8(get(&bucket)).unwrap();
    let mut stored = Vec::new();
    for key in listing.split("<Key>").skip(1).map(|rest| rest.split_once("</Key>").unwrap().0) {
        MultiGzDecoder::new(&*get(&format!("{bucket}/{key}"))).read_to_end(&mut stored).unwrap();
    }
    assert!(without_end(&stored) == raw, "{} bytes were stored of {}", stored.len(), raw.len());
}
