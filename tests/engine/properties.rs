//! Seeded property tests. `oracles::folding`, behind `natively`, adds up the weights of every run and holds the
//! fast path against the slow one.

use std::collections::BTreeMap;

use auditfold_engine::{Policy, oracles};
use fastrand::Rng;
use serde_json::{Value, json};

use super::hosts::{assert_same_records, natively, through_component, through_module};
use crate::support::events::{Event, file, time};
use crate::support::lines;
use crate::support::recordings::Recording;

/// Bytes that mean something to one of the parsers.
const FRAGMENTS: [&[u8]; 30] = [
    b"\"",
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b" ",
    b"\t",
    b"0",
    b"1",
    b"9",
    b"-",
    b".",
    b"e",
    b"&",
    b"a",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b"\\u0026",
    b"\\u0061",
    b"\\ud800",
    b"\\ud83d\\ude00",
    b"\\\\",
    b"\\\"",
    b"null",
    b"\"verb\":\"get\",",
    b"\\/",
];

fn mutated(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    let mut text = text.to_vec();
    for _ in 0..rng.usize(1..3) {
        let (at, fragment) = (rng.usize(..=text.len()), rng.choice(FRAGMENTS).unwrap());
        let removed = [0, fragment.len(), fragment.len(), rng.usize(..9)][rng.usize(..4)];
        text.splice(at..text.len().min(at + removed), fragment.iter().copied());
    }
    text
}

/// One recorded event of each verb and resource.
fn recorded_kinds() -> Vec<Vec<u8>> {
    let log = Recording::named("storm-without-crds").read();
    let kind = |event: Value| {
        [&event["verb"], &event["objectRef"]["resource"], &event["level"]].map(Value::to_string)
    };
    let kinds =
        lines(&log).step_by(7).map(|line| (kind(serde_json::from_slice(line).unwrap()), line.to_vec()));
    let kinds: BTreeMap<_, _> =
        kinds.filter(|(kind, _)| kind[0] != "\"watch\"" || kind[1] == "\"pods\"").collect();
    kinds.into_values().collect()
}

fn random_event(rng: &mut Rng) -> Event {
    let version = rng.usize(8..12);
    let event = match rng.u8(..5) {
        0 => Event::lease_renewal(version),
        1 => Event::new("watch", "/pods", "")
            .query(&format!("resourceVersion={}&timeoutSeconds={version}", version - 8)),
        2 => Event::write("update", "example.com/widgets", json!({"spec": rng.u8(..2)}), [version, version]),
        3 => Event::new("get", ["/secrets", "/pods"][rng.usize(..2)], ["a", "b"][rng.usize(..2)]),
        _ => Event::new("delete", "/pods", "a"),
    };
    event
        .by(["system:node:a", "system:node:a", "system:node:b", "someone"][rng.usize(..4)])
        .code([200, 200, 200, 404, 403][rng.usize(..5)])
}

fn random_log(rng: &mut Rng, events: usize) -> Vec<String> {
    let mut now = 0.0;
    let mut next = |number| {
        now += rng.f64() * 4.0 - 1.0;
        random_event(rng).line(number, if rng.u8(..50) == 0 { now + 1e8 * (rng.f64() - 0.5) } else { now })
    };
    (0..events).map(&mut next).collect()
}

/// Events and bytes, by the values at `pointers`.
fn table(log: &[u8], pointers: &[&str]) -> BTreeMap<String, [u64; 2]> {
    let mut table = BTreeMap::<String, [u64; 2]>::new();
    for line in lines(log) {
        let record: Value = serde_json::from_slice(line).unwrap();
        let row = table
            .entry(format!("{:?}", pointers.iter().map(|at| record.pointer(at)).collect::<Vec<_>>()))
            .or_default();
        row[0] += record["folded"]["count"].as_u64().unwrap_or(1);
        row[1] += record["folded"]["bytes"].as_u64().unwrap_or(line.len() as u64);
    }
    table
}

#[test]
fn the_weights_add_up_by_caller_verb_object_and_code() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let policy = format!(
            "window = \"{}s\"\nfull_body_every = \"{}s\"\nmax_keys = {}",
            rng.u32(1..200),
            rng.u32(..400),
            rng.u32(1..80)
        );
        let input = random_log(rng, 400);
        let (log, output) = (file(&input), natively(&policy, &input));
        let pointers =
            ["/user/username", "/verb", "/objectRef/resource", "/objectRef/name", "/responseStatus/code"];
        assert_eq!(table(&output, &pointers), table(&log, &pointers), "seed {seed}");
        assert_same_records(&output, &through_component(&policy, &log), "the component");
        assert_same_records(&output, &through_module(&policy, &log), "the module");
    }
}

#[test]
fn the_weights_of_a_sample_add_up_for_each_exact_field() {
    let fields = [
        ("caller", "/user/username"),
        ("verb", "/verb"),
        ("resource", "/objectRef/resource"),
        ("code", "/responseStatus/code"),
        ("name", "/objectRef/name"),
        ("namespace", "/objectRef/namespace"),
        ("stage", "/stage"),
        ("user_agent", "/userAgent"),
        ("source_ip", "/sourceIPs/0"),
    ];
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let (names, pointers): (Vec<_>, Vec<_>) = fields.into_iter().filter(|_| rng.bool()).unzip();
        let one_in = rng.usize(1..20);
        let policy = format!(
            "[[rule]]\naction = \"sample\"\none_in = {one_in}\nexact = {names:?}\nreach_protected = true"
        );
        let mut event = |number: usize| {
            let event = random_event(rng)
                .set("/objectRef/namespace", ["a", "b"][rng.usize(..2)])
                .set("/userAgent", ["x", "y"][rng.usize(..2)]);
            let event = event.set("/stage", ["ResponseStarted", "ResponseComplete"][rng.usize(..2)]);
            event.set("/sourceIPs/0", ["10.0.0.1", "10.0.0.2"][rng.usize(..2)]).line(number, number as f64)
        };
        let input: Vec<String> = (0..400).map(&mut event).collect();
        let (expected, output) = (table(&file(&input), &pointers), natively(&policy, &input));
        assert_eq!(table(&output, &pointers), expected, "seed {seed}");
        let records =
            expected.values().map(|[events, _]| 1 + (*events as usize - 1).div_ceil(one_in)).sum::<usize>();
        assert_eq!(lines(&output).count(), records, "seed {seed}");
    }
}

/// Whether the documented default policy may ignore a change here. It knows nothing of the engine.
fn may_be_ignored(event: &Value, pointer: &str) -> bool {
    let resource = event["objectRef"]["resource"].as_str().unwrap_or("");
    let is_heartbeat_or_loop =
        ["leases", "configmaps", "endpoints", "nodes", "updaterequests"].contains(&resource);
    let noise = ["resourceVersion", "managedFields", "renewTime", "lastHeartbeatTime", "updation-time"];
    ["/auditID", "/requestReceivedTimestamp", "/stageTimestamp"].contains(&pointer)
        || is_heartbeat_or_loop && noise.iter().any(|key| pointer.contains(key))
}

fn leaves(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, value)| {
                leaves(value, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found)
            });
        }
        Value::Array(elements) if !elements.is_empty() => {
            elements
                .iter()
                .enumerate()
                .for_each(|(index, value)| leaves(value, format!("{pointer}/{index}"), found));
        }
        _ => found.push(pointer),
    }
}

#[test]
fn a_change_outside_the_ignored_paths_always_passes() {
    let (policy, rng) = (Policy::parse("").unwrap(), &mut Rng::with_seed(1));
    let mut changes = 0;
    for line in recorded_kinds() {
        let event: Value = serde_json::from_slice(&line).unwrap();
        let mut pointers = Vec::new();
        leaves(&event, String::new(), &mut pointers);
        pointers.retain(|pointer| !may_be_ignored(&event, pointer));
        let original = event.to_string();
        for pointer in rng.choose_multiple(pointers, 60) {
            let mut changed = event.clone();
            let leaf = changed.pointer_mut(&pointer).unwrap();
            // Mostly of the same length, which is the change that a template could miss.
            *leaf = match leaf.as_str().filter(|text| text.is_ascii() && !text.is_empty()) {
                Some(text) => format!("~{}", &text[1..]).into(),
                None => leaf.as_u64().map_or(json!({"new": 1}), |number| json!(number ^ 1)),
            };
            let changed = changed.to_string();
            let records =
                oracles::folding(&policy, &[original.as_bytes(), original.as_bytes(), changed.as_bytes()]);
            assert!(
                records.contains(&changed.into_bytes()),
                "a change at {pointer} was dropped from {original}"
            );
            changes += 1;
        }
    }
    assert!(changes > 1000, "{changes}");
}

/// Every way of comparing, and each kind of hole, has its edges at some length and place.
#[test]
fn a_template_sees_a_change_of_any_byte_at_any_length() {
    for padding in (0..1024).step_by(61) {
        let event = Event::lease_renewal(12_345_678_901 >> (padding % 32)).query("timeout=1m0s");
        let line = event.set("/userAgent", "x".repeat(padding)).line(0, 0.0).into_bytes();
        let mut input = Vec::new();
        for at in 0..line.len() {
            let mut changed = line.clone();
            changed[at] = [b'"', b'\\', b'0', b':', b'&', 0x80, line[at] ^ 1][(at + padding) % 7];
            input.extend([line.clone(), changed]);
        }
        assert_same_records(&natively("", &input), &through_component("", &file(&input)), "the component");
    }
}

#[test]
fn no_damage_to_an_event_traps_a_host_or_loses_a_line() {
    let rng = &mut Rng::with_seed(2);
    let policy = "presets = [\"log-lines\", \"forbidden-loops\"]";
    let log_lines =
        [&b"I0317 18:36:00.123456 1 a.go:1] waiting"[..], b"a=\"b\" ts=2026-03-17T18:36:00Z msg=c"]
            .map(Vec::from);
    let mut input = Vec::new();
    for line in recorded_kinds().into_iter().chain(log_lines) {
        for _ in 0..60 {
            input.extend([line.clone(), mutated(rng, &line)]);
        }
    }
    let output = natively(policy, &input);
    assert_same_records(&output, &through_component(policy, &file(&input)), "the component");
    input.retain(|line| str::from_utf8(line).is_ok());
    assert_same_records(&natively(policy, &input), &through_module(policy, &file(&input)), "the module");
}

fn random_json(rng: &mut Rng, depth: u8) -> Value {
    let text = |rng: &mut Rng| -> String {
        (0..rng.u8(..12))
            .map(|_| rng.choice(['a', 'b', '"', '\\', '/', '\n', '\u{1}', '\u{7f}', 'é', '😀']).unwrap())
            .collect()
    };
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => json!([null, true, false])[rng.usize(..3)].clone(),
        1 => rng.i32(..).into(),
        2 => (rng.f64() * 10f64.powi(rng.i32(-30..30))).into(),
        3 | 4 => text(rng).into(),
        5 => (0..rng.u8(..4)).map(|_| random_json(rng, depth - 1)).collect(),
        6 => (0..rng.u8(..60)).map(|_| (format!("k{}", rng.u8(..)), json!(1))).collect(),
        _ => (0..rng.u8(..5)).map(|_| (text(rng), random_json(rng, depth - 1))).collect(),
    }
}

#[test]
fn the_json_scanner_agrees_with_serde_json() {
    let rng = &mut Rng::with_seed(3);
    let mut accepted_damage = 0;
    for _ in 0..3000 {
        let value = random_json(rng, 4);
        let text = if rng.bool() { format!("{value}") } else { format!("{value:#}") };
        assert!(oracles::json(text.as_bytes()), "{text}");
        oracles::json(text.replace("\"k1", "\"k2").as_bytes());
        accepted_damage += (0..8).filter(|_| oracles::json(&mutated(rng, text.as_bytes()))).count();
    }
    assert!(accepted_damage > 1000, "{accepted_damage}");
    assert!(recorded_kinds().iter().all(|line| oracles::json(line)));
    for (depth, is_accepted) in [(127, true), (128, false)] {
        assert_eq!(oracles::json(("[".repeat(depth) + &"]".repeat(depth)).as_bytes()), is_accepted);
    }
}

#[test]
fn the_time_parser_agrees_with_jiff() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..20_000 {
        let text =
            time(rng.f64() * 2.7e9 - 8e8).replace('Z', ["Z", "Z", "+02:00", "-0730", ""][rng.usize(..5)]);
        assert!(oracles::time(text.as_bytes()), "{text}");
        oracles::time(&mutated(rng, text.as_bytes()));
    }
}

#[test]
fn every_plausible_day_is_written_as_jiff_writes_it() {
    let days = jiff::civil::date(2000, 1, 1).series(jiff::Span::new().days(1));
    for day in days.take_while(|day| day.year() < 2090) {
        assert!(oracles::time(format!("{day}T23:59:59.999999Z").as_bytes()), "{day}");
    }
}

#[test]
fn the_address_parser_agrees_with_the_standard_library() {
    let rng = &mut Rng::with_seed(7);
    for address in
        ["10.0.3.7", "::1", "::", "fe80::1:2", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4"]
    {
        assert!(oracles::address(address.as_bytes()), "{address}");
        (0..3000).for_each(|_| _ = oracles::address(&mutated(rng, address.as_bytes())));
    }
}

#[test]
fn no_damage_to_a_policy_panics() {
    let rng = &mut Rng::with_seed(5);
    let policy = include_str!("../../configs/builtin/known-loops.toml");
    let valid = (0..600)
        .filter(|_| oracles::policy(&String::from_utf8_lossy(&mutated(rng, policy.as_bytes()))))
        .count();
    assert!((100..550).contains(&valid), "{valid}");
}

#[test]
fn a_packed_carrier_unpacks_to_the_same_bytes() {
    let (rng, kinds) = (&mut Rng::with_seed(6), recorded_kinds());
    for line in &kinds {
        oracles::packing(rng.choice(&kinds).unwrap(), line);
        let packed = oracles::packing(line, &mutated(rng, line));
        assert!(packed < line.len() / 3 || line.len() > 8000, "{packed} of {}", line.len());
    }
}
