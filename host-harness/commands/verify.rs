//! `auditfold verify`: proves that a filtered log accounts for the raw one.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::input::Log;
use crate::verify::{self, Allowances, Outcome, Protection};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if the logs agree, 1 if they do not, and 2 if one cannot be read.")]
pub struct Args {
    /// The log before the filter: a file in any form that replay reads, a folder, or -
    raw: PathBuf,
    /// The log after the filter, with every count released
    filtered: PathBuf,
    /// Protections that the policy reaches on purpose, as in its reach_protected
    #[arg(long, value_name = "PROTECTION", value_delimiter = ',')]
    allow: Vec<Protection>,
    /// A user name that the policy's `machines` adds; * stands for any text
    #[arg(long, value_name = "USER")]
    machine: Vec<String>,
    /// A rule that ignores names or real changes on purpose. Its counts need add up only for each caller, verb,
    /// resource and response code
    #[arg(long, value_name = "RULE")]
    lossy_rule: Vec<String>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let is_standard_input = |path: &PathBuf| path.as_os_str() == "-";
    ensure!(
        !is_standard_input(&args.raw) || !is_standard_input(&args.filtered),
        "only one of the logs can be -"
    );
    let raw = Log::open(&[args.raw])?;
    if raw.lines() == 0 {
        return Err(raw.no_events());
    }
    let filtered = Log::open(&[args.filtered])?;
    let allowances =
        Allowances { protections: args.allow, machines: args.machine, lossy_rules: args.lossy_rule };
    let outcome = verify::verify(&raw, &filtered, &allowances)?;
    let text = if args.json { serde_json::to_string_pretty(&outcome)? } else { describe(&outcome) };
    match writeln!(io::stdout(), "{text}") {
        // The exit code is the answer, whether or not anyone reads the reasons to their end.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if outcome.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

fn describe(outcome: &Outcome) -> String {
    let Outcome { events_in, records_out, bytes_in, bytes_out, faults, notes, .. } = outcome;
    let mut lines = Vec::new();
    for fault in faults {
        lines.push(format!("{}: {}", fault.check, fault.rule));
        lines
            .extend(fault.examples.iter().map(|example| format!("  {}: {}", example.place, example.problem)));
        match fault.count - fault.examples.len() as u64 {
            0 => {}
            more => lines.push(format!("  and {more} more")),
        }
    }
    lines.extend(notes.iter().map(|note| format!("note: {note}")));
    let failed: Vec<String> = faults.iter().map(|fault| format!("{} {}", fault.check, fault.count)).collect();
    let verdict = if failed.is_empty() { "ok".into() } else { format!("FAILED ({})", failed.join(", ")) };
    lines.push(format!(
        "{verdict}: {events_in} events to {records_out} records, {bytes_in} bytes to {bytes_out}"
    ));
    lines.join("\n")
}
