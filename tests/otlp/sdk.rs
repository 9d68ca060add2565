//! The exporter of OpenTelemetry's Python SDK, as the sidecar's client.

use std::fs;
use std::process::Command;

use super::rig::{Encoding, Route, lines_of, pair};
use crate::support::programs::{self, Running};
use crate::support::recordings::{Recording, repository};
use crate::vector::rig::receiver::Behaviour;

#[test]
#[ignore = "needs opentelemetry-sdk"]
fn steady_from_a_real_exporter_is_accounted_for_across_an_outage() {
    let (recording, log) = (Recording::steady(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&log, recording.read()).unwrap();
    for (compression, forwarded) in [("gzip", Encoding::Protobuf), ("none", Encoding::Json)] {
        let route = Route::forwarding(forwarded, &[]);
        route.receiver.set(Behaviour::Refuse(500));
        let mut python = Command::new(programs::find("PYTHON", "python3"));
        python.env_clear().arg(repository("tests/otlp/export.py")).arg(log.path());
        python.arg(format!("http://127.0.0.1:{}/v1/logs", route.sidecar.port)).arg(compression);
        let mut exporter = Running::start(&mut python);
        exporter.wait_until("a request has been refused", || route.receiver.requests() > 0);
        route.receiver.set(Behaviour::Accept);
        assert!(exporter.wait().success());

        route.sidecar.flush();
        let received = route.received();
        recording.assert_accounted_for(&lines_of(&received), 5.0);
        let lines: Vec<String> = fs::read_to_string(&log).unwrap().lines().map(String::from).collect();
        for log in received {
            assert!(
                log.resource
                    .resource
                    .as_ref()
                    .unwrap()
                    .attributes
                    .contains(&pair("k8s.cluster.name", "prod"))
            );
            assert_eq!(log.scope.scope.as_ref().unwrap().name, "audit");
            assert_eq!(log.record.attributes, [pair("log.file.name", "audit.log")]);
            let event: serde_json::Value = serde_json::from_str(log.line()).unwrap();
            assert!(
                lines[log.record.time_unix_nano as usize - 1].contains(event["auditID"].as_str().unwrap())
            );
        }
    }
}
