//! `auditfold init vector`: writes a folder for Vector and the sidecar.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use askama::Template;

use super::folder::Folder;
use super::template::{self, json};
use super::{aws, paths};
use crate::sidecar::{DEFAULT_FORWARD, DEFAULT_LISTEN, DestinationUrl};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    dir: PathBuf,

    /// The API server's audit log. Its rotated files, if any are beside it, are read first
    #[arg(long, value_name = "PATH")]
    audit_log: PathBuf,

    /// Write one bare event per line to this file, instead of shipping to CloudWatch
    #[arg(long, value_name = "PATH", conflicts_with = "log_group")]
    to_file: Option<PathBuf>,

    #[command(flatten)]
    cloudwatch: aws::CloudWatch,

    /// Where Vector sends the log, as for `auditfold serve`
    #[arg(long, value_name = "IP:PORT", default_value = DEFAULT_LISTEN)]
    listen: SocketAddr,

    /// Where Vector takes the records back, as for `auditfold serve`
    #[arg(long, value_name = "URL", default_value = DEFAULT_FORWARD)]
    forward: DestinationUrl,

    /// Overwrite files that exist, the policy too. Pending counts and offsets are kept
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    Folder::new(&args.dir)
        .file("vector.yaml", configuration(&args)?)
        .starter_policy()
        .private_folder("state")
        .private_folder("vector-data")
        .write(args.force)?;

    let log = args.audit_log.display();
    if !args.audit_log.exists() {
        eprintln!("auditfold: {log}: no such file yet; Vector will wait for it");
    }
    let destination = args.cloudwatch.describe_or(args.to_file.as_deref());
    let mut serve = String::from("auditfold serve --policy auditfold.toml --state-dir state");
    let addresses = [
        ("--listen", args.listen.to_string(), DEFAULT_LISTEN),
        ("--forward", args.forward.to_string(), DEFAULT_FORWARD),
    ];
    for (flag, address, _) in addresses.iter().filter(|(_, address, default)| address != default) {
        serve += &format!(" {flag} {address}");
    }
    let mut out = io::stdout().lock();
    writeln!(out, "Wrote {}, which folds {log} into {destination}.", args.dir.display())?;
    writeln!(out, "Start the sidecar and Vector:\n\n  cd {}\n  {serve} &", paths::for_shell(&args.dir))?;
    writeln!(out, "  vector -c vector.yaml --graceful-shutdown-limit-secs 5")?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Template)]
#[template(path = "vector.yaml", escape = "none")]
struct Configuration<'a> {
    args: &'a Args,
    log_patterns: [String; 2],
    /// Where Vector takes the records back.
    back: SocketAddr,
    output_path: Option<String>,
}

fn configuration(args: &Args) -> Result<String> {
    args.forward.ensure_apart_from(args.listen)?;
    let back =
        args.forward.address().filter(|back| back.ip().is_loopback() && args.listen.ip().is_loopback());
    let back =
        back.context("--listen and --forward must be loopback addresses, as this folder has no token")?;
    let log_patterns = log_patterns(&args.audit_log)?;
    let output_path = args.to_file.as_ref().map(|file| output_path(file, &args.audit_log)).transpose()?;
    template::render(&Configuration { args, log_patterns, back, output_path })
}

/// Glob patterns for the log, and for the names that the API server gives it on rotation.
fn log_patterns(audit_log: &Path) -> Result<[String; 2]> {
    paths::ensure_is_no_folder(audit_log)?;
    let escape = |c: char| if "*?[]".contains(c) { format!("[{c}]") } else { c.into() };
    let live = paths::as_pattern(&absolute(audit_log)?, escape);
    let name_start = live.rfind('/').unwrap_or(0);
    let (stem, extension) =
        live.split_at(live.rfind('.').filter(|&dot| dot > name_start).unwrap_or(live.len()));
    let rotated = format!("{stem}-????-??-??T*{extension}");
    Ok([live, rotated])
}

/// The `file` sink reads its path as a template, with `%` for times and `{{` for fields, and has no escape.
fn output_path(file: &Path, audit_log: &Path) -> Result<String> {
    let (text, name) = (absolute(file)?, file.display());
    ensure!(!file.is_dir() && !text.ends_with('/'), "{name}: is a folder; --to-file takes a file");
    paths::ensure_is_not_the_log(file, audit_log)?;
    if let Some(special) = ["%", "{{"].iter().find(|special| text.contains(**special)) {
        bail!("{name}: Vector cannot be given an output path with \"{special}\"");
    }
    Ok(text)
}

/// Absolute, because Vector runs in another folder.
fn absolute(path: &Path) -> Result<String> {
    let name = path.display();
    let absolute = path::absolute(path).with_context(|| format!("{name}: is not a path"))?;
    match absolute.into_os_string().into_string() {
        Ok(text) if !text.contains(char::is_control) => Ok(text),
        _ => {
            bail!("{name}: Vector cannot be given a path with control characters or bytes that are not UTF-8")
        }
    }
}
