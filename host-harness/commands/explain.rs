//! `auditfold explain`: says why one event passed or was dropped.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::explain::explain;
use crate::input::{self, Log};
use crate::policy_file::PolicyFile;
use crate::stdio;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", required = true, help = input::help::FILES)]
    files: Vec<PathBuf>,
    /// The event's auditID. Each of its stages is explained
    #[arg(value_name = "AUDIT_ID")]
    audit_id: String,
    /// The policy to replay the log under
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let policy = PolicyFile::load(args.policy.as_deref())?;
    let explanation = explain(&Log::open(&args.files)?, args.audit_id.trim(), &policy)?;
    stdio::show(explanation.text())?;
    Ok(ExitCode::SUCCESS)
}
