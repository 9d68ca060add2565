//! Finds, starts and stops other programs.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tempfile::NamedTempFile;

/// Long enough for a loaded machine: only a test that fails waits it out.
const DEADLINE: Duration = Duration::from_secs(300);

/// The program that `variable` names, or `name` on the PATH. Fails without one, so a test that calls this
/// is `#[ignore = "needs NAME"]`.
pub fn find(variable: &str, name: &str) -> PathBuf {
    if env::var_os(variable).is_some_and(|path| !path.is_empty()) {
        return named_by(variable);
    }
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("this test needs {name}: put it on the PATH, or set {variable}"))
}

/// The file or folder that `variable` names. It is absolute, because tests start programs in other folders.
pub fn named_by(variable: &str) -> PathBuf {
    let path = env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable} to be set"));
    let found = fs::canonicalize(&path).and_then(|_| std::path::absolute(&path));
    found.unwrap_or_else(|error| panic!("{variable}={}: {error}", path.display()))
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

pub fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

/// Waits for `condition`, and panics with `what` if it never holds.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_in_time(condition), "gave up waiting until {what}");
}

fn holds_in_time(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > DEADLINE {
            return false;
        }
        // Ever more seldom, so that a costly condition does not starve the program that it waits for.
        thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(10), Duration::from_secs(1)));
    }
    true
}

/// A child process. It is killed on drop, and what it said is shown if the test failed.
pub struct Running {
    name: String,
    child: Child,
    said: NamedTempFile,
}

impl Running {
    /// Starts `command` with no input, and collects its stdout and stderr.
    pub fn start(command: &mut Command) -> Self {
        let name = command.get_program().display().to_string();
        let said = NamedTempFile::new().unwrap();
        let append = || File::options().append(true).open(&said).unwrap();
        command.stdin(Stdio::null()).stdout(append()).stderr(append());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Self { name, child, said }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its stdout and stderr so far.
    pub fn said(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.said).unwrap()).into_owned()
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_until(&format!("{} ends", self.name), || !self.is_alive());
        self.child.wait().unwrap()
    }

    /// Sends `signal`, and waits for the end.
    #[track_caller]
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait()
    }

    /// Like the function `wait_until`, but fails at once if the process ends first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        let mut holds = false;
        holds_in_time(|| {
            let ended = !self.is_alive();
            holds = condition();
            holds || ended
        });
        let state = if self.is_alive() { "still runs" } else { "has ended" };
        assert!(holds, "gave up waiting until {what}; {} {state}", self.name);
    }

    #[track_caller]
    pub fn wait_until_it_says(&mut self, text: &str) {
        let said = self.said.path().to_owned();
        let has_said = || memchr::memmem::find(&fs::read(&said).unwrap(), text.as_bytes()).is_some();
        self.wait_until(&format!("it says {text:?}"), has_said);
    }

    #[track_caller]
    pub fn wait_until_listening(&mut self, port: u16) {
        self.wait_until(&format!("port {port} is open"), || is_listening(port));
    }

    /// The most resident memory that it has had, in bytes. Only Linux tells, and only while it runs.
    pub fn peak_memory(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
        Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_alive() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        if thread::panicking() {
            let said = self.said();
            let lines: Vec<&str> = said.lines().collect();
            eprintln!("--- the last that {} said:", self.name);
            for line in &lines[lines.len().saturating_sub(30)..] {
                eprintln!("{line:.300}");
            }
        }
    }
}
