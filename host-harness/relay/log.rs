//! What an operator is told on stderr. Nothing from a batch may reach these functions.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::filter::Component;
use crate::policy_file::PolicyFile;

/// Unlike `eprintln!`, this survives a stderr that is closed or on a full disk.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("auditfold: {message}\n").as_bytes());
}

/// Validates a policy, and says what its operator should know about it.
pub fn review(policy: &PolicyFile) -> Result<()> {
    let report = Component::check(policy)?;
    for warning in &report.warnings {
        say(format_args!("warning: {}", policy.locate(warning)));
    }
    if report.dry_run {
        say("dry run: everything passes, and the metrics say what would be dropped");
    }
    Ok(())
}

/// A trouble that lasts, said once when it begins or changes and once when it ends.
#[derive(Default)]
pub struct Trouble(Option<(String, Instant)>);

impl Trouble {
    pub fn begin(&mut self, message: String) {
        if self.0.as_ref().is_none_or(|(said, _)| *said != message) {
            say(&message);
        }
        self.0 = Some((message, Instant::now()));
    }

    /// Ends the trouble if it has stayed away for `calm`.
    pub fn end_after(&mut self, calm: Duration, message: &str) {
        if self.0.take_if(|(_, last_seen)| last_seen.elapsed() >= calm).is_some() {
            say(message);
        }
    }
}
