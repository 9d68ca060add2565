//! Guards speed by counting fuel, which does not depend on the machine or its load.
//!
//! Each limit is at most a tenth above what the module takes. `--nocapture` shows the figures. No made-up log here has
//! 1,000 new keys in a row, after which the module looks once for what keeps them apart.

use serde_json::json;

use super::hosts::module;
use crate::support::events::{Event, file, log, time};
use crate::support::recordings::{Recording, repository};

fn fuel(policy: &str, log: &[u8]) -> f64 {
    let mut module = module(policy);
    let at_start = module.fuel();
    module.handle(log).unwrap();
    (module.fuel() - at_start) as f64
}

fn assert_at_most(what: &str, found: f64, limit: f64) {
    println!("{what}: {found:.2}");
    assert!(found <= limit, "{what}: {found:.2} is over {limit}");
}

fn reads(events: usize, keys: usize, padding: usize) -> Vec<u8> {
    let template = Event::new("get", "/pods", "NAME")
        .set("/responseObject/items", vec!["x".repeat(97); padding / 100])
        .line(0, 0.0);
    file(
        &(0..events)
            .map(|number| template.replace("NAME", &format!("{:06}", number % keys)))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn the_recordings_take_little_fuel_for_each_byte() {
    for (name, limit) in
        [("steady", 8.3), ("storm-without-crds", 5.0), ("live-full", 8.7), ("live-metadata", 10.5)]
    {
        let log = Recording::named(name).read();
        assert_at_most(name, fuel("", &log) / log.len() as f64, limit);
    }
}

#[test]
fn a_repeat_takes_a_fraction_of_the_fuel_of_a_first_event() {
    let renewals = file(&log((1000..3000).map(Event::lease_renewal), 0.1));
    assert_at_most("a lease renewal", fuel("", &renewals) / 2000.0, 3500.0);
    let stamped = |turn: usize| {
        let spec = json!({"spec": {"renewTime": time(turn as f64 / 10.0)}});
        Event::write("update", "coordination.k8s.io/leases", spec, [1000 + turn, 1001 + turn])
    };
    assert_at_most(
        "a renewal with bodies",
        fuel("", &file(&log((0..2000).map(stamped), 0.1))) / 2000.0,
        5400.0,
    );
    assert_at_most("a first event", fuel("", &reads(900, 900, 0)) / 900.0, 52_000.0);
}

#[test]
fn a_body_that_another_event_had_takes_a_fraction_of_the_fuel_of_a_new_one() {
    let created = |salt: usize, number: usize| {
        let containers: Vec<_> =
            (0..100).map(|field| json!({"name": format!("{field:03}-{salt:04}")})).collect();
        let pod = json!({"metadata": {"name": number}, "spec": {"containers": containers}});
        Event::new("create", "/pods", "").code(201).set("/responseObject", pod)
    };
    let cost = |salt: fn(usize) -> usize| {
        fuel("", &file(&log((0..200).map(|number| created(salt(number), number)), 0.1)))
    };
    assert_at_most("a known body", cost(|_| 0) / cost(|number| number), 0.51);
}

#[test]
fn a_response_that_is_like_its_request_takes_less_fuel_than_another() {
    let cost = |other: usize| {
        let created = |number: usize| {
            let pod = |salt: usize| {
                let container = |field| json!({"name": format!("{field:03}-{salt:04}")});
                json!({"spec": {"containers": Vec::from_iter((0..100).map(container))}})
            };
            let event = Event::new("create", "/pods", "").code(201);
            event.set("/requestObject", pod(number)).set("/responseObject", pod(number + other))
        };
        fuel("", &file(&log((0..100).map(created), 0.1)))
    };
    assert_at_most("a response like its request", cost(0) / cost(1000), 0.69);
}

#[test]
fn ten_times_the_events_keys_rules_or_size_take_at_most_eleven_times_the_fuel() {
    let rules = |count| {
        (0..count)
            .map(|rule| format!("[[rule]]\nusers = [\"system:*:other-{rule}\"]\naction = \"keep\"\n"))
            .collect::<String>()
    };
    let usual = fuel(&rules(10), &reads(2000, 90, 1000));
    assert_at_most("events and keys", fuel(&rules(10), &reads(20_000, 900, 1000)) / usual, 11.0);
    assert_at_most("keys", fuel(&rules(10), &reads(2000, 900, 1000)) / usual, 11.0);
    assert_at_most("rules", fuel(&rules(100), &reads(2000, 90, 1000)) / usual, 11.0);
    assert_at_most("size", fuel(&rules(10), &reads(2000, 90, 18_000)) / usual, 11.0);
}

#[test]
fn no_shape_of_event_takes_more_than_linear_fuel() {
    let shapes: [fn(usize) -> Event; 5] = [
        |size| {
            Event::read().set(
                "/responseObject",
                (0..size).map(|key| (format!("k{key:06}"), 0)).collect::<serde_json::Value>(),
            )
        },
        |size| {
            Event::read().set(
                "/annotations",
                (0..size)
                    .map(|key| (format!("apiserver.latency.k8s.io/{key:06}"), "1s"))
                    .collect::<serde_json::Value>(),
            )
        },
        |size| Event::read().query(&"timeout=1s&".repeat(size)),
        |size| {
            Event::lease_renewal(1)
                .set("/requestObject/metadata/managedFields", vec![json!({"time": "1"}); size])
        },
        |size| Event::read().set("/userAgent", "\"é\\".repeat(size)),
    ];
    for (index, shape) in shapes.iter().enumerate() {
        let cost = |size| {
            fuel(
                "",
                &file(&log(
                    [shape(size), shape(size).set("/unknown", 1), shape(size).set("/unknown", 2)],
                    1.0,
                )),
            )
        };
        // Both sizes are too large for the scanner to recall.
        assert_at_most(&format!("shape {index}"), cost(45_000) / cost(4500), 12.0);
    }
}

#[test]
fn the_modules_stay_small_and_start_cheaply() {
    for (name, limit) in [("auditfold.wasm", 620_000.0), ("auditfold.component.wasm", 740_000.0)] {
        assert_at_most(name, repository("guest/prebuilt").join(name).metadata().unwrap().len() as f64, limit);
    }
    assert_at_most("start", module("").fuel() as f64, 6_000_000.0);
}
