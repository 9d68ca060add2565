//! `auditfold suggest`: prints a policy for the floods in a log.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::audit_policy::{self, AuditPolicyFile};
use crate::input::{self, Log};
use crate::policy_file::PolicyFile;
use crate::stdio;
use crate::suggest::suggest;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", required = true, help = input::help::FILES)]
    files: Vec<PathBuf>,
    /// The policy to start from. Its settings and rules are printed too, before the new rules
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print an audit Policy for the API server instead: the current one, with rules in front that log less
    #[arg(long, value_name = "CURRENT.yaml")]
    audit_policy: Option<Option<PathBuf>>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let policy = PolicyFile::load(args.policy.as_deref())?;
    if let Some(current) = args.audit_policy {
        let current = current.as_deref().map(AuditPolicyFile::load).transpose()?;
        let yaml = audit_policy::suggest(&Log::open(&args.files)?, &policy, current.as_ref())?;
        stdio::deliver(yaml.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let suggestion = suggest(&Log::open(&args.files)?, &policy)?;
    stdio::deliver(suggestion.policy())?;
    Ok(ExitCode::SUCCESS)
}
