//! The table of faults, against the imitated ABI.

use auditfold::filter::{Disk, Machine};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::any;
use proptest::sample::subsequence;

use super::shipper::Shipper;
use crate::support::events::{Event, file, repeated};
use crate::support::property::for_all;
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

fn chunks(recording: &Recording, length: usize) -> Vec<Vec<u8>> {
    lines(&recording.read()).collect::<Vec<_>>().chunks(length).map(file).collect()
}

#[test]
#[ignore = "needs time"]
fn counts_are_exact_over_20_stops_or_reloads_at_random_moments() {
    let storm = Recording::storm();
    let chunks = chunks(&storm, 100);
    let moments = (subsequence(Vec::from_iter(0..chunks.len()), 20), vec(any::<bool>(), chunks.len()));
    for_all(1, moments, |(stops, ticks)| {
        let mut shipper = Shipper::new();
        for (number, chunk) in chunks.iter().enumerate() {
            shipper.ship(chunk);
            if ticks[number] {
                shipper.tick();
            }
            if stops.contains(&number) {
                shipper = shipper.restart(|_| ());
            }
        }
        storm.assert_accounted_for(&shipper.finish(), 2.0);
    });
}

#[test]
fn a_restart_releases_what_was_pending_whatever_the_policy_now_says() {
    for policy in ["[[rule]]\naction = \"keep\"", "dry_run = true", "not a policy"] {
        let mut shipper = Shipper::new();
        shipper.ship(&file(&repeated(&Event::read(), 10)));
        shipper = shipper.restart(|machine| machine.policy = Some(policy.into()));
        shipper.tick();
        assert_eq!(weight(&shipper.stored), 10, "{policy}");
    }
}

#[test]
fn a_restart_never_restores_the_events_already_seen() {
    let (mut shipper, input) = (Shipper::new(), repeated(&Event::read(), 4));
    shipper.ship(&file(&input[..3]));
    assert_eq!(shipper.restart(|_| ()).module.handle(&file(&input[3..])).unwrap(), file(&input[3..]));
}

/// The chunk in hand is lost and read again, so its drops may be counted twice, but nothing may be missing.
#[test]
fn kill_9_in_the_middle_of_a_chunk_loses_no_count() {
    let steady = Recording::steady();
    let chunks = chunks(&steady, 50);
    let kills = (weighted(1.0 / 6.0, 1..=50_usize), weighted(1.0 / 12.0, 1..250_usize));
    for_all(1, vec(kills, chunks.len()), |kills| {
        let (mut shipper, mut reread) = (Shipper::new(), Vec::new());
        for (chunk, (after_lines, after_ticks)) in chunks.iter().zip(kills) {
            if let Some(filtered) = after_lines {
                let part = file(&lines(chunk).take(filtered).collect::<Vec<_>>());
                shipper.module.handle(&part).unwrap();
                reread.extend(part);
                shipper = shipper.restart(|_| ());
            }
            shipper.ship(chunk);
            if let Some(filtered) = after_ticks {
                shipper.filter_ticks(filtered);
                shipper = shipper.restart(|_| ());
            }
            shipper.tick();
        }
        let (output, log) = (shipper.finish(), steady.read());
        let mut surplus = std::collections::HashMap::<String, [i64; 2]>::new();
        for (records, sign, column) in [(&output, 1, 0), (&log, -1, 0), (&reread, 1, 1)] {
            for line in lines(records) {
                let event: serde_json::Value = serde_json::from_slice(line).unwrap();
                let group =
                    format!("{} {} {}", event["user"]["username"], event["verb"], event["objectRef"]["name"]);
                surplus.entry(group).or_default()[column] += sign * weight(line) as i64;
            }
        }
        assert!(surplus.values().all(|[surplus, reread]| (0..=*reread).contains(surplus)), "{surplus:?}");
        assert_eq!(steady.lost_needles(&output), Vec::<String>::new());
    });
}

#[test]
#[ignore = "needs time"]
fn a_full_or_unwritable_folder_stops_the_dropping_until_it_clears() {
    let faults: [fn(&mut Disk); 2] =
        [|disk| disk.capacity = Some(disk.used_bytes() + 100), |disk| disk.is_read_only = true];
    for fault in faults {
        let (steady, mut shipper) = (Recording::steady(), Shipper::new());
        for (number, chunk) in chunks(&steady, 100).iter().enumerate() {
            match number {
                20 => fault(shipper.disk()),
                21..40 => shipper.disk().capacity = shipper.disk().capacity.map(|_| 0),
                40 => (shipper.disk().capacity, shipper.disk().is_read_only) = (None, false),
                _ => {}
            }
            let before = shipper.stored.len();
            shipper.ship(chunk);
            assert_eq!(
                shipper.stored[before..] == *chunk,
                (21..=40).contains(&number) || number == 41 && shipper.said("resumes") == 0,
                "chunk {number}"
            );
            shipper.tick();
        }
        assert_eq!([shipper.said("cannot write the state"), shipper.said("folding resumes")], [1, 1]);
        assert!(shipper.metric(r#"passed_events_total{reason="stalled"}"#) > 1000);
        steady.assert_accounted_for(&shipper.finish(), 1.0);
    }
}

#[test]
fn the_drop_that_cannot_be_journalled_comes_out_in_its_own_place() {
    let (mut shipper, input) = (Shipper::new(), repeated(&Event::read(), 4));
    shipper.ship(&file(&repeated(&Event::lease_renewal(1), 3)));
    shipper.ship(&file(&input[..3]));
    shipper.disk().capacity = Some(0);
    let record = String::from_utf8(shipper.module.handle(&file(&input[3..])).unwrap()).unwrap();
    assert!(
        record.starts_with(r#"{"folded":{"count":3,"#) && record.contains(r#""rule":"read""#),
        "{record}"
    );
}

#[test]
fn counts_wait_in_a_folder_that_is_unwritable_from_the_start() {
    let (mut shipper, input) = (Shipper::new(), repeated(&Event::read(), 9));
    shipper.ship(&file(&input[..5]));
    for line in &input[5..] {
        shipper = shipper.restart(|machine| machine.state.as_mut().unwrap().is_read_only = true);
        shipper.ship(line.as_bytes());
        shipper.tick();
    }
    assert_eq!(weight(&shipper.stored), 5);
    shipper.disk().is_read_only = false;
    assert_eq!(weight(&shipper.finish()), 9);
}

#[test]
fn a_torn_or_corrupt_journal_is_set_aside_and_its_readable_counts_are_kept() {
    let mut shipper = Shipper::new();
    for turn in 0..5 {
        shipper.ship(&file(&repeated(&Event::read(), 4)));
        let damage = |machine: &mut Machine| {
            let journal = machine.state.as_mut().unwrap().files.get_mut("journal").unwrap();
            journal
                .splice(if turn % 2 == 0 { journal.len()..journal.len() } else { 0..22 }, *b"\xff\xfeAFtorn");
        };
        shipper = shipper.restart(damage);
        shipper.tick();
    }
    assert_eq!(
        [
            shipper.said("set aside as journal.damaged.1"),
            shipper.metric(r#"errors_total{kind="state-corrupt"}"#) as usize
        ],
        [5, 1]
    );
    let names: Vec<&String> = shipper.disk().files.keys().collect();
    assert_eq!(
        names,
        ["journal", "journal.damaged.1", "journal.damaged.2", "journal.damaged.3", "metrics.prom", "owner"]
    );
    assert_eq!(weight(&shipper.finish()), 20);
}

/// To the module, an outage or a rotation is a long pause in the log with ticks going on, and then a backlog.
#[test]
fn an_outage_or_a_rotation_only_releases_counts_early() {
    let (steady, mut shipper) = (Recording::steady(), Shipper::new());
    for chunk in chunks(&steady, 2000) {
        shipper.ship(&chunk);
        (0..30).for_each(|_| shipper.tick());
        assert_eq!(shipper.metric("pending_counts"), 0);
    }
    steady.assert_accounted_for(&shipper.finish(), 2.0);
}

#[test]
fn a_module_that_is_made_anew_for_every_chunk_saves_less_and_loses_nothing() {
    let (steady, mut shipper) = (Recording::steady(), Shipper::new());
    for chunk in chunks(&steady, 150) {
        shipper = shipper.restart(|_| ());
        shipper.ship(&chunk);
        shipper = shipper.restart(|_| ());
        shipper.tick();
    }
    steady.assert_accounted_for(&shipper.finish(), 1.2);
}
