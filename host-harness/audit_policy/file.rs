//! A Policy's file: its text, and the line on which each rule starts.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::language::AuditPolicy;
use super::parse::parse;
use crate::event::printable;

const MOST_BYTES: usize = 256 * 1024;
/// The YAML reader's time grows with the square of the depth. A Policy needs six levels.
const MOST_OPEN_BRACKETS: usize = 200;

pub struct AuditPolicyFile {
    pub name: String,
    pub policy: AuditPolicy,
    pub(super) text: String,
    /// Where each rule starts, from 1. Empty unless `rules` is a block with a dash for each.
    pub(super) rule_lines: Vec<usize>,
}

impl AuditPolicyFile {
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read = |file| {
            let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
            decoded.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)
        };
        File::open(path).and_then(read).with_context(|| format!("{name}: cannot read the audit Policy"))?;
        ensure!(
            bytes.len() <= MOST_BYTES,
            "{name}: an audit Policy may have 256 KiB at most; is this a log?"
        );
        let text = match str::from_utf8(&bytes) {
            Ok(text) => text.replace("\r\n", "\n").replace('\r', "\n"),
            Err(error) => {
                let line = 1 + memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
                bail!("{name}:{line}: the audit Policy is not UTF-8; save it as UTF-8")
            }
        };
        if let Some(line) = line_nested_too_deeply(&text) {
            bail!("{name}:{line}: over {MOST_OPEN_BRACKETS} brackets are open here");
        }
        let policy = parse(&text).map_err(|error| anyhow!("{name}:{}", worded(&error)))?;
        let rule_lines = Some(rule_lines(&text)).filter(|lines| lines.len() == policy.rules.len());
        Ok(Self { name, policy, text, rule_lines: rule_lines.unwrap_or_default() })
    }
}

/// `line:column: cause`.
fn worded(error: &serde_norway::Error) -> String {
    let mut cause = error.to_string();
    let mut place = String::new();
    if let Some(at) = error.location() {
        cause = cause.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1);
        place = format!("{}:{}:", at.line(), at.column());
    }
    if cause.contains("unknown field `") {
        cause = cause.replacen("unknown field", "unknown key", 1)
            + ". The API server only warns of such a key and ignores it, which can widen a rule";
    }
    if cause.contains("cannot start any token") {
        cause += ". Indent with spaces and not tabs, and quote a value that starts with a symbol";
    }
    format!("{place} {:.600}", printable(&cause))
}

fn line_nested_too_deeply(text: &str) -> Option<usize> {
    let mut open = 0usize;
    let mut is_too_deep = |byte| {
        open = match byte {
            b'[' | b'{' => open + 1,
            b']' | b'}' => open.saturating_sub(1),
            _ => open,
        };
        open > MOST_OPEN_BRACKETS
    };
    text.lines().position(|line| line.bytes().any(&mut is_too_deep)).map(|index| index + 1)
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The YAML reader tells no places but those of errors.
fn rule_lines(text: &str) -> Vec<usize> {
    let has_content = |text: &str| !text.trim().is_empty() && !text.trim_start().starts_with('#');
    let is_key = |line: &str| line.trim_start().strip_prefix("rules:").is_some_and(|rest| !has_content(rest));
    let lines = (1..).zip(text.lines()).filter(|(_, line)| has_content(line));
    let mut block = lines.skip_while(|(_, line)| !is_key(line)).skip(1).peekable();
    let depth = block.peek().map_or(0, |(_, line)| indent(line));
    let is_item = |line: &str| indent(line) == depth && line.split_whitespace().next() == Some("-");
    let block = block.take_while(|(_, line)| is_item(line) || indent(line) > depth);
    block.filter(|(_, line)| is_item(line)).map(|(number, _)| number).collect()
}
