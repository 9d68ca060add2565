//! Seeded property tests. `oracles::folding`, behind `natively`, adds up the weights of every run and holds the
//! fast path against the slow one.

use std::cell::Cell;
use std::collections::BTreeMap;

use auditfold_engine::{Policy, oracles};
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::hosts::{assert_same_records, natively, through_component, through_module};
use super::strategies::{self, damage, event, settings, stream};
use crate::support::events::{Event, file, log, time};
use crate::support::lines;
use crate::support::property::for_all;
use crate::support::recordings::Recording;

/// One recorded event of each verb and resource.
fn recorded_kinds() -> Vec<Vec<u8>> {
    let log = [Recording::storm_without_crds().read(), Recording::live_full().read()].concat();
    let kind = |event: Value| {
        [&event["verb"], &event["objectRef"]["resource"], &event["level"]].map(Value::to_string)
    };
    let kinds =
        lines(&log).step_by(11).map(|line| (kind(serde_json::from_slice(line).unwrap()), line.to_vec()));
    let kinds: BTreeMap<_, _> =
        kinds.filter(|(kind, _)| kind[0] != "\"watch\"" || kind[1] == "\"pods\"").collect();
    kinds.into_values().collect()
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
    for_all(50, (settings(), stream(event(), 500)), |(policy, input)| {
        let (log, output) = (file(&input), natively(&policy, &input));
        let pointers =
            ["/user/username", "/verb", "/objectRef/resource", "/objectRef/name", "/responseStatus/code"];
        assert_eq!(table(&output, &pointers), table(&log, &pointers));
        assert_same_records(&output, &through_component(&policy, &log), "the component");
        assert_same_records(&output, &through_module(&policy, &log), "the module");
    });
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
    let stage = select(&["ResponseStarted", "ResponseComplete"]);
    let variety = (select(&["a", "b"]), select(&["x", "y"]), stage, select(&["10.0.0.1", "10.0.0.2"]));
    let event = (event(), variety).prop_map(|(event, (namespace, agent, stage, address))| {
        let event = event.set("/objectRef/namespace", namespace).set("/userAgent", agent);
        event.set("/stage", stage).set("/sourceIPs/0", address)
    });
    let exact = subsequence(fields.to_vec(), 0..=fields.len());
    for_all(50, (exact, 1..20_usize, vec(event, 1..500)), |(exact, one_in, events)| {
        let (names, pointers): (Vec<_>, Vec<_>) = exact.into_iter().unzip();
        let policy = format!(
            "[[rule]]\naction = \"sample\"\none_in = {one_in}\nexact = {names:?}\nreach_protected = true"
        );
        let input = log(events, 1.0);
        let (expected, output) = (table(&file(&input), &pointers), natively(&policy, &input));
        assert_eq!(table(&output, &pointers), expected);
        let records =
            expected.values().map(|[events, _]| 1 + (*events as usize - 1).div_ceil(one_in)).sum::<usize>();
        assert_eq!(lines(&output).count(), records);
    });
}

/// A change of the same length gives any value another form, except these two.
fn may_be_ignored(pointer: &str) -> bool {
    ["/auditID", "/stageTimestamp"].contains(&pointer)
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
fn a_change_outside_the_ignored_forms_always_passes() {
    let [usual, strict] = ["", "strict = true"].map(|policy| Policy::parse(policy).unwrap());
    let changes = Cell::new(0);
    for line in recorded_kinds() {
        let event: Value = serde_json::from_slice(&line).unwrap();
        let mut pointers = Vec::new();
        leaves(&event, String::new(), &mut pointers);
        pointers.retain(|pointer| !may_be_ignored(pointer));
        let original = event.to_string();
        let most = pointers.len().min(60);
        for_all(1, subsequence(pointers, most), |pointers| {
            for pointer in pointers {
                let mut changed = event.clone();
                let leaf = changed.pointer_mut(&pointer).unwrap();
                // Mostly of the same length, which is the change that a template could miss.
                *leaf = match leaf.as_str().filter(|text| text.is_ascii() && !text.is_empty()) {
                    Some(text) => format!("~{}", &text[1..]).into(),
                    None => leaf.as_u64().map_or(json!({"new": 1}), |number| json!(number ^ 1)),
                };
                let changed = changed.to_string();
                let is_read = matches!(event["verb"].as_str(), Some("get" | "list"));
                let records = oracles::folding(
                    if is_read && pointer.starts_with("/responseObject") { &strict } else { &usual },
                    &[original.as_bytes(), original.as_bytes(), changed.as_bytes()],
                );
                assert!(
                    records.contains(&changed.into_bytes()),
                    "a change at {pointer} was dropped from {original}"
                );
                changes.update(|changes| changes + 1);
            }
        });
    }
    assert!(changes.get() > 1000, "{changes:?}");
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
    let policy = "presets = [\"log-lines\", \"forbidden-loops\"]";
    let log_lines =
        [&b"I0317 18:36:00.123456 1 a.go:1] waiting"[..], b"a=\"b\" ts=2026-03-17T18:36:00Z msg=c"]
            .map(Vec::from);
    let kinds: Vec<Vec<u8>> = recorded_kinds().into_iter().chain(log_lines).collect();
    for_all(6, vec(vec(damage(), 0..20), kinds.len()), |damages| {
        let mut input = Vec::new();
        for (line, damages) in kinds.iter().zip(damages) {
            input.extend(damages.iter().flat_map(|damage| [line.clone(), damage.done_to(line)]));
        }
        let output = natively(policy, &input);
        assert_same_records(&output, &through_component(policy, &file(&input)), "the component");
        input.retain(|line| str::from_utf8(line).is_ok());
        assert_same_records(&natively(policy, &input), &through_module(policy, &file(&input)), "the module");
    });
}

#[test]
fn the_json_scanner_agrees_with_serde_json() {
    let accepted_damage = Cell::new(0);
    for_all(3000, (strategies::json(), any::<bool>(), vec(damage(), 8)), |(value, is_indented, damages)| {
        let text = if is_indented { format!("{value:#}") } else { format!("{value}") };
        assert!(oracles::json(text.as_bytes()), "{text}");
        oracles::json(text.replace("\"k1", "\"k2").as_bytes());
        let accepted = damages.iter().filter(|damage| oracles::json(&damage.done_to(&text))).count();
        accepted_damage.update(|so_far| so_far + accepted);
    });
    assert!(accepted_damage.get() > 1000, "{accepted_damage:?}");
    assert!(recorded_kinds().iter().all(|line| oracles::json(line)));
    for (depth, is_accepted) in [(127, true), (128, false)] {
        assert_eq!(oracles::json(("[".repeat(depth) + &"]".repeat(depth)).as_bytes()), is_accepted);
    }
}

#[test]
fn a_scan_that_recalls_earlier_values_leaves_the_same_tape() {
    let kinds = recorded_kinds();
    for_all(1, vec(vec(damage(), 4), kinds.len()), |damages| {
        for (line, damages) in kinds.iter().zip(damages) {
            damages.iter().for_each(|damage| oracles::json_after(line, &damage.done_to(line)));
        }
    });
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    for depth in [110, 111, 112, 127] {
        (1..20)
            .for_each(|more| oracles::json_after(nested(depth).as_bytes(), nested(depth + more).as_bytes()));
    }
    // Each value recalls the one before it, a few levels further down.
    let deeper_and_deeper =
        |last: usize| format!("[{}]", Vec::from_iter((60..=last).step_by(11).map(nested)).join(","));
    assert!(oracles::json(deeper_and_deeper(126).as_bytes()));
    assert!(!oracles::json(deeper_and_deeper(137).as_bytes()));
}

#[test]
fn a_scan_that_recalls_values_of_the_same_text_agrees_with_serde_json() {
    let kinds = recorded_kinds();
    for_all(1, vec(damage(), kinds.len()), |damages| {
        for (line, damage) in kinds.iter().zip(damages) {
            let both = |second: &[u8]| [b"{\"a\":", &line[..], b",\"b\":[", second, b"]}"].concat();
            assert!(oracles::json(&both(line)));
            oracles::json(&both(&damage.done_to(line)));
        }
    });
}

#[test]
fn the_time_parser_agrees_with_jiff() {
    let zone = select(&["Z", "Z", "+02:00", "-0730", ""]);
    for_all(20_000, (-8e8..1.9e9, zone, damage()), |(seconds, zone, damage)| {
        let text = time(seconds).replace('Z', zone);
        assert!(oracles::time(text.as_bytes()), "{text}");
        oracles::time(&damage.done_to(text));
    });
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
    for address in
        ["10.0.3.7", "::1", "::", "fe80::1:2", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4"]
    {
        assert!(oracles::address(address.as_bytes()), "{address}");
        for_all(3000, damage(), |damage| _ = oracles::address(&damage.done_to(address)));
    }
}

#[test]
#[ignore = "needs time"]
fn no_damage_to_a_policy_panics() {
    let policy = include_str!("../../configs/builtin/known-loops.toml");
    let valid = Cell::new(0);
    for_all(600, damage(), |damage| {
        let is_valid = oracles::policy(&String::from_utf8_lossy(&damage.done_to(policy)));
        valid.update(|so_far| so_far + u32::from(is_valid));
    });
    assert!((100..550).contains(&valid.get()), "{valid:?}");
}

#[test]
fn a_packed_carrier_unpacks_to_the_same_bytes() {
    let kinds = recorded_kinds();
    for_all(1, vec((0..kinds.len(), damage()), kinds.len()), |choices| {
        for (line, (other, damage)) in kinds.iter().zip(choices) {
            oracles::packing(&kinds[other], line);
            let packed = oracles::packing(line, &damage.done_to(line));
            assert!(packed < line.len() / 3 || line.len() > 8000, "{packed} of {}", line.len());
        }
    });
}
