//! `auditfold completions`: prints a shell's completion script.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::stdio;

#[derive(clap::Args)]
#[command(after_help = "For example, in ~/.bashrc: source <(auditfold completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // The generator panics if it cannot write, as when a pipe closes.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "auditfold", &mut script);
    stdio::show(script)?;
    Ok(ExitCode::SUCCESS)
}
