//! `auditfold run`: filters standard input to standard output.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::filter::Component;
use crate::policy_file::PolicyFile;
use crate::relay::stream;

#[derive(clap::Args)]
#[command(
    after_help = "Pending counts are released at the end of input, and on SIGINT, SIGTERM or SIGHUP.\n\n\
                        Example: tail -n +1 -F audit.log | auditfold run > folded.log"
)]
pub struct Args {
    /// The policy, as TOML [default: the built-in policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let component = Component::new(&PolicyFile::load(args.policy.as_deref())?)?;
    // Unbuffered, so that waiting on the descriptor says whether there is more to read.
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    stream::filter(component, input, output)?;
    Ok(ExitCode::SUCCESS)
}
