//! `auditfold init`: writes a ready folder for a log shipper.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

mod aws_names;
mod fluent_bit;
mod folder;
mod paths;
mod vector;

const STARTER_POLICY: &str = include_str!("../../../configs/auditfold.toml");

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    shipper: Shipper,
}

#[derive(clap::Subcommand)]
enum Shipper {
    /// A Fluent Bit configuration with the module, a policy and a state folder
    FluentBit(fluent_bit::Args),
    /// A Vector configuration that sends the log through `auditfold serve`, and a policy
    Vector(vector::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.shipper {
        Shipper::FluentBit(args) => fluent_bit::run(args),
        Shipper::Vector(args) => vector::run(args),
    }
}

fn destination_in_words(file: Option<&Path>, log_group: &str, region: &str) -> String {
    file.map_or_else(|| format!("the log group {log_group} in {region}"), |file| file.display().to_string())
}
