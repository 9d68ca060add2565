//! Reads a policy from a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The engine takes no more.
const MOST_BYTES: u64 = 1 << 20;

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
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 4).read_to_end(&mut bytes))
            .with_context(|| format!("{name}: cannot read the policy"))?;
        let length = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).len();
        ensure!(length as u64 <= MOST_BYTES, "{name}:1:1: the policy is larger than 1 MiB");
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

    pub fn without_dry_run(&self) -> Self {
        self.without("dry_run")
    }

    pub fn without_compact(&self) -> Self {
        self.without("compact")
    }

    pub fn with_compact(&self) -> Self {
        let Self { name, text } = self.without_compact();
        Self { name, text: format!("compact = true\n{}", text.trim_start_matches('\u{feff}')) }
    }

    /// The policy with the line of one setting blanked.
    fn without(&self, setting: &str) -> Self {
        let is_setting = |line: &str| {
            let key = line.split_once('=').map(|(key, _)| key);
            key.is_some_and(|key| key.trim_matches([' ', '\t', '"', '\'', '\u{feff}']) == setting)
        };
        let lines = self.text.split_inclusive('\n').map(|line| if is_setting(line) { "\n" } else { line });
        Self { name: self.name.clone(), text: lines.collect() }
    }
}
