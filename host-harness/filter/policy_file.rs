//! Reads a policy from a file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

/// The text of a policy, and where it came from. The default is the built-in policy.
#[derive(Clone, Debug, Default)]
pub struct PolicyFile {
    pub name: String,
    pub text: String,
}

impl PolicyFile {
    /// The policy at `path`, or the default one without a path.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let name = path.display().to_string();
        let bytes = fs::read(path).with_context(|| format!("{name}: cannot read the policy"))?;
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            // Refused rather than converted, because the Fluent Bit module would refuse the same file.
            bail!("{name}:1:1: the policy is saved as UTF-16; save it as UTF-8");
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { name, text }),
            Err(error) => {
                let readable = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = 1 + memchr::memchr_iter(b'\n', readable).count();
                bail!("{name}:{line}: the policy is not UTF-8; save it as UTF-8")
            }
        }
    }

    pub fn from_text(text: impl Into<String>) -> Self {
        Self { name: "policy".into(), text: text.into() }
    }

    /// The policy with its `dry_run` line blanked.
    pub fn without_dry_run(&self) -> Self {
        let is_setting = |line: &str| {
            let key = line.split('=').next().unwrap_or("");
            key.trim_matches([' ', '\t', '"', '\'', '\u{feff}']) == "dry_run"
        };
        let lines = self.text.split_inclusive('\n').map(|line| if is_setting(line) { "\n" } else { line });
        Self { name: self.name.clone(), text: lines.collect() }
    }
}
