//! What holds for a user's paths whichever shipper gets them.

use std::fs;
use std::path::{self, Path};

use anyhow::{Result, ensure};

pub fn ensure_is_no_folder(audit_log: &Path) -> Result<()> {
    ensure!(!audit_log.is_dir(), "{}: is a folder; --audit-log takes the log file", audit_log.display());
    Ok(())
}

pub fn ensure_is_not_the_log(file: &Path, audit_log: &Path) -> Result<()> {
    let real = |path: &Path| fs::canonicalize(path).or_else(|_| path::absolute(path)).ok();
    ensure!(real(file) != real(audit_log), "{}: --to-file names the audit log itself", file.display());
    Ok(())
}

/// The path as a glob pattern. Wildcards stay wildcards, unless a file or folder really has that name.
pub fn as_pattern(absolute: &str, escape: impl Fn(char) -> String) -> String {
    let existing = Path::new(absolute).ancestors().find(|path| path.exists());
    let (literal, rest) = absolute.split_at(existing.map_or(0, |path| path.as_os_str().len()));
    literal.chars().map(escape).collect::<String>() + rest
}

/// The pattern of what the API server adds to its log's name when it rotates it.
pub const ROTATED_AT: &str = "-????-??-??T*";

/// The pattern of the rotated files, from that of the live one.
pub fn with_rotation_time(live: &str) -> String {
    let name_start = live.rfind('/').unwrap_or(0);
    let (stem, extension) =
        live.split_at(live.rfind('.').filter(|&dot| dot > name_start).unwrap_or(live.len()));
    format!("{stem}{ROTATED_AT}{extension}")
}

/// A path that can be pasted after `cd`.
pub fn for_shell(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    if text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return text;
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
