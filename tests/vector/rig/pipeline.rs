//! A log that grows, a shipper, the sidecar and a destination, and the judgement of what arrived.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::receiver::Receiver;
use super::sidecar::Sidecar;
use crate::support::programs::{Signal, wait_until};
use crate::support::recordings::Recording;
use crate::support::{lines, weight};

const MARK: &str = "a mark of the test's own, number ";

/// Vector, or its stand-in.
pub trait Shipper: Sized {
    /// About how long a batch takes on its way.
    const BATCH_TIME: Duration;

    fn recording() -> Recording;

    /// Ships `log` through a new sidecar to `destination`.
    fn launch(log: &Path, destination: &Receiver) -> (Self, Sidecar);

    fn restart(&mut self, signal: Signal);
}

pub struct Pipeline<S> {
    pub shipper: S,
    pub sidecar: Sidecar,
    pub destination: Receiver,
    log: NamedTempFile,
    raw: Vec<u8>,
    written: usize,
    marks: u32,
}

impl<S: Shipper> Pipeline<S> {
    pub fn start() -> Self {
        let (log, destination) = (NamedTempFile::new().unwrap(), Receiver::start());
        let (shipper, sidecar) = S::launch(log.path(), &destination);
        Self { shipper, sidecar, destination, log, raw: S::recording().read(), written: 0, marks: 0 }
    }

    /// Lets the log grow to this share of the recording.
    pub fn write_up_to(&mut self, percent: usize) {
        let end = line_end_at(&self.raw, percent);
        append(self.log.path(), &self.raw[self.written..end]);
        self.written = end;
    }

    /// Writes the first half, and returns while the second quarter is on its way.
    pub fn run_until_busy(&mut self) {
        self.write_up_to(25);
        self.wait_until_shipped();
        let requests = self.destination.requests();
        self.write_up_to(50);
        self.destination.wait_for_requests(requests + 1);
    }

    /// Batches go one at a time, so once a second mark has arrived, the sidecar is done with the first.
    pub fn wait_until_shipped(&mut self) {
        for _ in 0..2 {
            self.marks += 1;
            let mark = format!("{MARK}{}\n", self.marks);
            append(self.log.path(), mark.as_bytes());
            wait_until("the end of the log has arrived", || self.destination.has(mark.as_bytes()));
        }
    }

    /// Ships the rest, asserts that nothing was lost, and returns how many events are counted twice.
    pub fn finish(mut self, fault: &str) -> u64 {
        self.write_up_to(100);
        self.wait_until_shipped();
        self.sidecar.flush();
        let accepted = self.destination.accepted();
        let records = accepted.split_inclusive(|&byte| byte == b'\n');
        let arrived = records.filter(|line| !line.starts_with(MARK.as_bytes())).collect::<Vec<_>>().concat();

        let (expected, counted) = (weights_by_group(&self.raw), weights_by_group(&arrived));
        let shortfall = |(group, events): (_, &u64)| events.saturating_sub(*counted.get(group).unwrap_or(&0));
        assert_eq!(expected.iter().map(shortfall).sum::<u64>(), 0, "events were lost");
        assert_eq!(S::recording().lost_needles(&arrived), Vec::<String>::new());
        let events: u64 = expected.values().sum();
        let repeats = weight(&arrived) - events;
        if repeats == 0 {
            S::recording().assert_accounted_for(&arrived, 1.5);
        }
        let saving = self.raw.len() as f64 / arrived.len() as f64;
        println!("| {fault} | {events} events | 0 lost | {repeats} repeated | {saving:.1}x |");
        repeats
    }
}

/// Where the line ends that holds this share of the log's lines.
pub fn line_end_at(log: &[u8], percent: usize) -> usize {
    let ends: Vec<usize> = memchr::memchr_iter(b'\n', log).collect();
    ends[ends.len() * percent / 100 - 1] + 1
}

pub fn append(log: &Path, bytes: &[u8]) {
    File::options().append(true).create(true).open(log).unwrap().write_all(bytes).unwrap();
}

/// By caller, verb, stage, object and response code, so that one group's repeats cannot hide another's loss.
fn weights_by_group(log: &[u8]) -> HashMap<String, u64> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Record {
        folded: Value,
        user: Value,
        verb: String,
        stage: String,
        object_ref: Value,
        response_status: Value,
    }

    let mut weights = HashMap::new();
    for line in lines(log) {
        let Record { folded, user, verb, stage, object_ref, response_status } =
            serde_json::from_slice(line).unwrap();
        let object = ["resource", "subresource", "namespace", "name"].map(|part| object_ref[part].as_str());
        let group = format!("{} {verb} {stage} {object:?} {}", user["username"], response_status["code"]);
        *weights.entry(group).or_default() += folded["count"].as_u64().unwrap_or(1);
    }
    weights
}
