//! The command line: one module for each subcommand.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

mod check;
mod completions;
mod doctor;
mod expand;
mod explain;
mod init;
mod lambda;
mod query;
mod replay;
mod run;
mod serve;
mod suggest;
mod verify;

/// Folds repeated Kubernetes audit events into counts. Every change and every security event arrives whole,
/// and every event that does not arrive is counted.
#[derive(Parser)]
#[command(name = "auditfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what a policy saves on an audit log, and who causes the bill
    Replay(replay::Args),
    /// Filter standard input to standard output
    Run(run::Args),
    /// Write a ready folder for a log shipper
    Init(init::Args),
    /// Check a shipper's folder or configuration for mistakes that lose events
    Doctor(doctor::Args),
    /// Filter over HTTP, beside Vector or behind the API server's audit webhook
    Serve(serve::Args),
    /// Filter inside AWS Lambda, for a Firehose stream from CloudWatch Logs
    Lambda(lambda::Args),
    /// Print a policy for the floods in a log
    Suggest(suggest::Args),
    /// Validate a policy, and warn of its risks
    Check(check::Args),
    /// Say why one event passed or was dropped
    Explain(explain::Args),
    /// Answer questions from a raw or a folded log, with the counts added up
    Query(query::Args),
    /// Prove that a filtered log accounts for the raw one
    Verify(verify::Args),
    /// Give a log that was written with `compact = true` its whole bodies back
    Expand(expand::Args),
    /// Print completions for a shell
    Completions(completions::Args),
}

/// Runs the subcommand that the process's arguments name.
pub fn run() -> Result<ExitCode> {
    match Cli::parse_from(lambda::arguments()).command {
        Command::Replay(args) => replay::run(args),
        Command::Run(args) => run::run(args),
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Lambda(args) => lambda::run(args),
        Command::Suggest(args) => suggest::run(args),
        Command::Check(args) => check::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Query(args) => query::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Expand(args) => expand::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
