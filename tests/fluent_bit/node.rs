//! A control-plane node for a test: an audit log, the folder from `init`, and a real Fluent Bit in it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::logs::read_of;
use crate::support::cloudwatch::DUMMY_CREDENTIALS;
use crate::support::programs::{self, Running, Signal};
use crate::support::{auditfold, lines};

pub const RELEASE_SOON: &str = "release_after = \"2s\"\n";
pub const RELEASE_LATE: &str = "release_after = \"1h\"\n";

/// In the event that `drain` appends. Nothing else passes for its reason, so the metrics show when it has.
const END: &str = "end-of-the-test";
const END_PASSED: &str = r#"auditfold_passed_events_total{reason="protected:panic"}"#;

pub struct Node {
    pub program: PathBuf,
    /// The file that Fluent Bit is started with, in the folder.
    pub config: &'static str,
    root: TempDir,
}

impl Node {
    /// With an empty audit log and no folder.
    pub fn bare() -> Self {
        Self::bare_with(programs::find("FLUENT_BIT", "fluent-bit"))
    }

    pub fn bare_with(program: PathBuf) -> Self {
        let node = Self { program, config: "fluent-bit.yaml", root: TempDir::new().unwrap() };
        node.append("");
        node
    }

    pub fn init(flags: &[&str]) -> Self {
        let node = Self::bare();
        node.run_init(&[&["--audit-log", "audit.log"], flags].concat());
        node
    }

    pub fn to_file() -> Self {
        Self::init(&["--to-file", "out.log"])
    }

    /// Writes the folder, with a policy that releases counts soon.
    pub fn run_init(&self, flags: &[&str]) {
        auditfold()
            .current_dir(&self.root)
            .args(["init", "fluent-bit", "folder"])
            .args(flags)
            .assert()
            .success();
        self.set_policy(RELEASE_SOON);
    }

    pub fn version(&self) -> Vec<u32> {
        let said = String::from_utf8(Command::new(&self.program).arg("--version").output().unwrap().stdout);
        let numbers = said.unwrap().split_once(" v").unwrap().1.to_owned();
        numbers.split(|c: char| !c.is_ascii_digit()).map_while(|number| number.parse().ok()).collect()
    }

    /// Fails on a Fluent Bit before `version`, which has `fault`.
    pub fn since(self, version: [u32; 3], fault: &str) -> Self {
        assert!(
            self.version() >= version.to_vec(),
            "this test needs Fluent Bit {version:?}: an older one {fault}"
        );
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn set_policy(&self, text: &str) {
        fs::write(self.path("folder/auditfold.toml"), text).unwrap();
    }

    pub fn edit_config(&self, edit: impl FnOnce(String) -> String) {
        let path = self.path("folder").join(self.config);
        fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
    }

    pub fn append(&self, text: impl AsRef<[u8]>) {
        self.append_to("audit.log", text);
    }

    pub fn append_to(&self, name: &str, text: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(text.as_ref()).unwrap();
    }

    /// `fluent-bit -c <config>` in the folder, as `init` says to.
    pub fn start(&self) -> Running {
        self.edit_config(on_loopback);
        self.start_as(Command::new(&self.program).args(["-c", self.config]).current_dir(self.path("folder")))
    }

    pub fn start_as(&self, command: &mut Command) -> Running {
        // Counters start from nothing, so the last run's must not be taken for this one's.
        let _ = fs::remove_file(self.path("folder/state/metrics.prom"));
        let mut fluent_bit = Running::start(command.envs(DUMMY_CREDENTIALS));
        fluent_bit.wait_until_it_says("stream processor started");
        fluent_bit
    }

    /// The value of one series in the module's metrics.
    pub fn metric(&self, series: &str) -> Option<u64> {
        metric(&self.metrics(), series)
    }

    pub fn metrics(&self) -> String {
        fs::read_to_string(self.path("folder/state/metrics.prom")).unwrap_or_default()
    }

    /// Waits until this run has read `log`, which must be all that it has to read.
    #[track_caller]
    pub fn wait_until_read(&self, fluent_bit: &mut Running, log: impl AsRef<[u8]>) {
        let events = lines(log.as_ref()).count() as u64;
        let is_read = || self.metric("auditfold_events_in_total") >= Some(events);
        fluent_bit.wait_until(&format!("{events} events are read"), is_read);
    }

    #[track_caller]
    pub fn wait_for_trouble(&self, fluent_bit: &mut Running, kind: &str, value: u64) {
        let series = format!("auditfold_trouble{{kind=\"{kind}\"}}");
        fluent_bit.wait_until(&format!("{series} is {value}"), || self.metric(&series) == Some(value));
    }

    /// As the API server does it: the log gets the time in its name, and a new one begins.
    pub fn rotate(&self, minute: usize) {
        let rotated = self.path(format!("audit-2027-01-15T08-{minute:02}-00.000.log"));
        fs::rename(self.path("audit.log"), rotated).unwrap();
        self.append("");
    }

    /// Ends the log with an event of its own, and waits until that has passed and no count is pending.
    #[track_caller]
    pub fn drain(&self, fluent_bit: &mut Running) {
        self.append(read_of(END, 0).replace("ResponseComplete", "Panic"));
        fluent_bit.wait_until("the log is read and every count released", || {
            let metrics = self.metrics();
            metric(&metrics, END_PASSED) >= Some(1) && metric(&metrics, "auditfold_pending_counts") == Some(0)
        });
    }

    /// Drains and stops Fluent Bit, and returns what it wrote.
    #[track_caller]
    pub fn finish(&self, fluent_bit: &mut Running) -> Vec<u8> {
        self.drain(fluent_bit);
        stop(fluent_bit);
        self.output()
    }

    /// Ships `log` in one run, and the counts that are pending at its end in a second. With a policy that releases
    /// late, the speed of this machine then changes no record.
    #[track_caller]
    pub fn ship_with_a_restart(&self, log: &[u8]) -> Vec<u8> {
        self.append(log);
        let mut fluent_bit = self.start();
        self.wait_until_read(&mut fluent_bit, log);
        stop(&mut fluent_bit);
        assert!(!fluent_bit.said().contains("[error]"), "{}", fluent_bit.said());
        self.finish(&mut self.start())
    }

    pub fn output(&self) -> Vec<u8> {
        without_end(&fs::read(self.path("out.log")).unwrap_or_default())
    }
}

#[track_caller]
pub fn stop(fluent_bit: &mut Running) {
    let status = fluent_bit.stop(Signal::TERM);
    assert!(status.success(), "{status}");
}

/// A delivered log without the event that `drain` appended.
pub fn without_end(log: &[u8]) -> Vec<u8> {
    let finder = memchr::memmem::Finder::new(END);
    let lines = log.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| finder.find(line).is_none()).collect::<Vec<_>>().concat()
}

pub fn metric(metrics: &str, series: &str) -> Option<u64> {
    metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

/// Adds settings to each section of `plugin`, in either syntax.
pub fn with_settings(config: &str, plugin: &str, settings: &[(&str, &str)]) -> String {
    let mut edited = String::new();
    for line in config.lines() {
        edited += &format!("{line}\n");
        let words: Vec<&str> = line.split_whitespace().collect();
        if let [.., name @ ("name" | "name:"), found] = words[..]
            && found == plugin
        {
            let (indent, colon) = (line.find(name).unwrap(), &name["name".len()..]);
            edited
                .extend(settings.iter().map(|(key, value)| format!("{:indent$}{key}{colon} {value}\n", "")));
        }
    }
    assert!(edited.len() > config.len(), "no {plugin} in {config}");
    edited
}

/// Points the CloudWatch output at a local one.
pub fn with_cloudwatch_on(config: &str, port: u16) -> String {
    let settings = [("endpoint", "127.0.0.1"), ("port", &port.to_string()), ("tls.verify", "off")];
    with_settings(config, "cloudwatch_logs", &settings)
}

/// Keeps a test from listening to the network, and from calling AWS.
pub fn on_loopback(config: String) -> String {
    let count = |wanted: fn(&str) -> bool| config.lines().filter(|line| wanted(line)).count();
    let aws_outputs = count(|line| line.ends_with(" cloudwatch_logs") || line.ends_with(" s3"));
    assert_eq!(aws_outputs, count(|line| line.contains("endpoint") && line.contains("127.0.0.1")));
    config.replace("0.0.0.0", "127.0.0.1")
}
