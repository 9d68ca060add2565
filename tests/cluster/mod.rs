//! A simulated cluster with known truth, whose logs go through each way of deployment.
//!
//! `CLUSTER_SEEDS` chooses other runs: a number of them, such as `10000`, or a range, such as `17..18`.

mod blind_spots;
mod clients;
mod commands;
mod deployment;
mod lambda;
mod promise;
mod real_server;
mod run;
mod store;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use blind_spots::BlindSpot;
use run::Run;

use crate::support::recordings::repository;

fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("CLUSTER_SEEDS") else { return 0..usual };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_change_is_lost_outside_the_blind_spots() {
    const USUAL: u64 = 300;
    let (mut events, mut records, mut changes, mut surges, mut hidden) = (0, 0, 0, 0, BTreeMap::new());
    for run in seeds(USUAL).map(Run::of) {
        for blind_spot in promise::every_change_arrives_whole(&run) {
            *hidden.entry(blind_spot).or_insert(0) += 1;
        }
        promise::every_event_is_counted_under_its_own_credential(&run);
        promise::the_first_request_of_each_credential_arrives_whole(&run);
        promise::a_count_of_creates_keeps_its_request(&run);
        promise::no_answer_passes_for_that_of_another_read(&run);
        surges += promise::a_surge_of_reads_is_out_within_ten_minutes(&run);
        events += run.world.log.len();
        records += run.records.len();
        changes += promise::changes(&run).count();
    }
    println!("{events} events in {records} records, {surges} surges, {changes} changes. Hidden: {hidden:?}");
    if seeds(USUAL).count() as u64 >= USUAL {
        assert!(records < events * 2 / 3 && surges > 0, "the runs try too little");
        assert_eq!(
            hidden.len(),
            BlindSpot::NAMED.len(),
            "a blind spot that hides nothing should leave the list"
        );
    }
}

#[test]
#[ignore = "needs time"]
fn verify_and_query_are_right_about_each_run() {
    for run in seeds(25).map(Run::of) {
        let files = commands::Files::of(&run);
        files.verify_accepts_the_log_and_misses_no_removal();
        files.verify_accepts_slices_and_merged_logs();
        files.query_agrees_with_the_raw_log_or_says_that_it_cannot();
    }
}

#[test]
fn the_manual_lists_the_same_blind_spots() {
    let page = std::fs::read_to_string(repository("docs/never-folded.md")).unwrap();
    let section = page.split_once("# What the log cannot show").unwrap().1;
    let rows = section
        .lines()
        .skip_while(|line| !line.starts_with("|--"))
        .skip(1)
        .map_while(|line| line.strip_prefix("| "));
    let names: Vec<&str> = rows.map(|row| row.split_once(" |").unwrap().0).collect();
    assert_eq!(names, BlindSpot::NAMED.map(|(_, name)| name));
}
