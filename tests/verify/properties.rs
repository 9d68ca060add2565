//! Any honest log passes, and none does after one act of damage.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::loops::ALL;
use super::pair::{NONE, Pair, at, bump, by_time};
use crate::support::property::for_all;

/// Some loops, each at its own pace, a few writes by a person into them, and perhaps a restart.
fn honest_logs() -> impl Strategy<Value = Pair> {
    let pace = (prop::sample::select(vec![0.7, 5.0, 31.0, 140.0, 420.0]), 3..25_usize, 0..600_u32);
    let loops = (prop::sample::subsequence(ALL.to_vec(), 2..6), prop::collection::vec(pace, 6));
    (loops, prop::collection::vec(any::<Index>(), 0..3), any::<Index>(), any::<bool>()).prop_map(
        |((steps, paces), intrusions, restart, has_restart)| {
            let mut raw = Vec::new();
            for (number, (step, (interval, count, start))) in (0..).zip(steps.into_iter().zip(paces)) {
                let seconds = |n: usize| f64::from(start) + f64::from(number) / 100.0 + n as f64 * interval;
                raw.extend((0..count).map(|n| at(seconds(n), step(n, seconds(n)))));
                for n in intrusions.iter().map(|place| place.index(count)).filter(|_| number == 0) {
                    raw.push(at(seconds(n) + 0.3, step(n, seconds(n)).by("dana")));
                }
            }
            let raw = by_time(raw);
            let (before, after) = raw.split_at(if has_restart { restart.index(raw.len()) } else { 0 });
            let records = [before, after].map(|part| Pair::filtered(part.to_vec(), "").records).concat();
            Pair { raw, records, policy: String::new() }
        },
    )
}

/// Each returns nothing if the log offers no place for it.
type Damage = fn(&mut Pair, [Index; 2]) -> Option<()>;

const DAMAGES: [(&str, Damage); 8] = [
    ("drop a record", |pair, [one, _]| {
        pair.records.remove(one.index(pair.records.len()));
        Some(())
    }),
    ("repeat a record", |pair, [one, place]| {
        pair.records.insert(place.index(pair.records.len()), one.get(&pair.records).clone());
        Some(())
    }),
    ("edit a record", |pair, [one, field]| {
        change_one_value(one.get_mut(&mut pair.records), field, &["/folded"])
    }),
    ("move a count", move_a_count),
    ("move an event to another minute", move_within_minutes),
    ("swap a pointer", swap_a_pointer),
    ("fold an event that differs", |pair, [one, field]| {
        let has_record = |event: &Value| pair.records.iter().any(|record| is_record_of(record, event));
        let dropped: Vec<usize> = (0..pair.raw.len()).filter(|&at| !has_record(&pair.raw[at])).collect();
        change_one_value(&mut pair.raw[pick(&dropped, one)?], field, &["/auditID"])
    }),
    ("lose an event", |pair, [one, _]| {
        let mut lost = one.get(&pair.raw).clone();
        lost["auditID"] = "lost".into();
        pair.raw = by_time([pair.raw.clone(), vec![lost]].concat());
        Some(())
    }),
];

fn is_record_of(record: &Value, event: &Value) -> bool {
    ["auditID", "requestURI", "user"].iter().all(|field| record[field] == event[field])
}

fn pick(places: &[usize], index: Index) -> Option<usize> {
    (!places.is_empty()).then(|| *index.get(places))
}

fn pointers_to_values(value: &Value, pointer: String, found: &mut Vec<String>) {
    let mut go_on = |step: String, child| {
        pointers_to_values(child, format!("{pointer}/{}", step.replace('/', "~1")), found)
    };
    match value {
        Value::Object(members) => members.iter().for_each(|(name, child)| go_on(name.clone(), child)),
        Value::Array(elements) => {
            elements.iter().enumerate().for_each(|(at, child)| go_on(at.to_string(), child))
        }
        _ => found.push(pointer),
    }
}

/// Keeps the length where it can, so that `folded.bytes` does not give the change away.
fn change_one_value(event: &mut Value, field: Index, except: &[&str]) -> Option<()> {
    let mut pointers = Vec::new();
    pointers_to_values(event, String::new(), &mut pointers);
    pointers.retain(|pointer| !except.iter().any(|start| pointer.starts_with(start)));
    event.pointer_mut(field.get::<String>(&pointers)).map(change)
}

fn change(value: &mut Value) {
    match value {
        Value::String(text) => {
            text.pop();
            text.push('#');
        }
        Value::Bool(flag) => *flag = !*flag,
        number => bump(number, 1),
    }
}

fn minutes_of(folded: &Value) -> Vec<Value> {
    folded["minutes"]
        .as_str()
        .into_iter()
        .flat_map(|it| it.split(','))
        .map(|it| it.parse().unwrap())
        .collect()
}

fn add_to_minute(folded: &mut Value, minute: usize, events: i64) {
    let mut minutes = minutes_of(folded);
    if let Some(minute) = minutes.get_mut(minute) {
        bump(minute, events);
        folded["minutes"] = minutes.iter().map(Value::to_string).collect::<Vec<_>>().join(",").into();
    }
}

fn move_a_count(pair: &mut Pair, places: [Index; 2]) -> Option<()> {
    let (from, to) = (pick(&pair.counts(), places[0])?, pick(&pair.counts(), places[1])?);
    let size =
        pair.records[from]["folded"]["bytes"].as_i64()? / pair.records[from]["folded"]["count"].as_i64()?;
    for (at, events) in [(from, -1), (to, 1)] {
        let folded = &mut pair.records[at]["folded"];
        bump(&mut folded["count"], events);
        bump(&mut folded["bytes"], events * size);
        add_to_minute(folded, 0, events);
    }
    (from != to).then_some(())
}

fn move_within_minutes(pair: &mut Pair, [one, minute]: [Index; 2]) -> Option<()> {
    let mut counts = pair.counts();
    counts.retain(|&at| pair.records[at]["folded"]["minutes"].is_string());
    let folded = &mut pair.records[pick(&counts, one)?]["folded"];
    let length = minutes_of(folded).len();
    add_to_minute(folded, minute.index(length), -1);
    add_to_minute(folded, (minute.index(length) + 1) % length, 1);
    Some(())
}

fn swap_a_pointer(pair: &mut Pair, [one, other]: [Index; 2]) -> Option<()> {
    let mut counts = pair.counts();
    counts.retain(|&at| pair.records[at]["folded"]["bodies"].is_string());
    let at = pick(&counts, one)?;
    let is_other =
        |record: &Value| ["requestURI", "user"].iter().any(|field| record[field] != pair.records[at][field]);
    let others: Vec<usize> =
        (0..pair.records.len()).filter(|&other| is_other(&pair.records[other])).collect();
    let target = pair.records[pick(&others, other)?].clone();
    pair.records[at]["folded"]["bodies"] = target["auditID"].clone();
    pair.records[at]["folded"]["bodies_at"] = target["stageTimestamp"].clone();
    Some(())
}

#[test]
#[ignore = "needs time"]
fn an_honest_log_passes_and_a_damaged_one_does_not() {
    let done = std::cell::RefCell::new([0; DAMAGES.len()]);
    for_all(32, (honest_logs(), any::<[[Index; 2]; DAMAGES.len()]>()), |(honest, places)| {
        honest.verify("").accepted();
        for (kind, ((name, damage), places)) in DAMAGES.into_iter().zip(places).enumerate() {
            let mut pair = honest.clone();
            if damage(&mut pair, places).is_some() {
                done.borrow_mut()[kind] += 1;
                assert_ne!(pair.faults(""), NONE, "{name}");
            }
        }
    });
    assert!(done.borrow().iter().all(|&times| times >= 10), "{done:?}");
}

#[test]
fn no_value_of_a_dropped_event_can_change_unseen() {
    for step in ALL {
        let honest = Pair::filtered(super::pair::every(2.0, 6, step), "");
        assert!(!honest.records.iter().any(|record| is_record_of(record, &honest.raw[3])));
        let mut pointers = Vec::new();
        pointers_to_values(&honest.raw[3], String::new(), &mut pointers);
        pointers.retain(|pointer| pointer != "/auditID");
        // One log has a changed copy of the loop for each value, by a caller of its own.
        let mut all = Pair { raw: Vec::new(), records: Vec::new(), policy: String::new() };
        for (number, pointer) in pointers.iter().enumerate() {
            let own = |n, seconds| {
                step(n, seconds).set("/userAgent", number.to_string()).in_namespace(&format!("n{number}"))
            };
            let mut pair = Pair::filtered(super::pair::every(2.0, 6, own), "");
            change(pair.raw[3].pointer_mut(pointer).unwrap());
            all.raw.extend(pair.raw);
            all.records.extend(pair.records);
        }
        let verdict = all.verify("");
        let short = verdict.0["faults"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["check"] == "counts" || it["check"] == "first");
        // Each is a stray event and a count that is short of it, or else the first of a new binding.
        assert_eq!(short.map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), 2 * pointers.len() as u64 - 1);
    }
}
