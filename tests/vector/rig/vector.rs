//! A real Vector, in a folder that `auditfold init vector` wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::pipeline::Shipper;
use super::receiver::Receiver;
use super::sidecar::Sidecar;
use crate::support::auditfold;
use crate::support::cloudwatch::DUMMY_CREDENTIALS;
use crate::support::programs::{self, Running, Signal, free_port};
use crate::support::recordings::Recording;

pub fn read_yaml(path: &Path) -> Value {
    serde_norway::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub struct Vector {
    program: PathBuf,
    folder: TempDir,
    /// Where it takes the records back.
    port: u16,
    process: Option<Running>,
}

impl Vector {
    /// Not started yet, with a running sidecar.
    pub fn init(log: &Path, flags: &[&str], policy: &str) -> (Self, Sidecar) {
        let program = programs::find("VECTOR", "vector");
        let vector = Self { program, folder: tempfile::tempdir().unwrap(), port: free_port(), process: None };
        let forward = format!("http://127.0.0.1:{}", vector.port);
        let sidecar = Sidecar::start(&forward, policy, &[]);
        let mut init = auditfold();
        init.args(["init", "vector"]).arg(vector.folder.path()).arg("--audit-log").arg(log).args(flags);
        init.args(["--listen", &format!("127.0.0.1:{}", sidecar.port), "--forward", &forward])
            .assert()
            .success();
        (vector, sidecar)
    }

    pub fn edit(&self, change: impl FnOnce(&mut Value)) {
        let path = self.folder.path().join("vector.yaml");
        let mut configuration = read_yaml(&path);
        change(&mut configuration);
        fs::write(path, serde_norway::to_string(&configuration).unwrap()).unwrap();
    }

    pub fn start(&mut self) {
        let mut command = Command::new(&self.program);
        command.args(["-c", "vector.yaml", "--graceful-shutdown-limit-secs", "5"]);
        let mut process = Running::start(command.current_dir(&self.folder).envs(DUMMY_CREDENTIALS));
        process.wait_until_listening(self.port);
        self.process = Some(process);
    }

    pub fn process(&mut self) -> &mut Running {
        self.process.as_mut().unwrap()
    }
}

impl Shipper for Vector {
    const BATCH_TIME: Duration = Duration::from_millis(1500);

    fn recording() -> Recording {
        Recording::storm()
    }

    fn launch(log: &Path, destination: &Receiver) -> (Self, Sidecar) {
        let (mut vector, sidecar) = Self::init(log, &[], "");
        // The shipped pipeline, but for a sink that the test can break and read at any time.
        vector.edit(|configuration| {
            let sink = &mut configuration["sinks"]["destination"];
            let kept = ["inputs", "encoding", "batch", "request"];
            sink.as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
            sink["type"] = json!("http");
            sink["uri"] = json!(destination.url());
            sink["proxy"] = json!({"enabled": false});
        });
        vector.start();
        (vector, sidecar)
    }

    fn restart(&mut self, signal: Signal) {
        self.process().stop(signal);
        self.start();
    }
}
