//! The shipped configurations, run by a real Vector.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::rig::events::{distinct_reads, gzip, read_of, with_body};
use super::rig::http;
use super::rig::pipeline::{append, line_end_at};
use super::rig::receiver::Receiver;
use super::rig::sidecar::Sidecar;
use super::rig::vector::{Vector, read_yaml};
use crate::support::cloudwatch::CloudWatch;
use crate::support::programs::{Signal, free_port, wait_until};
use crate::support::recordings::{Recording, repository};
use crate::support::{lines, weight};

const GROUP: &str = "/kubernetes/audit";

/// `init vector --to-file`, with names that Vector would misread if they were not escaped.
struct ToFile {
    vector: Vector,
    sidecar: Sidecar,
    log: PathBuf,
    out: PathBuf,
    _folder: TempDir,
}

impl ToFile {
    fn start(first_lines: &[u8], policy: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("[a] \"b\" #").tempdir().unwrap();
        let (log, out) = (folder.path().join("audit.log"), folder.path().join("out: 1.jsonl"));
        append(&log, first_lines);
        let (mut vector, sidecar) = Vector::init(&log, &["--to-file", out.to_str().unwrap()], policy);
        vector.start();
        Self { vector, sidecar, log, out, _folder: folder }
    }

    /// Everything in the output file, once it stands for this many lines.
    fn wait_for_weight(&self, expected: usize) -> Vec<u8> {
        let read = || fs::read(&self.out).unwrap_or_default();
        wait_until("the file is complete", || read().ends_with(b"\n") && weight(&read()) >= expected as u64);
        read()
    }
}

fn wait_for_events(sidecar: &Sidecar, log: &[u8]) {
    let events = lines(log).count() as u64;
    wait_until("the sidecar has taken every event", || sidecar.metric("events_in_total") >= events);
}

fn to_cloudwatch(log: &Path) -> (Vector, Sidecar, CloudWatch) {
    let (mut vector, sidecar) = Vector::init(log, &[], "");
    let cloudwatch = CloudWatch::start();
    vector.edit(|configuration| {
        configuration["sinks"]["destination"]["endpoint"] = json!(cloudwatch.endpoint());
        configuration["proxy"] = json!({"enabled": false});
    });
    vector.start();
    (vector, sidecar, cloudwatch)
}

#[test]
#[ignore = "needs vector"]
fn storm_arrives_exactly_over_a_kill_of_the_sidecar_halfway_and_within_256_mb() {
    let (storm, raw) = (Recording::storm(), Recording::storm().read());
    let (first, rest) = raw.split_at(line_end_at(&raw, 50));
    let mut run = ToFile::start(first, "");
    wait_for_events(&run.sidecar, first);
    assert!(run.sidecar.metric("pending_counts") > 0);
    let peak_before = run.sidecar.process.peak_memory();
    run.sidecar.restart(Signal::KILL);
    append(&run.log, rest);
    wait_for_events(&run.sidecar, rest);
    run.sidecar.flush();

    storm.assert_accounted_for(&run.wait_for_weight(lines(&raw).count()), storm.figure(15.0, 7.0));
    if let Some(peak) = peak_before.max(run.sidecar.process.peak_memory()) {
        println!("peak memory: {} MB", peak / 1_000_000);
        assert!(peak <= 256_000_000);
    }
}

#[test]
#[ignore = "needs vector"]
fn a_line_that_passes_arrives_byte_for_byte() {
    let run = ToFile::start(b"[{\"alone in its batch\":1}]\n", "");
    run.wait_for_weight(1);
    append(&run.log, b"\n\xff\xc3 \0\n crlf \r\n\n[\n");
    append(&run.log, with_body(&read_of("large", 0), 6_000_000).as_bytes());
    // Vector lets a line that is larger than a batch overtake those that wait.
    run.wait_for_weight(7);
    append(&run.log, with_body(&read_of("larger than a batch", 0), 12_000_000).as_bytes());
    append(&run.log, &distinct_reads(0..3));
    let log = fs::read(&run.log).unwrap();
    assert!(run.wait_for_weight(lines(&log).count()) == log);
}

#[test]
#[ignore = "needs vector"]
fn a_rotation_while_vector_is_down_loses_nothing() {
    let mut run = ToFile::start(&distinct_reads(0..10), "");
    run.wait_for_weight(10);
    run.vector.process().stop(Signal::TERM);
    append(&run.log, &distinct_reads(10..20));
    fs::rename(&run.log, run.log.with_file_name("audit-2026-01-01T00-00-01.000.log")).unwrap();
    append(&run.log, &distinct_reads(20..30));
    run.vector.start();
    wait_until("both files have arrived", || {
        let arrived = fs::read(&run.out).unwrap();
        lines(&distinct_reads(0..30)).all(|event| lines(&arrived).any(|line| line == event))
    });
}

#[test]
#[ignore = "needs vector"]
fn log_lines_fold_with_their_preset() {
    let line = |second| format!("I0101 10:00:{second:02}.000000       1 sync.go:42] \"nothing to do\"\n");
    let log: String = (0..20).map(line).collect();
    let policy = "presets = [\"log-lines\"]\nrelease_after = \"1s\"";
    let run = ToFile::start(log.as_bytes(), policy);
    let arrived = String::from_utf8(run.wait_for_weight(2)).unwrap();
    assert!(arrived.starts_with(&line(0)) && arrived.contains(" folded={\"count\":19,"), "{arrived}");
}

#[test]
#[ignore = "needs vector, moto_server"]
fn storm_arrives_exactly_in_cloudwatch() {
    let (storm, log) = (Recording::storm(), tempfile::NamedTempFile::new().unwrap());
    let (_vector, sidecar, cloudwatch) = to_cloudwatch(log.path());
    let raw = storm.read();
    append(log.path(), &raw);
    wait_for_events(&sidecar, &raw);
    sidecar.flush();
    storm.assert_accounted_for(&cloudwatch.read(GROUP), storm.figure(15.0, 7.0));
}

#[test]
#[ignore = "needs vector, moto_server"]
fn a_record_too_large_for_cloudwatch_is_shortened_and_marked() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let (_vector, sidecar, cloudwatch) = to_cloudwatch(log.path());
    let (event, fitting) = (read_of("large", 0), with_body(&read_of("fits", 0), 1_040_000));
    let raw = [&with_body(&event, 6_000_000), "\n", &("é".repeat(1_000_000) + "\n"), &fitting].concat();
    append(log.path(), raw.as_bytes());
    wait_for_events(&sidecar, raw.as_bytes());

    let arrived = String::from_utf8(cloudwatch.read(GROUP)).unwrap();
    let [shortened, cut, whole] = arrived.lines().collect::<Vec<_>>()[..] else { panic!("{arrived:.500}") };
    let mut expected: Value = serde_json::from_str(&event).unwrap();
    expected["annotations"] = json!({"audit.k8s.io/truncated": "true"});
    assert_eq!(serde_json::from_str::<Value>(shortened).unwrap(), expected);
    assert!(cut.starts_with("éé") && cut.ends_with("é[Truncated...]") && whole == fitting.trim_end());
}

/// A request as Firehose sends it: each record is one gzipped message of a CloudWatch subscription.
fn firehose_request(events: &[&str]) -> String {
    let message = |kind: &str, events: &[&str]| {
        let events: Vec<Value> =
            events.iter().map(|line| json!({"id": "1", "timestamp": 1, "message": line})).collect();
        let message =
            json!({"messageType": kind, "logStream": "kube-apiserver-audit-0", "logEvents": events});
        json!({"data": STANDARD.encode(gzip(message.to_string().as_bytes()))})
    };
    let mut records = vec![message("CONTROL_MESSAGE", &["CWL CONTROL MESSAGE"])];
    records.extend(events.chunks(50).map(|events| message("DATA_MESSAGE", events)));
    json!({"requestId": "1", "timestamp": 1, "records": records}).to_string()
}

#[test]
#[ignore = "needs vector"]
fn an_eks_log_reaches_the_siem_by_way_of_firehose() {
    let (mut vector, sidecar) = Vector::init(Path::new("unused"), &[], "");
    let (siem, port, secrets) = (Receiver::start(), free_port(), tempfile::tempdir().unwrap());
    fs::write(secrets.path().join("access_key"), "s3cret\n").unwrap();
    vector.edit(|configuration| {
        let mut eks = read_yaml(&repository("configs/vector/eks-firehose.yaml"));
        for place in ["/data_dir", "/sources/from_auditfold/address", "/sinks/to_auditfold/uri"] {
            *eks.pointer_mut(place).unwrap() = configuration.pointer_mut(place).unwrap().take();
        }
        eks["secret"]["firehose"]["path"] = json!(secrets.path());
        eks["sources"]["firehose"]["address"] = json!(format!("127.0.0.1:{port}"));
        eks["sinks"]["siem"]["uri"] = json!(siem.url());
        eks["proxy"] = json!({"enabled": false});
        *configuration = eks;
    });
    vector.start();
    vector.process().wait_until_listening(port);

    let deliver = |key: &str, events: &[&str]| {
        let headers = [
            "X-Amz-Firehose-Protocol-Version: 1.0",
            "X-Amz-Firehose-Request-Id: 1",
            "X-Amz-Firehose-Source-Arn: arn:aws:firehose:us-east-1:111122223333:deliverystream/audit",
            &format!("X-Amz-Firehose-Access-Key: {key}"),
            http::JSON,
        ];
        http::send(port, "POST /", &headers, firehose_request(events).as_bytes())
            .and_then(http::answer)
            .unwrap()
            .0
    };
    let raw = Recording::steady().read();
    let events: Vec<&str> = str::from_utf8(&raw).unwrap().lines().collect();
    assert_eq!(deliver("wrong", &events[..10]), 401);
    events.chunks(1000).for_each(|events| assert_eq!(deliver("s3cret", events), 200));
    wait_for_events(&sidecar, &raw);
    sidecar.flush();
    Recording::steady().assert_accounted_for(&siem.accepted(), 5.0);
}
